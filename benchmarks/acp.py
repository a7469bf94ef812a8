"""What the ACP client adds to a pane: its memory after a long conversation, and its work while idle."""

import json
import subprocess
import sys
import time

import psutil

from benchmarks._common import repository, row
from tests.support.acp import ClientPane
from tests.support.rig import until

TURNS = 100
IDLE_SECONDS = 10
PARAGRAPH = "The quick brown fox jumps over the lazy dog. " * 200
TURN = f"@say {json.dumps(PARAGRAPH)}\n@run seq 100000"


def main() -> None:
    with repository(1) as rig:
        pane = ClientPane(rig, approved=["seq"])
        pane.reaches("idle")
        client = psutil.Process(int(rig.tmux("display-message", "-p", "#{pane_pid}"))).children()[0]
        for _ in range(TURNS):
            pane.send(TURN)
            until(lambda: not pane.unread())
        pane.reaches("idle")
        time.sleep(4)
        before = sum(client.cpu_times()[:2])
        time.sleep(IDLE_SECONDS)
        share = (sum(client.cpu_times()[:2]) - before) / IDLE_SECONDS
        resident = client.memory_info().rss / 10**6
    row(f"the client after {TURNS} turns", resident, _bare_python(), "MB", "a bare Python", "under 25 MB")
    print(f"the idle client: {share:.2%} of a core")


def _bare_python() -> float:
    argv = [sys.executable, "-I", "-S", "-uc", "print(); open(0).read()"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout and process.stdout.readline()
        return float(psutil.Process(process.pid).memory_info().rss / 10**6)


if __name__ == "__main__":
    main()
