"""The parts of a brief that say where a worker works, what will judge it, and how it reports."""

from dagmux.base.text import listing
from dagmux.host.model import PORTS
from dagmux.plan.model import HOLDS_TERRITORY, Task
from dagmux.plan.territory import overlap
from dagmux.run.query import judges
from dagmux.run.state import Run

MOST_NEIGHBOURS = 20

OWN_PORTS = f"The ports {PORTS} are yours, and `$DAGMUX_PORT` is the first. Use no other fixed port."
STAYS = (
    'When the task is finished, run `dagmux worker done -m "SUMMARY"`, and end your turn. Nothing else '
    "finishes it. Feedback and answers reach you as messages from dagmux: act on them, and report again."
)
EXITS = (
    'When the task is finished, run `dagmux worker done -m "SUMMARY"`, and stop, so that your program exits '
    "with code 0. If there is feedback, you are started again with it in this brief."
)
ASK_AND_STAY = (
    '`dagmux worker ask "QUESTION"`: ask the operator, then end your turn. The answer is a message.'
)
ASK_AND_WAIT = (
    '`dagmux worker ask --wait "QUESTION"`: ask the operator. It prints the answer when that comes. If your '
    "shell cuts it off, run the same command again."
)
BLOCKED = '`dagmux worker blocked -m "WHY"`: you cannot go on. Stop after it.'
SPLIT = (
    '`dagmux worker split --id ID --prompt "TEXT" --files GLOB`: propose that a piece of a task that is too '
    "large becomes a task of its own. `--handover` gives it those of your files that you have not touched."
)
NOTE = '`dagmux worker note "TEXT"`: record a decision that later tasks should know of.'
CHECKPOINT = (
    '`dagmux worker done --checkpoint -m "SUMMARY"`: report done, and insist that a person looks at it.'
)
LOCK = (
    "`dagmux lock NAME -- COMMAND`: take turns with the other workers at a shared resource, such as a "
    "database. Package installs take their lock without it."
)


def worktree(run: Run, task: Task) -> str:
    config = run.config.worktree
    lines = [
        f"You have a git worktree of your own, on the branch `{run.progress[task.id].branch}`, while others "
        "work in theirs. Stay on that branch, do not push, and never use `git stash`, "
        "which all worktrees share." + ("" if task.run else subfolder(run))
    ]
    facts = [
        *(f"`{command}` has been run here already" for command in config.setup),
        *(
            [f"Copied from the operator's checkout, where present: {listing(config.copy, 20)}"]
            if config.copy
            else []
        ),
        *([f"Shared with the operator, so never change: {listing(config.link, 20)}"] if config.link else []),
    ]
    lines.append("\n".join(f"- {fact}." for fact in facts) or "Nothing has been installed or built here.")
    lines.append(f"{OWN_PORTS} Stop your servers before you report.")
    if not task.result:
        lines.append(
            "Every file that you leave here and that git does not ignore lands in the repository, committed "
            "or not. Keep scratch files and logs in `$DAGMUX_MAILBOX/scratch`, or delete them "
            "before you report."
        )
    return "\n\n".join(lines)


def subfolder(run: Run) -> str:
    if not run.agents_folder:
        return ""
    return (
        f" You start in `{run.agents_folder}`. The files that this brief lists, the paths that you give to "
        "`dagmux worker split`, and every check start at the worktree's root."
    )


def neighbours(run: Run, task: Task) -> str:
    """The files that belong to other tasks now. A task that must not know of others is told nothing."""
    if task.isolated or task.result or task.candidate:
        return ""
    own = task.resolves.paths if task.resolves else task.files
    theirs = {
        other.id: [pattern for pattern in other.files if pattern not in own]
        for other in run.tasks.values()
        if other.id != task.id
        and judges.merges(other)
        and run.progress[other.id].state in HOLDS_TERRITORY
        and other.id not in task.needs
    }
    others = [f"- `{id}`: {listing(files, 10)}" for id, files in theirs.items() if files]
    parts = []
    if others:
        more = (
            [f"- and those of {len(others) - MOST_NEIGHBOURS} more tasks"] if others[MOST_NEIGHBOURS:] else []
        )
        heading = "These belong to other tasks that are under way, so leave them alone"
        if overlap(own, [one for files in theirs.values() for one in files], (), run.config.ignore_case):
            heading += ", apart from what you must resolve" if task.resolves else ", apart from your own"
        parts.append("\n".join([f"{heading}:", "", *others[:MOST_NEIGHBOURS], *more]))
    if shared := run.config.merge.shared:
        parts.append(
            f"All tasks share {listing(shared, 20)}. You may add lines there, but do not reorder or reformat."
        )
    return "\n\n".join(parts)


def gates(run: Run, task: Task) -> list[str]:
    if task.result:
        return []
    return [
        f"`{command}` succeeds, also once your work is merged with the others' (the gate `{name}`)"
        for name, command in run.config.gates.items()
    ]


def reporting(task: Task, *, interactive: bool) -> str:
    readers = "The reviewer reads the summary, and so do the workers of the tasks that depend on yours."
    commands = [ASK_AND_STAY if interactive else ASK_AND_WAIT, BLOCKED]
    if not task.result:
        commands += [SPLIT, NOTE, CHECKPOINT]
    listed = "\n".join(f"- {command}" for command in [*commands, LOCK])
    unread = "Nobody may be watching your conversation, so ask and report only with these commands:"
    commit = "" if task.result else " You need not commit."
    return f"{STAYS if interactive else EXITS} {readers}{commit}\n\n{unread}\n\n{listed}"
