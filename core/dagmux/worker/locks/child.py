"""Runs a command so that it seems to be this process, and cannot outlive it.

The command shares this process's streams and process group, gets the signals sent here, and its end is
repeated here. SIGKILL cannot be passed on, so a second process, the watchdog, waits on a pipe for this one
to vanish. It has inherited the lock, and lets go only after it has killed the command.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal
    from collections.abc import Callable, Mapping, Sequence
else:
    import _signal as signal  # This module has the same calls, and imports faster.

KILLED = -signal.SIGKILL
ENDING = {signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM}
PASSED_ON = ENDING | {signal.SIGUSR1, signal.SIGUSR2}


def say(text: str) -> None:
    """Tell the user something, without letting a closed stream get in the command's way."""
    try:
        if sys.stderr:
            print(f"dagmux: {text}", file=sys.stderr, flush=True)
    except OSError:
        return


def become(command: "Sequence[str]", env: "Mapping[str, str]") -> int:
    """Replace this process with `command`. Where that fails, return the code that a shell would give."""
    import errno

    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        try:
            os.execvpe(command[0], list(command), env)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            # A script with no `#!` line is a shell's to run.
            os.execve("/bin/sh", ["sh", "-c", '"$0" "$@"', *command], env)
    except FileNotFoundError:
        say(f"{command[0]}: command not found")
        return 127
    except OSError as error:
        say(f"{command[0]}: {error.strerror}")
        return 126


def finish(code: int) -> int:
    """End as the command did: a negative code is a signal, which a calling shell must see as one."""
    if code >= 0:
        return code
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # Only the command should leave a core file.
    if code != KILLED:
        signal.signal(-code, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [-code])
    signal.raise_signal(-code)
    return 128 - code


class Supervisor:
    """Collects signals from the moment it is made. `if_killed` runs in the watchdog after a SIGKILL."""

    def __init__(self, if_killed: "Callable[[], None]") -> None:
        self.interrupted = False
        # A signal that the caller ignores, as under nohup, stays ignored.
        self._signals = {each for each in PASSED_ON if signal.getsignal(each) != signal.SIG_IGN}
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*self._signals, signal.SIGCHLD})
        for each in self._signals:
            signal.signal(each, signal.SIG_DFL)
        signal.signal(signal.SIGCHLD, lambda *_: None)  # macOS drops a SIGCHLD that has no handler.
        reading, self._lifeline = os.pipe()
        self._watchdog = os.fork()
        if not self._watchdog:
            try:
                os.close(self._lifeline)
                _kill_when_orphaned(reading)
                if_killed()
            finally:
                os._exit(0)
        os.close(reading)

    def pending(self) -> int:
        """A signal that has come while there is no command to take it, or 0."""
        return min(signal.sigpending() & self._signals, default=0)

    def run(self, command: "Sequence[str]", env: "Mapping[str, str]") -> int:
        """Run `command` to its end, and return its exit code or, negated, the signal that ended it."""
        child = os.fork()
        if not child:
            code = 126
            try:
                os.write(self._lifeline, str(os.getpid()).encode())
                signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
                code = become(command, env)
            finally:
                os._exit(code)
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            number, from_keyboard = _next_signal({*self._signals, signal.SIGCHLD})
            self.interrupted |= number in ENDING
            if number != signal.SIGCHLD and not from_keyboard:
                os.kill(child, number)
        # A signal to the whole group can end the command before it is seen here.
        self.interrupted |= self.pending() in ENDING
        return os.waitstatus_to_exitcode(ended[1])

    def dismiss(self) -> None:
        """End the watchdog process."""
        os.kill(self._watchdog, signal.SIGKILL)
        os.waitpid(self._watchdog, 0)


def _next_signal(signals: "set[signal.Signals]") -> tuple[int, bool]:
    """Wait for a signal, and say whether the terminal sent it, in which case the command has it already."""
    keys = (signal.SIGINT, signal.SIGQUIT)
    if sys.platform == "linux":
        sent_by_kernel = 0x80
        info = signal.sigwaitinfo(signals)
        return info.si_signo, info.si_signo in keys and info.si_code == sent_by_kernel
    number = signal.sigwait(signals)
    try:
        with open("/dev/tty", "rb") as terminal:
            return number, number in keys and os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return number, False


def _kill_when_orphaned(lifeline: int) -> None:
    """Block until the supervisor is gone, then kill the command, if one was started, and its descendants."""
    os.setsid()
    with open(lifeline, "rb") as pipe:
        found = {int(pid) for pid in pipe.read().split()}
    doomed: set[int] = set()
    try:
        while found:  # Each generation is stopped first, so that none can escape by a fork.
            _signal_all(found, signal.SIGSTOP)
            doomed |= found
            found = {pid for pid, parent in _parents().items() if parent in doomed} - doomed
    finally:
        _signal_all(doomed, signal.SIGKILL)


def _signal_all(pids: set[int], number: int) -> None:
    for pid in pids:
        try:
            os.kill(pid, number)
        except OSError:
            continue


def _parents() -> dict[int, int]:
    """The parent of every process."""
    if sys.platform != "linux":
        import subprocess

        table = subprocess.run(["/bin/ps", "-Ao", "pid=,ppid="], capture_output=True, check=False).stdout
        return {int(pid): int(parent) for pid, parent in map(bytes.split, table.splitlines())}
    if os.readlink("/proc/self") != str(os.getpid()):
        return {}  # In some sandboxes /proc shows another namespace's pids.
    parents = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{pid}/stat", "rb") as stat:
                parents[int(pid)] = int(stat.read().rpartition(b")")[2].split()[1])
        except (OSError, IndexError):
            continue
    return parents
