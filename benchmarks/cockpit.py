"""What the TUI costs, on real runs, each beside a baseline: `python -m benchmarks.cockpit [NAME...]`.

The TUI runs in a 160x48 pseudo-terminal. Processor time counts the engine, the TUI, the tmux server, the
log writers and all their short-lived children, and leaves out the workers.
"""

import fcntl
import os
import select
import shlex
import statistics
import struct
import sys
import tempfile
import termios
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress

import psutil

from benchmarks import _figures
from dagmux.client.connection import Client
from tests.support.rig import Rig, until
from tests.support.runs import random_tasks

DAGMUX, ALL = ["dagmux"], ["dagmux", "--all"]
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("quit")
    def on_key(self, event): self.query_one(Static).update(str(event.time))
Empty().run()
"""
EMPTY = [sys.executable, "-c", EMPTY_APP]
NO_TUNING = "import gc; gc.disable = lambda: None; from dagmux_cli.__main__ import main; main()"
QUIET = "echo ready; exec sleep 3600"
PRINTER = r"""
import time
for n in range(36000):
    time.sleep(0.1)
    print(f"\x1b[32mok\x1b[0m \x1b[1mtests/test_module_{n}.py\x1b[0m::test_case \x1b[2m{n % 97} ms\x1b[0m")
"""
CHATTY = shlex.join(["exec", sys.executable, "-uc", PRINTER])
STARTS, KEYS, SECONDS = 7, 60, 10
PROCESSOR, STEADIER = "    in processor time", "steadier on a busy machine"
KEYS_A_TICK, TICK = 5, 1.2
SETTLED = 0.06
"""A frame has ended when nothing has been written for this many seconds."""


class Terminal:
    """This runs a program in a pseudo-terminal up to its first frame, in which both apps say `quit`."""

    def __init__(self, rig: Rig, command: Sequence[str]) -> None:
        self._ours, theirs = os.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 48, 160, 0, 0))
        started = time.perf_counter()
        self.process = psutil.Popen(
            command, cwd=rig.repo, env=rig.env, stdin=theirs, stdout=theirs, stderr=theirs
        )
        os.close(theirs)
        self.until("", b"quit")
        self.first_frame = time.perf_counter() - started

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def press(self, key: str) -> float:
        """Return the seconds until the last byte of what the key paints."""
        started = time.perf_counter()
        os.write(self._ours, key.encode())
        patience, painted = 5.0, started
        while self._read(patience):
            patience, painted = SETTLED, time.perf_counter()
        return painted - started

    def presses(self, key: str, count: int) -> Iterator[float]:
        """Press a few times after each tick of the clocks, whose paint would be taken for the key's."""
        for number in range(count):
            patience = 0 if number % KEYS_A_TICK else TICK
            while self._read(patience):
                patience = SETTLED
            yield self.press(key)

    def until(self, key: str, wanted: bytes) -> float:
        """Return the seconds from a key until some text is painted."""
        started, shown = time.perf_counter(), b""
        os.write(self._ours, key.encode())
        while wanted not in shown:
            shown += self._read(60) or sys.exit(f"No {wanted!r} in:\n{shown.decode(errors='replace')}")
        return time.perf_counter() - started

    def watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._read(left)

    def _read(self, patience: float) -> bytes:
        try:
            return os.read(self._ours, 1 << 16) if select.select([self._ours], [], [], patience)[0] else b""
        except OSError:  # The program has ended.
            return b""


@contextmanager
def running(tasks: list[dict[str, object]], slots: int) -> Iterator[Rig]:
    """Yield a run in a scratch repository, with its slots full."""
    with tempfile.TemporaryDirectory() as scratch, closing(Rig(scratch)) as rig:
        rig.env["COLORTERM"] = "truecolor"
        rig.start(*tasks, flags=("--slots", slots))
        client = Client.open(rig.repo)
        until(lambda: sum(bool(one.pane) for one in client.load(client.pick()).workers.values()) == slots)
        yield rig


