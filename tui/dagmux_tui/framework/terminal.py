"""The operator's terminal: its title and bell, and handing it to tmux, a shell or an editor."""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from textual.app import App

from dagmux.base.text import one_line
from dagmux.client.handle import RunHandle
from dagmux.errors import DagmuxError, Refused
from dagmux.run.query import sessions
from dagmux.run.state import Run
from dagmux_tui import textual_private

T = TypeVar("T")

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_GLANCE_SECONDS = 1
"""A pager that ends sooner than this has not been read."""
_EDITORS_WITH_LINE = ("vi", "vim", "nvim", "nano", "emacs", "emacsclient", "micro", "kak", "hx", "joe")
"""The editors that understand `+LINE`."""


class Terminal:
    def __init__(self, app: App[Any], resumed: Callable[[], object]) -> None:
        """`resumed` is called whenever another program has given the terminal back."""
        self._app, self._resumed = app, resumed
        self._title, self._released = "", False
        self._announced: set[object] | None = None

    def announce(self, runs: Mapping[str, Run], opened: Run | None) -> None:
        """Keep the title current, and ring once for whatever newly needs the operator in any of `runs`."""
        needs: set[object] = set()
        for key, run in runs.items():
            if run.config.alerts.bell and run.state != "proposed":
                needs |= {(key, decision.id, decision.rev) for decision in run.decisions.values()}
                needs |= {(key, run.state)} if run.state == "deadlocked" else set()
                if run.is_session and (ended := sessions.of(run).turns):
                    needs.add((key, "turn", ended))
        known, self._announced = self._announced, needs
        if self._released or not any(run.config.alerts.bell for run in runs.values()):
            self.restore()
            return
        title = f"{opened.name}: {opened.state}" if opened else "all agents"
        if count := sum(len(run.decisions) for run in runs.values()):
            title = f"({count}) {opened.name if opened else 'all agents'}: needs you"
        if known is not None and needs - known:
            self._app.bell()
        if title != self._title:
            self._write(f"{'' if self._title else _SAVE_TITLE}\x1b]2;{one_line(title)} - dagmux\x07")
            self._title = title

    def restore(self) -> None:
        if self._title:
            self._write(_RESTORE_TITLE)
        self._title = ""

    def release(self) -> None:
        """Give the title back for good. When the app unmounts, it is too late to write."""
        self.restore()
        self._released = True

    def attach(self, handle: RunHandle, run: Run, task: str, *, to_shell: bool = False) -> None:
        way = handle.attachment(run, task, os.environ, to_shell=to_shell)
        if way.switches:
            done = subprocess.run(way.argv, stdin=subprocess.DEVNULL, capture_output=True)
        else:
            done = self._run_in_foreground(way.argv, errors=subprocess.PIPE)
        if done.returncode:
            raise DagmuxError(f"tmux could not attach: {done.stderr.decode(errors='replace').strip()}")

    def shell(self, folder: Path) -> None:
        greeting = f"A shell in {one_line(str(folder), 500)}\n`exit` leads back to dagmux."
        self._run_in_foreground([os.environ.get("SHELL") or "sh"], folder, greeting)

    def try_out(self, handle: RunHandle, task: str | None) -> str:
        """Hand the terminal to `dagmux try`. Returns its last words, which the screen would cover at once."""
        said: list[str] = []

        def tell(text: str) -> None:
            said.append(text)
            print(one_line(text, 2000), flush=True)

        try:
            self._hand_over(lambda: handle.try_out(task, (), tell), signal.default_int_handler)
        except KeyboardInterrupt:
            return "The try was given up."
        return said[-1]

    def edit(self, folder: Path, file: str = ".", line: int = 0) -> None:
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        try:
            argv = shlex.split(editor) or ["vi"]
        except ValueError as error:
            raise DagmuxError(f"$EDITOR cannot be read: {error}.") from None
        place = [f"+{line}"] if line > 0 and Path(argv[0]).name in _EDITORS_WITH_LINE else []
        if code := self._run_in_foreground([*argv, *place, str(folder / file)], folder).returncode:
            raise DagmuxError(f"`{argv[0]}` exited with {code}.")

    def page(self, command: str, text: bytes, folder: Path) -> None:
        """Show `text` in the user's pager, which is a shell command, as git would."""

        def run() -> int:
            began = time.monotonic()
            env = {"LESS": "R", **os.environ}
            code = subprocess.run(["sh", "-c", command], input=text, cwd=folder, env=env).returncode
            if time.monotonic() - began < _GLANCE_SECONDS:  # Most pagers only print what fits the screen.
                print("\nEnter leads back to dagmux.", end="", flush=True)
                os.read(0, 1024)
            return code

        if self._hand_over(run, lambda *_: None) in (126, 127):
            raise DagmuxError(f"The pager `{command}` could not start.", "git's `pager.diff` names it.")

    def _run_in_foreground(
        self, argv: Sequence[str], folder: Path | None = None, greeting: str = "", errors: int | None = None
    ) -> subprocess.CompletedProcess[bytes]:
        """Run a program on this terminal. The app is blocked meanwhile, so it draws nothing."""
        if folder and not folder.is_dir():
            raise Refused(f"{folder} is gone.")

        def run() -> subprocess.CompletedProcess[bytes]:
            if greeting:
                print(greeting, flush=True)
            try:
                return subprocess.run(argv, cwd=folder, stderr=errors)
            except OSError as error:
                raise DagmuxError(f"`{argv[0]}` could not start: {error.strerror}.") from None

        # Ctrl-C is for that program. Ignoring the signal would be inherited; a handler is not.
        return self._hand_over(run, lambda *_: None)

    def _hand_over(self, use: Callable[[], T], on_interrupt: Callable[..., object]) -> T:
        """Give the terminal to `use`, and take it back however that ends."""
        if self._app.is_headless:
            raise Refused("There is no terminal to hand over.")
        self.restore()
        outcome: Future[T] = Future()
        before = signal.signal(signal.SIGINT, on_interrupt)
        with self._app.suspend():  # Textual does not resume after an exception, so none may escape.
            try:
                outcome.set_result(use())
            except (Exception, KeyboardInterrupt) as error:
                outcome.set_exception(error)
        signal.signal(signal.SIGINT, before)
        self._resumed()
        return outcome.result()

    def _write(self, escapes: str) -> None:
        textual_private.write_to_terminal(self._app, escapes)
