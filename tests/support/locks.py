"""Workers without an engine: a shim folder, a lock folder and a mailbox for each task."""

import contextlib
import json
import os
import signal
import subprocess

import psutil

from dagmux.locks import shims
from dagmux.locks.rules import rules
from dagmux.locks.survey import survey
from dagmux.worker import mail
from tests.support.rig import until


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def npm_package(folder, postinstall, **scripts):
    """A package that installs offline: its one dependency is a folder beside it."""
    (folder / "left").mkdir(parents=True)
    (folder / "left/package.json").write_text(json.dumps({"name": "left", "version": "1.0.0"}))
    scripts["postinstall"] = postinstall
    package = {"name": "app", "dependencies": {"left": "file:left"}, "scripts": scripts}
    (folder / "package.json").write_text(json.dumps(package))
    (folder / ".npmrc").write_text("offline=true\naudit=false\nfund=false\nupdate-notifier=false\n")


class Yard:
    def __init__(self, folder):
        self.folder = folder
        self.shims, self.bin, self.locks = folder / "shims", folder / "bin", folder / "locks"
        self.started = []
        self.configure({})

    def configure(self, locks):
        shims.install(self.shims, rules(locks))

    def mailbox(self, task):
        mailbox = self.folder / "mail" / task
        (mailbox / "requests").mkdir(parents=True, exist_ok=True)
        return mailbox

    def env(self, task):
        return {
            "HOME": str(self.folder),
            "PATH": f"{self.shims}:{self.bin}:{os.environ['PATH']}",
            "DAGMUX_RUN": "run",
            "DAGMUX_TASK": task,
            "DAGMUX_MAILBOX": str(self.mailbox(task)),
            "DAGMUX_LOCKS": str(self.locks),
        }

    def start(self, task, *command, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"env": self.env(task), "cwd": self.folder, "text": True, **pipes, **options}
        self.started.append(subprocess.Popen(command, start_new_session=True, **options))
        return self.started[-1]

    def run(self, task, *command, input="", **options):
        process = self.start(task, *command, **options)
        out, err = process.communicate(input, timeout=120)
        return subprocess.CompletedProcess(command, process.returncode, out, err)

    def ask(self, task, *names, then="cat"):
        """Join the queue with a command that, by default, lasts until its input is closed."""
        before = len(self.reports(task))
        process = self.start(task, "dagmux", "lock", *names, "--", "sh", "-c", then)
        until(lambda: len(self.reports(task)) > before)
        return process

    def queues(self):
        return {view.name: (view.holder, *view.waiting) for view in survey(self.locks)}

    def expect(self, **queues):
        until(lambda: self.queues() == queues)

    def reports(self, task):
        return list(mail.messages(str(self.mailbox(task)), "requests"))

    def phases(self, task):
        return [report["phase"] for report in self.reports(task)]

    def close(self):
        for orders in self.folder.glob("mail/*/keeper"):
            orders.unlink()
        for process in self.started:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(BrokenPipeError), process:
                pass
