"""Limits, ids and changes that apply to the tasks of any format."""

import re
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from dagmux.errors import Invalid
from dagmux.plan.graph import MAX_TASKS, dependents
from dagmux.plan.model import RESERVED_IDS, Task

_ID_LENGTH = 32
_LOOKS_ONLY = re.compile(
    r"\W*(?:(?:final|full|manual(?:ly)?|end-to-end|e2e|integration|smoke|build|run and) (?:and |& )?)*"
    r"(?:run|re-?run|verif\w+|validat\w+|confirm|check|checkpoint|test(?:ing)?|qa|ensure|commit|read|review"
    r"|inspect|audit|locate|identify|investigate|research|analy[sz]e|explore|reproduce)\b"
    r"|\W*(?:(?:\w+ )?(?:criteria|acceptance)|definition of done|\w{0,4}(?:验收|验证)(?:标准)?)\W*$"
    r"|.{0,200}\W no changes?(?: needed| required)?\W*$",
    re.IGNORECASE,
)


def within_limit(count: int, source: Path | str) -> None:
    """Refuses a source with more tasks than a run takes."""
    if count > MAX_TASKS:
        raise Invalid(f"{source}: more than the limit of {MAX_TASKS:,} tasks", "Split it into several plans.")


def will_run(task: Task) -> bool:
    """Whether `task` is neither finished nor set aside."""
    return not (task.done or task.skip)


def as_group(task: Task) -> Task:
    """`task` as a mere container: it needs no agent and no review, and merges once its members have."""
    return replace(task, prompt="", run="true", files=(), review="auto", allow_empty=True)


def id_from_words(text: str) -> str:
    """An id made of a task's own words, which survives ticking, moving and edits to other tasks."""
    words = "-".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).lower()))
    if words and len(words) <= _ID_LENGTH and words not in RESERVED_IDS:
        return words
    head = words if len(words) <= _ID_LENGTH else words[: _ID_LENGTH - 6].rsplit("-", 1)[0]
    return f"{head or 'item'}-{zlib.crc32((words or text).encode(errors='replace')) >> 8:06x}"


def distinct(ids: Iterable[str]) -> Iterator[str]:
    """`ids`, with `-2`, `-3` and so on after each repeat."""
    ids = list(ids)
    taken, seen = set(ids), Counter[str]()
    for id in ids:
        seen[id] += 1
        name = id
        if seen[id] > 1:
            while (name := f"{id}-{seen[id]}") in taken:
                seen[id] += 1
            taken.add(name)
        yield name


def postpone(tasks: Sequence[Task], ids: Iterable[str]) -> list[Task]:
    """`tasks`, with those set aside that cannot start because they wait for one of `ids`."""
    waiting = dependents(task for task in tasks if not task.done)
    reasons = {id: f"waits for `{id}`, which is set aside" for id in ids if id in waiting}
    queue = list(reasons)
    for id in queue:
        later = [other for other in waiting[id] if other not in reasons]
        reasons |= dict.fromkeys(later, reasons[id])
        queue += later
    return [replace(t, skip=reasons[t.id]) if t.id in reasons and not t.skip else t for t in tasks]


def may_change_nothing(title: str) -> bool:
    """Whether a step such as "Verify the build" or "Success criteria" can be done without a change."""
    return bool(_LOOKS_ONLY.match(title))
