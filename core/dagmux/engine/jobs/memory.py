"""Adding merged tasks to the repository's memory."""

from dagmux.engine.job import RunJob
from dagmux.git.large_files import read_small
from dagmux.merge.symbols import changed_symbols, parses
from dagmux.run import jobs

MAX_FILES = 40
"""How many of a task's files are parsed for their symbols."""


def remember(job: RunJob, work: jobs.Remember) -> jobs.Outcome:
    from dagmux.memory import Memory

    run = job.run
    symbols = {id: _symbols(job, id) for id in work.tasks if run.progress[id].state == "merged"}
    with Memory(job.repo.memory) as memory, memory.together():
        for id in work.tasks:
            progress = run.progress[id]
            if progress.state != "merged":
                memory.retract(run.name, id)
                continue
            memory.remember(
                run.name,
                run.tasks[id],
                summary=progress.summary,
                notes=progress.notes,
                feedback=progress.rulings,
                symbols=symbols[id],
                files=[change.path for change in progress.changes],
                minutes=progress.worked / 60,
            )
    return jobs.Outcome()


def _symbols(job: RunJob, id: str) -> list[str]:
    git, progress = job.git, job.run.progress[id]
    changes = [change for change in progress.changes if change.status != "D" and parses(change.path)]
    symbols = []
    for change in changes[:MAX_FILES]:
        before = None if change.status == "A" else read_small(git, progress.base or "", change.path)
        after = read_small(git, progress.commit or "", change.path) or b""
        symbols += [f"{change.path}: {line}" for line in changed_symbols(change.path, before, after)]
    return symbols
