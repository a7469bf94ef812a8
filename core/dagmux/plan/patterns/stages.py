"""What every pattern is made of: the work itself, steps around it, and one outcome."""

from typing import Any, NamedTuple

from msgspec.structs import replace

from dagmux.plan.for_each import member_id
from dagmux.plan.model import Task


class Pattern(NamedTuple):
    """One table of the plan, and the ways to derive a task from it. All of them are in its group."""

    task: Task
    attempts: tuple[str | None, ...] = ()
    """The agent of each attempt; None for the task's own."""
    items: tuple[str, ...] = ()
    keep: int = 1
    criteria: str = ""
    judge: str | None = None

    def id(self, name: str) -> str:
        return member_id(self.task.id, name)

    def work(self, name: str, **keys: Any) -> Task:
        """A task that does the work, under the table's own checks. No person reviews it."""
        inner = {"group": self._group, "review": "auto", "checkpoint": False, "outputs": (), "origin": None}
        return replace(self.task, **{"id": self.id(name), **inner, **keys})

    def step(self, name: str, title: str, prompt: str, **keys: Any) -> Task:
        """A task that prepares or judges the work. No person reviews it."""
        task = self.task
        shared = {key: getattr(task, key) for key in ("wave", "timeout", "host", "done", "skip")}
        who = {"agent": self.judge or task.agent, "model": None if self.judge else task.model}
        step = Task(self.id(name), title, prompt, group=self._group, review="auto")
        return replace(step, **shared | who | keys)

    def first_step(self, name: str, title: str, prompt: str, **keys: Any) -> Task:
        """A step before the work, which waits for all that the pattern waits for."""
        return self.step(name, title, prompt, deps=self.task.deps, consumes=self.task.consumes, **keys)

    def outcome(self, title: str, prompt: str, **keys: Any) -> Task:
        """The last task. It has the pattern's id and its review, so it is what dependents wait for."""
        task = self.task
        own = {key: getattr(task, key) for key in ("id", "review", "checkpoint", "outputs", "origin")}
        return self.step("", task.title or title, prompt, **own | keys)

    def tries(self, prompt: str, **keys: Any) -> list[Task]:
        """One task for each attempt."""
        return [
            self.work(f"try-{number}", prompt=prompt, agent=agent or self.task.agent, **keys)
            for number, agent in enumerate(self.attempts, 1)
        ]

    @property
    def _group(self) -> str:
        return self.task.group or self.task.id


def prose(*paragraphs: str, **sections: str) -> str:
    """A prompt of paragraphs, then of headed sections. What is empty is left out."""
    headed = [f"### {name.capitalize()}\n\n{text.strip()}" for name, text in sections.items() if text.strip()]
    return "\n\n".join([*filter(None, map(str.strip, paragraphs)), *headed])
