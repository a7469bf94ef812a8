"""The four patterns that take more than `for_each` or `until`. Each ends with its outcome."""

from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from dagmux.base.text import listing
from dagmux.plan.for_each import ITEM, expand
from dagmux.plan.graph import VERDICT
from dagmux.plan.model import Pick, Task
from dagmux.plan.patterns.stages import Pattern, prose

UNSIGNED = (
    "Others make their own attempts, and a judge who does not know the authors compares them. "
    "Work alone, and leave your name, your model and this task's id out of your work."
)
USUAL_CRITERIA = "Correctness comes first, then how fully it does the task, then simplicity."


def tournament(pattern: Pattern) -> list[Task]:
    """Attempts, then matches of two until one is left. With an odd number, the last has a bye."""
    task = pattern.task
    tasks = pattern.tries(prose(task.prompt, UNSIGNED), candidate=not task.result)
    prompt = prose(
        "Two entries attempt the task below. Compare them, and pick the better. Do not do the task yourself.",
        task=task.prompt,
        criteria=pattern.criteria or USUAL_CRITERIA,
    )
    waiting = deque(attempt.id for attempt in tasks)
    for number in range(1, len(waiting) - 1):
        pick = Pick((waiting.popleft(), waiting.popleft()))
        tasks.append(pattern.step(f"match-{number}", "Pick the better", prompt, result=VERDICT, pick=pick))
        waiting.append(tasks[-1].id)
    final = Pick(tuple(waiting), merge=not task.result)
    return [*tasks, pattern.outcome("The best attempt", prompt, result=VERDICT, pick=final)]


def generate_and_filter(pattern: Pattern) -> list[Task]:
    """The rubric, unless the plan gives it as `criteria`; then the candidates; then one judge of them all."""
    task, rubric = pattern.task, []
    if not pattern.criteria:
        ask = (
            "Write the rubric by which answers to the task below will be scored: a few criteria, each with "
            "its weight and with what earns a high and a low score. Do not answer the task yourself."
        )
        prompt = prose(ask, task=task.prompt)
        rubric = [pattern.first_step("rubric", "Fix the rubric", prompt, result="rubric.md")]
    after = tuple(step.id for step in rubric)
    criteria = pattern.criteria or "The rubric is the file `rubric.md` among your dependencies' results."
    tries = pattern.tries(
        prose(task.prompt, UNSIGNED, rubric=criteria),
        deps=(*task.deps, *after),
        result=task.result or "candidate.md",
    )
    prompt = prose(
        "The entries answer the task below. Of entries that say the same, drop all but the best. Score the "
        "rest by the rubric alone, and pick those that score highest. Give each entry's score, or what it "
        "duplicates, in your reason.",
        task=task.prompt,
        rubric=criteria,
    )
    pick = Pick(tuple(one.id for one in tries), pattern.keep)
    outcome = pattern.outcome("The best candidates", prompt, deps=after, result=VERDICT, pick=pick)
    return [*rubric, *tries, outcome]


def hypotheses(pattern: Pattern) -> list[Task]:
    """For each source a hypothesis and an attempt to refute it, then the survivors, which need no agent."""
    task = pattern.task
    ask = prose(
        "Form one hypothesis that answers the question below, from your one source of evidence alone. Look "
        "at nothing else: others have the other sources. State the hypothesis, the evidence for it, and what "
        "would prove it wrong.",
        question=task.prompt,
        source=ITEM,
    )
    result = task.result or "hypothesis.md"
    form = pattern.work("form", title=f"From {ITEM}", prompt=ask, result=result, isolated=True)
    challenge = prose(
        "The entry is a hypothesis on the question below. Try your hardest to refute it, with any evidence "
        "that you can find or produce. Name it as the winner only if it survives; if you refute it, name no "
        "winner. Your reason says what you tried and found.",
        question=task.prompt.replace(ITEM, "its source"),
        criteria=pattern.criteria,
    )
    formed = expand(form, pattern.items)
    refuters = [
        pattern.step(
            f"refute:{item}", "Refute it", challenge, result=VERDICT, pick=Pick((one.id,), at_least=0)
        )
        for item, one in zip(pattern.items, formed, strict=True)
    ]
    survivors = Pick(tuple(one.id for one in refuters), len(refuters), at_least=len(refuters))
    prompt = "Gather the hypotheses that were not refuted."
    return [*formed, *refuters, pattern.outcome("The survivors", prompt, result=VERDICT, pick=survivors)]


def mechanical(pattern: Pattern) -> list[Task]:
    """The exact change, one task for each item to apply it, and a review of the whole set."""
    task = pattern.task
    change = task.prompt.replace(ITEM, "each item")
    items = listing(pattern.items, 200)
    if task.lines:
        items = f"The lines of {task.lines.file or f'the result of `{task.lines.task}`'}."
    ask = prose(
        "Decide the exact change that does the task below. Others will apply it verbatim, each to one item, "
        "so leave them nothing to decide: give the text before and after, and cover every special case.",
        task=change,
        items=items,
    )
    decide = pattern.first_step("decide", "Decide the change", ask, result="change.md", review=task.review)
    if task.lines:
        decide = replace(decide, deps=tuple(dict.fromkeys((*decide.deps, task.lines.task))))
    order = prose(
        f"Apply the change in `change.md`, the result of `{decide.id}`, to {ITEM} and nothing else. Apply it "
        "verbatim, and improve nothing. If it has nothing to change there, report done. If it does not fit, "
        "report that you are blocked.",
        task=task.prompt,
    )
    # A check that names no item is about the whole set, and may well fail while only a part is changed.
    each = tuple(command for command in task.verify if ITEM in command)
    whole = tuple(command for command in task.verify if ITEM not in command)
    apply = pattern.work("apply", prompt=order, deps=(decide.id,), verify=each, allow_empty=True)
    applied = [apply] if task.lines else expand(apply, pattern.items)
    prompt = prose(
        f"The change in `change.md`, the result of `{decide.id}`, has been applied item by item, and your "
        "worktree holds it all. Review the whole set: is every item changed, all in the same way, and "
        "nothing else? Mend what is not, and say in your summary what you found.",
        task=change,
        criteria=pattern.criteria,
    )
    files = () if task.lines else tuple(dict.fromkeys(path for one in applied for path in one.files))
    deps = (decide.id, *(one.id for one in applied))
    review = pattern.outcome("Review the set", prompt, deps=deps, files=files, verify=whole, allow_empty=True)
    return [decide, *applied, review]


TEMPLATES: dict[str, Callable[[Pattern], list[Task]]] = {
    "tournament": tournament,
    "filter": generate_and_filter,
    "hypotheses": hypotheses,
    "mechanical": mechanical,
}