def overhead(rig: Rig) -> list[psutil.Process]:
    """Return the engine, the tmux server, and the processes that write its panes' logs."""
    tmux = psutil.Process(int(rig.tmux("display-message", "-p", "#{pid}")))
    loggers = [child for child in tmux.children() if "pane.log" in " ".join(child.cmdline())]
    return [psutil.Process(rig.status()["engine_pid"]), tmux, *loggers]


def used(process: psutil.Process) -> float:
    """Return the seconds of processor time that a process and its finished children have had."""
    seconds = sum(process.cpu_times()[:4])
    if process.name() in ("sh", "dash", "bash"):  # A log writer's work is done by one child after another.
        with suppress(psutil.NoSuchProcess):
            seconds += sum(sum(child.cpu_times()[:2]) for child in process.children())
    return seconds


def report(what: str, value: float, unit: str, baseline: float, against: str, goal: str) -> None:
    _figures.keep(what, value, baseline, unit)
    ratio = f"{value / baseline:5.2f}x" if baseline else "     -"
    print(f"{what:44} {value:6.1f} {unit:2} {ratio} {against} ({baseline:.1f} {unit}); {goal}", flush=True)


def graph(count: int) -> list[dict[str, object]]:
    """Return a graph with four roots, so that four workers run and the rest wait behind them."""
    tasks = random_tasks(count)
    return [
        {"id": task.id, "title": task.title, "run": QUIET, "deps": task.deps if number >= 4 else []}
        for number, task in enumerate(tasks)
    ]


def first_frame_of(rig: Rig, dagmux: Sequence[str], what: str, goal: str) -> None:
    times: list[list[tuple[float, float]]] = [[], []]
    for _ in range(STARTS):
        for command, each in zip((dagmux, EMPTY), times, strict=True):
            with Terminal(rig, command) as terminal:
                each.append((terminal.first_frame, used(terminal.process)))
    for at, (name, remark) in enumerate(((f"first frame, {what}", goal), (PROCESSOR, STEADIER))):
        ours, empty = (statistics.median(one[at] for one in each) * 1000 for each in times)
        report(name, ours, "ms", empty, "an empty Textual app", remark)


def keys_of(rig: Rig, dagmux: Sequence[str], what: str) -> None:
    times = []
    for command in (dagmux, EMPTY):
        with Terminal(rig, command) as terminal:
            terminal.watch(3)
            before = used(terminal.process)
            tenths = statistics.quantiles(terminal.presses("j", KEYS), n=10)
            times.append((tenths[4], tenths[8], (used(terminal.process) - before) / KEYS))
    names = (f"key to paint, {what}, median", "    90th percentile", PROCESSOR)
    for name, ours, empty in zip(names, *times, strict=True):
        goal = STEADIER if name == PROCESSOR else "goal 50 ms"
        report(name, ours * 1000, "ms", empty * 1000, "an empty Textual app", goal)


def first_frame() -> None:
    with running(graph(12), 4) as rig:
        first_frame_of(rig, DAGMUX, "12 tasks", "goal 1.5x")


def keys() -> None:
    with running(graph(1000), 4) as rig:
        keys_of(rig, DAGMUX, "1,000 tasks")


@contextmanager
def repositories() -> Iterator[Rig]:
    """Yield ten repositories, in each of which five quiet workers run."""
    tasks: list[dict[str, object]] = [{"id": f"t{n}", "title": f"Job {n}", "run": QUIET} for n in range(5)]
    with running(tasks, 5) as rig:
        for number in range(9):
            clone = rig.folder / f"clone-{number}"
            rig.git("clone", "-q", str(rig.repo), str(clone))
            rig.dagmux("run", rig.plan(*tasks), "--yes", "--detach", "--slots", 5, cwd=clone)
        until(lambda: len(rig.tmux("list-panes", "-a", "-F", "#{@dagmux_worker}").split()) == 50)
        time.sleep(5)
        yield rig


