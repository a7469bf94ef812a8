"""Asking an agent's program for its version, without holding up the look at the other panes."""

import re
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress

PATIENCE_SECONDS = 60


class VersionProbe(threading.Thread):
    def __init__(self, program: Sequence[str], env: Mapping[str, str]) -> None:
        super().__init__(daemon=True)
        self._argv, self._env = [*program, "--version"], env
        self.version = ""
        """Empty until the program has answered, and where it gives no version."""

    def run(self) -> None:
        with suppress(OSError, subprocess.SubprocessError):
            printed = subprocess.check_output(
                self._argv,
                cwd="/",
                env=self._env,
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                errors="replace",
                timeout=PATIENCE_SECONDS,
            )
            if found := re.search(r"\d{1,9}(\.\d{1,9})+", printed):
                self.version = found[0]

    def is_newer_than(self, tested: str) -> bool:
        return bool(self.version) and _numbers(self.version) > _numbers(tested)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
