"""What an author says about the order of numbered steps: dependencies, and leave to run side by side."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from dagmux.formats.markdown.numbering import NUMBER, PHASE_WORDS, STEP_WORDS, WEAK_WORDS

_LABEL = rf"(?:{STEP_WORDS}|{PHASE_WORDS}|{WEAK_WORDS}|storie|section|epic)s?"
_ONE = rf"(?:{_LABEL} ?#?|#)?(?:{NUMBER})(?![\w'’%]|\.\d)"
_RANGE = r" ?(?:[-–—]|\.\.+|to|through) ?"
_ANNOTATED = rf"{_ONE}(?: ?\([^()]{{0,100}}\))?+"
_LIST = rf"{_ANNOTATED}(?:(?:{_RANGE}|(?:[,;&+/ ]|and\b)++){_ANNOTATED})*+"
_LABELLED_LIST = rf"\b(?={_LABEL} ?#?(?:{NUMBER})\b){_LIST}"
_NEEDS = r"depends(?: up)?(?: ?on)?|dependenc(?:y|ies)|deps|prerequisites?|requires|blocked by|after"


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


_REFERENCE = _compiled(rf"(?P<range>{_RANGE})?(?:(?P<label>{_LABEL}) ?#?|#)?(?P<number>{NUMBER})(?!\w)")
_FIELD = _compiled(
    rf"(?:^[\W_]*+|[(|] ?)(?:{_NEEDS}) ?: *+(?:(?P<list>{_LIST})|none\b|n/a|nothing\b)(?P<rest>.*)"
)
_PHRASE = _compiled(
    rf"(?<!not )(?<!n't )\b(?:depends (?:up)?on|blocked by|requires|(?<=\()after) ({_LABELLED_LIST})"
)
_RULE = _compiled(
    rf"[\W_]*+({_LABELLED_LIST}):? (?:depends? (?:up)?on|requires?|(?:is |are )?blocked by) ({_LIST})"
)
_PARALLEL = r"(?:in parallel|parallel(?:i[sz]\w+)?|concurrent(?:ly)?|simultaneously)"
_CAN = (
    r"(?:(?:can|may|could|are|is|all|both|be|run|done|go|happen|proceed"
    r"|executed|developed|implemented|and) )*+"
)
_TOGETHER = _compiled(
    rf"({_LABELLED_LIST}):? {_CAN}(?:{_PARALLEL}|independent(?! of (?!each|one another))(?:ly)?)\b"
    rf"(?: (?:with|to) ({_LIST}))?"
)
_BESIDE = _compiled(rf"(?:^[\W_]*+|[(\[,;] ?|\. )(?:this \w+ )?{_CAN}{_PARALLEL} (?:with|to):? ({_LIST})")
_TAG = _compiled(rf"(?-i:\[P\]|\(P\))|[(\[] ?{_CAN}{_PARALLEL} ?[)\]]|^[\W_]*+{_PARALLEL}: ?(?:yes|true)\b")
_CONDITION = _compiled(r"\b(?:after|before|once|until|following|on) $")
"""In "After Step 1, Steps 2 and 3 can run in parallel", the first step is no part of the subject."""
_NEXT_IN_LIST = _compiled(rf", ?(?={_LABEL})")
_DENIAL = _compiled(r"\b(?:not|cannot|never|no)\b|n't")
_BEFORE = _compiled(
    rf"({_LABELLED_LIST}) (?:(?:must|should|needs? to|has to|be|is|comes?|go(?:es)?|runs?|lands?|ships?"
    rf"|happens?|done|completed?|finished|merged|first) )*+(before|after) ({_LABELLED_LIST})"
)
_ARROW = r" ?(?:→|-+>|,? then) ?"
_CHAIN = _compiled(rf"{_LABELLED_LIST}(?:{_ARROW}{_LIST})++")
_SUPPOSITION = _compiled(r"\b(?:if|why|otherwise|unless)\b")
_MAX_LINE = 600


class Numbers:
    """Finds the tasks that a list such as `Steps 1, 3-5` or `Phase 2` means."""

    def __init__(self, tasks: Sequence[tuple[str, str, str]]) -> None:
        """`tasks` holds each task's id, its number as written, and its phase's number."""
        self.ids = [id for id, _, _ in tasks]
        self.places = {id: place for place, id in enumerate(self.ids)}
        self._by_number = {number.lower(): id for id, number, _ in reversed(tasks)}
        self._in_phase = {(phase, number.lower()): id for id, number, phase in tasks}
        self._phases: dict[str, list[str]] = {}
        for id, _, phase in tasks:
            self._phases.setdefault(phase.lower(), []).append(id)

    def meant(self, listed: str, phase: str = "") -> list[str]:
        """The ids in `listed`, as a task of `phase` means them. An unknown number is kept as it is."""
        found: list[str] = []
        is_phase = False
        for match in _REFERENCE.finditer(re.sub(r"\([^()]*\)", "", listed)):
            if match["label"]:
                is_phase = bool(re.match(rf"(?i){PHASE_WORDS}|epic", match["label"]))
            number = match["number"].lower()
            one = self._in_phase.get((phase, number)) or self._by_number.get(number)
            members = self._phases.get(number, [])
            ids = members if members and (is_phase or not one) else [one or match["number"]]
            if match["range"] and found and found[-1] in self.places and ids[0] in self.places:
                found += self.ids[self.places[found[-1]] + 1 : self.places[ids[0]]]
            found += ids
        return list(dict.fromkeys(found))

    def neighbours(self, ones: Iterable[str], others: Iterable[str]) -> list[list[str]]:
        """The pairs of one task from each group that follow each other in the file."""
        wanted = {self.places[id]: id for id in others if id in self.places}
        beside = ((id, self.places[id] + step) for id in ones if id in self.places for step in (-1, 1))
        return [[id, wanted[place]] for id, place in beside if place in wanted]


class Needs(NamedTuple):
    """What a task's own lines say that it waits for."""

    ids: list[str]
    is_complete: bool
    """Whether a field such as `Depends on:` gives the whole list. Anything else adds to the file's order."""
    doubtful: list[str]
    """The later tasks that only a remark in mid-sentence names. These are not among `ids`."""


