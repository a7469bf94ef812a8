"""The program in a worker's pane: it starts the worker's own, and records how that ends.

tmux loses exit codes, overrides PATH and caps a command's length, so the folder, the command and the
environment come from a private file. For as long as this process lives it holds a lock on `alive`.
"""

import _signal as signal  # type: ignore[import-not-found]  # `signal` itself imports enum, which is slow
import fcntl
import os
import sys

from dagmux.base import atomic
from dagmux.worker import mail

PANE_VARIABLES = (b"TERM", b"TMUX", b"TMUX_PANE")
FIRST_AHEAD = 0
"""As a launch's number, this means the first launch, whose orders are yet to come."""
STANDBY, STANDBY_SECONDS = "standby", 6
"""A wrapper waits for such orders while this file is there, and for this long at most."""
REPORT_TRIES = 600
"""For how many seconds the exit is offered to a disk that is full."""
LAST_OUTPUT_SECONDS = 1
"""The longest wait for tmux to read the last output, since a process left running may hold the terminal."""


def orders(worktree: str, interactive: bool, argv: "list[str]", env: "dict[str, str]") -> bytes:
    """The content of the file that `main` reads."""
    variables = [f"{name}={value}" for name, value in env.items()]
    mode = "i" if interactive else ""
    return b"\0".join(map(os.fsencode, [worktree, mode, str(len(argv)), *argv, *variables]))


def main(arguments: "list[str]") -> int:
    private, launch = arguments
    alive = os.open(f"{private}/alive", os.O_WRONLY | os.O_CREAT, 0o600)
    fcntl.flock(alive, fcntl.LOCK_EX)
    try:  # noqa: SIM105  # contextlib is slow to import.
        os.write(alive, b"%-10d" % os.getpid())
    except OSError:
        pass  # The id only matters where the system hides the environment of what the program starts.
    if int(launch) == FIRST_AHEAD:
        launch = "1"
        if not _await_orders(f"{private}/{STANDBY}", f"{private}/orders-1"):
            return 0
    try:
        # Taking the orders is what makes a launch happen once, however often it is asked for.
        os.rename(f"{private}/orders-{launch}", started := f"{private}/started-{launch}")
    except FileNotFoundError:
        return 0
    with open(started, "rb") as file:
        worktree, interactive, count, *rest = file.read().split(b"\0")
    os.truncate(started, 0)  # The environment holds secrets.
    argv = rest[: int(count)]
    env = dict(pair.split(b"=", 1) for pair in rest[int(count) :])
    env |= {name: os.environb[name] for name in PANE_VARIABLES if name in os.environb}

    os.write(1, b"\x1b[2mdagmux: launch %b\x1b[0m\n" % launch.encode())
    code, hung_up = _supervise(worktree, argv, env, started)
    lost = hung_up and (code != 0 or interactive)
    _await_last_output()
    _report(os.fsdecode(env[b"DAGMUX_MAILBOX"]), int(launch), "null" if lost else str(code))
    return code if code >= 0 else 128 - code


def _await_orders(standby: str, orders: str) -> bool:
    import time

    deadline = time.monotonic() + STANDBY_SECONDS
    while os.path.exists(standby) and time.monotonic() < deadline:
        if os.path.exists(orders):
            return True
        time.sleep(0.001 + (time.monotonic() + STANDBY_SECONDS - deadline) / 16)
    return False


def _supervise(
    worktree: bytes, argv: "list[bytes]", env: "dict[bytes, bytes]", started: str
) -> "tuple[int, bool]":
    """The program's exit code, and whether the pane was taken away under it."""
    hung_up = []

    def pass_on(number: int, _frame: object) -> None:
        hung_up.append(number)
        signal.signal(number, signal.SIG_IGN)
        os.killpg(0, number)

    # Handlers, unlike ignored signals, are not inherited by the program.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTSTP):
        signal.signal(number, lambda *_: None)
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, pass_on)
    if (child := os.fork()) == 0:
        _become(worktree, argv, env)
    try:
        with open(started, "wb") as file:
            file.write(b"%d" % child)
    except OSError:
        pass  # The pid only matters if this process is killed and the program is not.
    while os.WIFSTOPPED(status := os.waitpid(child, os.WUNTRACED)[1]):
        if os.WSTOPSIG(status) == signal.SIGTSTP:
            os.killpg(0, signal.SIGCONT)  # There is no shell here to bring it back from Ctrl-Z.
    return os.waitstatus_to_exitcode(status), bool(hung_up)


def _become(worktree: bytes, argv: "list[bytes]", env: "dict[bytes, bytes]") -> None:
    try:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.chdir(worktree)
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        os.write(2, os.fsencode(f"dagmux: cannot start {os.fsdecode(argv[0])}: {error}\n"))
    finally:
        os._exit(127)


def _await_last_output() -> None:
    """Let go of the terminal, and wait until tmux has read it to its end and hangs up.

    Once a pane's process has ended, tmux closes the terminal as soon as it looks empty. On a busy Linux
    it can look so while the kernel still holds the last lines, which are often the error.
    """
    if sys.platform == "linux" and os.isatty(1):
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
        null = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(null, descriptor)
        signal.sigtimedwait([signal.SIGHUP], LAST_OUTPUT_SECONDS)


def _report(mailbox: str, launch: int, code: str) -> None:
    import time

    report = f'{{"type": "exited", "launch": {launch}, "code": {code}}}'.encode()
    for _ in range(REPORT_TRIES):
        try:
            atomic.write(f"{mailbox}/requests/{mail.new_id()}", report)
            return
        except FileNotFoundError:
            return
        except OSError:
            time.sleep(1)
