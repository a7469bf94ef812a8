"""The contracts as a worker reads them: each rule that bears on its task, with the reason."""

from collections.abc import Iterator, Sequence

from dagmux.base.text import one_line
from dagmux.contracts.model import Contract, Pattern
from dagmux.contracts.scope import must_deliver, names_file
from dagmux.plan.model import Task


def describe(contracts: Sequence[Contract], task: Task, others: Sequence[Task] = ()) -> str:
    """Return Markdown for a brief, without a heading. It is empty where no rule applies.

    A rule is stated even where its scope lies outside the task's territory, since territory is a hint.
    `others` are the run's unfinished tasks, as for `violations`.
    """
    parts = []
    for contract in contracts:
        if rules := [f"- {rule}" for rule in _rules(contract, task, others)]:
            parts.append("\n".join([f"From {_code(contract.path)}:", "", *rules]))
    if not parts:
        return ""
    opening = "Code checks your change against these rules, and sends it back if it breaks one."
    return "\n\n".join([opening, *parts])


def _rules(contract: Contract, task: Task, others: Sequence[Task]) -> Iterator[str]:
    for library in contract.libraries:
        yield _rule(f"Do not import or depend on {_code(library.name)}", library.reason, library.instead)
    for pattern in contract.forbidden:
        yield _rule(f"Do not add {_code(pattern.written)}{_where(pattern)}", pattern.why, pattern.instead)
    for pattern in contract.required:
        yield _rule(
            f"At least one file{_where(pattern)} must match {_code(pattern.written)}",
            pattern.why,
            pattern.instead,
        )
    for file in contract.required_files:
        if must_deliver(task, file, others):
            texts = " and ".join(map(_code, file.must_contain))
            holding = f", containing {texts}" if texts else ""
            yield f"Deliver {_code(file.path)}{holding}."
    for shared in contract.consolidation:
        if not names_file(task, shared.path):
            is_glob = "*" in shared.path or "{" in shared.path
            but = ", except where your files name one exactly" if is_glob else ""
            yield _rule(f"Do not change {_code(shared.path)}{but}", shared.reason, shared.instead)
    for advice in contract.advice:
        yield _rule(f"Not checked by code{_where(advice)}", advice.why, advice.instead)


def _where(pattern: Pattern) -> str:
    inside = ", ".join(_code(glob) for glob in pattern.scope if not glob.startswith("!"))
    outside = ", ".join(_code(glob[1:]) for glob in pattern.scope if glob.startswith("!"))
    where = f" in {inside}" if inside else ""
    return f"{where} (except {outside})" if outside else where


def _rule(rule: str, reason: str, instead: str) -> str:
    sentences = (rule, one_line(reason, 500), instead and f"Instead: {one_line(instead, 500)}")
    return ". ".join(sentence.removesuffix(".") for sentence in sentences if sentence) + "."


def _code(text: str) -> str:
    text = one_line(text, 500)
    return f"`` {text} ``" if "`" in text else f"`{text}`"
