"""What the scheduler's work costs at 1,000 tasks, beside a decision that compares every pair.

python -m benchmarks.scheduling
"""

import random
import time
from collections.abc import Callable

from dagmux.config.model import Config
from dagmux.plan.globs import meet, parse
from dagmux.plan.model import Task, TaskState
from dagmux.schedule.ready import Board, Scheduler
from dagmux.schedule.simulate import propose_slots, remaining_minutes, simulate


def graph(size: int) -> list[Task]:
    """Return a wide graph. Each task has three files of its own; some also share a glob or a file."""
    chance = random.Random(size)
    tasks = []
    for n in range(size):
        files = [f"src/p{n // 5}/m{n}.py", f"tests/p{n // 5}/test_m{n}.py", f"docs/m{n}.md"]
        files += chance.choice(
            [[], [], [], [], [f"src/p{n // 5}/**"], [f"db/**/*_{n}.sql"], ["package.json"]]
        )
        deps = [f"t{chance.randrange(n)}" for _ in range(chance.choice([0, 0, 1, 2]) if n else 0)]
        prompt = f"Write src/p{n // 5}/m{n}.py after the manner of docs/m{n // 2}.md, and test it. " * 4
        minutes = chance.randint(1, 30)
        tasks.append(Task(f"t{n}", prompt=prompt, deps=tuple(deps), files=tuple(files), minutes=minutes))
    return tasks


def milliseconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the least processor time of a few calls."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times) * 1000


def main() -> None:
    tasks, config = graph(1000), Config()
    scheduler = Scheduler(tasks)
    states: dict[str, TaskState] = dict.fromkeys(scheduler.ready(Board({}, free=200)), "running")
    board = Board(states, free=8)
    added = (Task("new", files=(f"new{n}.py",)) for n in range(100))

    def by_pairs() -> list[Task]:
        taken = [parse(path) for id in states for path in scheduler.tasks[id].files]
        able = (task for task in tasks if task.id not in states and not task.deps)
        return [t for t in able if not any(meet(parse(path), glob) for path in t.files for glob in taken)]

    baseline = milliseconds(by_pairs, 1)
    print(f"1,000 tasks, {len(states)} in flight\n{'comparing every pair':36}{baseline:8.1f} ms")
    works: dict[str, Callable[[], object]] = {
        "one decision": lambda: scheduler.ready(board),
        "one decision, all slots free": lambda: scheduler.ready(Board(states, free=1000)),
        "every task's reason": lambda: [scheduler.why(task.id, board) for task in tasks],
        "a new graph, with its first decision": lambda: Scheduler([*tasks, next(added)]).ready(board),
        "remaining_minutes": lambda: remaining_minutes(tasks, states, 200, config),
        "simulate, 8 slots": lambda: simulate(tasks, config, 8),
        "propose_slots": lambda: propose_slots(tasks, config),
    }
    for name, work in works.items():
        cost = milliseconds(work)
        print(f"{name:36}{cost:8.1f} ms  {cost / baseline:6.3f}x")


if __name__ == "__main__":
    main()
