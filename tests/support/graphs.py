"""Random graphs for the properties of the scheduler and the checker, and the command line in this process."""

from click.testing import CliRunner
from hypothesis import strategies as st

from dagmux.plan.model import Task
from dagmux_cli.app import dagmux

ENTRIES = ["a.py", "b.py", "src", "src/a.py", "src/b.ts", "src/*.py", "**/*.ts", "docs/", "docs/x.md"]


@st.composite
def graphs(draw, most=9):
    """An acyclic graph with territories, locks, agents and estimates, in no particular order."""
    tasks = []
    for number in range(draw(st.integers(1, most))):
        earlier = st.lists(st.sampled_from([t.id for t in tasks]), max_size=2, unique=True) if tasks else None
        task = Task(
            f"t{number}",
            prompt="Do it.",
            deps=tuple(draw(earlier)) if tasks else (),
            files=tuple(draw(st.lists(st.sampled_from(ENTRIES), max_size=2, unique=True))),
            locks=draw(st.sampled_from([(), (), ("db",), ("db", "port")])),
            agent=draw(st.sampled_from([None, "slow"])),
            minutes=draw(st.none() | st.integers(0, 30)),
        )
        tasks.append(task)
    return draw(st.permutations(tasks))


def cli(*args, **env):
    """Run `dagmux ARGS`. A traceback fails the test."""
    return CliRunner().invoke(dagmux, [str(arg) for arg in args], env=env, catch_exceptions=False)