def dependencies(lines: Sequence[str], numbers: Numbers, own_id: str, phase: str) -> Needs:
    """Read the lines of the task `own_id`, of which the first is its title."""
    found: list[str] = []
    doubtful: list[str] = []
    complete = False
    title = list(_plain(lines[:1], ""))
    for line in _plain(lines, "depend|deps|prereq|requires|blocked|after"):
        if field := _FIELD.search(line):
            listed = field["list"] or ""
            rest = field["rest"]
            # `Requires: 2 new tables` and `Dependencies: Task 1 and all of the backend` are no whole lists.
            is_whole = not re.match(r"(?i)[\s,]*+(?!(?:is |are |must be )?(?:complete|done|merged))\w", rest)
            ids = numbers.meant(listed, phase)
            if re.match(rf"(?i){_LABEL}", listed) or (is_whole and all(id in numbers.places for id in ids)):
                found += ids
                complete |= is_whole and all(id in numbers.places for id in ids)
        elif not _RULE.match(line):
            for phrase in _PHRASE.finditer(line):
                opens_line = not re.search(r"[\w(]", line[: phrase.start()])
                is_remark = line not in title and not opens_line
                named = [id for id in numbers.meant(phrase[1], phase) if id in numbers.places]
                later = {id for id in named if is_remark and numbers.places[id] > numbers.places[own_id]}
                doubtful += later
                found += [id for id in named if id not in later]
    return Needs(list(dict.fromkeys(found)), complete, [id for id in doubtful if id not in found])


