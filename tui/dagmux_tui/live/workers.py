"""Which worker stands for a task in the cockpit."""

from dagmux.run.state import Run, Worker


def previewed(run: Run, task: str) -> Worker | None:
    """Whose pane stands for the task: its checker's while it has one, else its own worker's."""
    checkers = (worker for worker in run.workers.values() if worker.checker and worker.alive)
    return next((worker for worker in checkers if worker.task == task), None) or run.worker_of(task)