def all_repositories() -> None:
    with repositories() as rig:
        first_frame_of(rig, ALL, "10 repositories", "goal 2x")
        starts: list[list[float]] = [[], []]
        for _ in range(2 * STARTS):
            for command, each in zip((ALL, [sys.executable, "-c", NO_TUNING, "--all"]), starts, strict=True):
                with Terminal(rig, command) as terminal:
                    each.append(1000 * used(terminal.process))
        ours, untuned = map(statistics.fmean, starts)
        report(PROCESSOR, ours, "ms", untuned, "with the garbage collector on", "goal under 0.95x")
        keys_of(rig, ALL, "50 agents")
        engines = [psutil.Process(status["engine_pid"]) for status in rig.status("--all")]
        processes = [*engines, *overhead(rig)[1:]]
        closed = sum(shares(processes, time.sleep))
        with Terminal(rig, ALL) as terminal:
            terminal.watch(3)
            tui, *others = shares([terminal.process, *processes], terminal.watch)
    report(
        "50 quiet agents, 10 repositories", tui + sum(others), "%", closed, "with the TUI closed", "goal 5%"
    )
    print(f"{'':4}TUI {tui:.1f}%, engines {sum(others[:10]):.1f}%, tmux and logs {sum(others[10:]):.1f}%")


def big_diff() -> None:
    """Measure the time from Space to a review's first lines of code."""
    times = {}
    for lines in (50, 50_000):
        task = {"id": "a", "run": f"seq -f 'value = call(%g, None)' {lines} > a.py"}
        with running([task], 1) as rig:
            rig.wait_decision("a", "review")
            with Terminal(rig, DAGMUX) as terminal:
                terminal.watch(2)
                times[lines] = terminal.until(" ", b"None") * 1000
    report("review of 50,000 lines, opened", times[50_000], "ms", times[50], "one of 50 lines", "no stall")


def shares(processes: Sequence[psutil.Process], wait: Callable[[float], None]) -> list[float]:
    """Return each process's percentage of a core over a while."""
    before = list(map(used, processes))
    wait(SECONDS)
    return [100 * (used(one) - was) / SECONDS for one, was in zip(processes, before, strict=True)]


def steady(what: str, command: str, workers: int, screens: dict[str, str], goal: str) -> None:
    with running([{"id": f"t{number}", "run": command} for number in range(workers)], workers) as rig:
        time.sleep(5)
        processes = overhead(rig)
        closed = sum(shares(processes, time.sleep))
        with Terminal(rig, DAGMUX) as terminal:
            for screen, key in screens.items():
                if key:
                    terminal.press(key)
                terminal.watch(3)
                tui, engine, *tmux = shares([terminal.process, *processes], terminal.watch)
                report(
                    f"{what}, {screen}", tui + engine + sum(tmux), "%", closed, "with the TUI closed", goal
                )
                print(f"{'':4}TUI {tui:.1f}%, engine {engine:.1f}%, tmux and logs {sum(tmux):.1f}%")
            memory = sum(process.memory_info().rss for process in (terminal.process, processes[0])) / 1e6
        with Terminal(rig, EMPTY) as terminal:
            empty = terminal.process.memory_info().rss / 1e6
    report(f"{what}, engine and TUI", memory, "MB", empty, "an empty Textual app", "goal 150 MB")


def printing() -> None:
    steady("16 workers, 10 lines/s", CHATTY, 16, {"main screen": "", "wall": "w"}, "goal 10%")


def quiet() -> None:
    steady("50 quiet workers", QUIET, 50, {"main screen": ""}, "goal 3%")


def main() -> None:
    measures = (first_frame, keys, big_diff, printing, quiet, all_repositories)
    known = {measure.__name__: measure for measure in measures}
    if not known.keys() >= set(sys.argv[1:]):
        sys.exit(f"The measures are: {', '.join(known)}.")
    for name in sys.argv[1:] or known:
        known[name]()


if __name__ == "__main__":
    main()