def rules(lines: Iterable[str], numbers: Numbers) -> dict[str, list[str]]:
    """What each task waits for by lines such as `- Step 3 depends on Steps 1 and 2`."""
    waits: dict[str, list[str]] = {}
    for line in _plain(lines, "depend|require|blocked"):
        if rule := _RULE.match(line):
            earlier = [id for id in numbers.meant(rule[2]) if id in numbers.places]
            # Of a whole phase, the first task waits; the others follow it.
            later = numbers.meant(rule[1])
            for id in later if len(later) * len(earlier) <= 100 else later[:1]:
                waits.setdefault(id, []).extend(earlier)
    return waits


def side_by_side(lines: Iterable[str], numbers: Numbers) -> Iterator[list[str]]:
    """The sets of tasks in sentences such as "Steps 2 and 3 can run in parallel"."""
    for line in _plain(lines, "parallel|concurrent|simultan|independent"):
        for match in _TOGETHER.finditer(line):
            opening, subject = line[: match.start()].rpartition(". ")[2], match[1]
            if _DENIAL.search(opening):
                continue
            if _CONDITION.search(opening):
                subject = "".join(_NEXT_IN_LIST.split(subject)[1:][-1:])
            if match[2]:
                # "Step 4 can run in parallel with Steps 2-3" leaves those two in their order.
                yield from numbers.neighbours(numbers.meant(subject), numbers.meant(match[2]))
            else:
                yield numbers.meant(subject)


def beside(lines: Iterable[str], numbers: Numbers, phase: str) -> list[str]:
    """The tasks that a task's own lines name in "in parallel with Step 2"."""
    matches = (match for line in _plain(lines, "parallel|concurrent") for match in _BESIDE.finditer(line))
    return [id for match in matches for id in numbers.meant(match[1], phase)]


class Statement(NamedTuple):
    """A sentence on the order of several steps."""

    line: int
    text: str
    groups: list[list[str]]
    """The tasks of each step or phase that it names, in the order that it asks for."""
    is_parallel: bool = False
    """Whether it lets the groups run side by side instead."""


def statements(lines: Iterable[tuple[int, str]], numbers: Numbers, labels: set[str]) -> Iterator[Statement]:
    """Sentences such as "Do step 4 before step 2", "Phase 1 → 3 → 2" and "Phase 2 is parallel to Phase 3".

    `labels` are the plan's words for its steps. A sentence with any other is about something else.
    """
    for number, line in lines:
        for plain in _plain([line], "before|after|then|→|->|parallel|concurrent|simultan"):
            for text in re.split(r"(?<=[.;!?]) (?=\D)|\|", plain):
                named = " ".join(re.findall(_LABELLED_LIST, text, re.IGNORECASE))
                references = list(_REFERENCE.finditer(re.sub(r"\([^()]*\)", "", named)))
                used = {match["label"].lower().removesuffix("s") for match in references if match["label"]}
                if not used or not used <= labels or _DENIAL.search(text) or _SUPPOSITION.search(text):
                    continue
                for match in _BEFORE.finditer(text):
                    pair = [numbers.meant(match[1]), numbers.meant(match[3])]
                    yield Statement(number, text, pair if match[2].lower() == "before" else pair[::-1])
                for match in _CHAIN.finditer(text):
                    links = re.split(_ARROW, re.sub(r"\([^()]*\)", "", match[0]))
                    yield Statement(number, text, [numbers.meant(link) for link in links])
                if re.search(_PARALLEL, text, re.IGNORECASE):
                    yield Statement(number, text, [numbers.meant(one[0]) for one in references], True)


def is_tagged_parallel(title: str, lines: Iterable[str] = ()) -> bool:
    """Whether a title has a tag such as `[P]` or `(parallel)`, or one of the lines is `Parallel: yes`."""
    fields = (line for line in _plain(lines, "parallel") if ":" in line)
    return bool(_TAG.search(title[:_MAX_LINE])) or any(_TAG.match(line) for line in fields)


def _plain(lines: Iterable[str], words: str) -> Iterator[str]:
    """The lines that hold one of `words`, without emphasis. The patterns above see no others."""
    wanted = _compiled(words)
    return (re.sub(r"[*`]|__", "", line[:_MAX_LINE]) for line in lines if wanted.search(line))
