"""Gathering what a brief needs from outside the run: memory, other tasks' results, the messages so far."""

from contextlib import suppress

from dagmux.base import atomic
from dagmux.engine import results
from dagmux.engine.briefs import text as brief
from dagmux.engine.context import Context
from dagmux.errors import DagmuxError
from dagmux.worker import mail


def write(context: Context) -> None:
    run, task, mailbox = context.run, context.task, str(context.mailbox)
    inputs = results.hand_over(context)
    if context.worker.checker:
        text = brief.for_checker(run, task.id, inputs)
    else:
        messages = [
            message["text"]
            for folder in ("taken", "inbox")
            for message in mail.messages(mailbox, folder)
            if message["task"] == task.id and message["kind"] in ("message", "split")
        ]
        result = str(context.result) if task.result else ""
        extras = brief.Extras(inputs, result, messages, *_remembered(context))
        text = brief.for_maker(run, task.id, context.worker.interactive, extras)
    atomic.write(str(context.mailbox / "brief.md"), text.encode(errors="replace"))


def _remembered(context: Context) -> tuple[list[str], dict[str, list[str]]]:
    # A judge, or a worker that is to think from one source alone, must not be swayed by what others wrote.
    if context.repo.memory.exists() and not (context.task.run or context.task.pick or context.task.isolated):
        from dagmux.memory import Memory

        with suppress(DagmuxError), Memory(context.repo.memory) as memory:
            recalled = memory.recall(context.task, context.run.config.memory.brief_bytes, context.run.name)
            return recalled, memory.signatures(context.run.name, context.task.needs)
    return [], {}
