"""Which of a free-form document's numbered parts are its steps of work."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dagmux.formats.markdown.numbering import Numbered, numbered
from dagmux.formats.markdown.outline import Heading, Outline
from dagmux.formats.markdown.sections import Section, heading_ends, headings_apart, item_section
from dagmux.formats.shared.source import BOX

_OPENING = r"(?i)[\W\d_]*+"
CRITERIA = re.compile(
    rf"{_OPENING}(?:\w+ ){{0,2}}?(?:acceptance|criteria|verif\w+|validat\w+|definition of done|done when"
    r"|test(?:ing)? (?:plan|checklist|strategy|steps)|(?:tests?|testing|qa)\W*$"
    r"|how to (?:test|verify)|验证|验收)"
)
"""A heading above checks of the finished work."""
_BACKGROUND = re.compile(
    rf"{_OPENING}(?:(?:executive|feature|key|open|design|current|known|core|technical|project) )?"
    r"(?:overview|summary|goals?|context|background|objectives?|introduction|problems?|motivation|purpose"
    r"|architecture|requirements|risks?|scope|out of scope|non-goals|decisions|references|questions|notes"
    r"|state|findings|analysis|root causes?|assumptions|alternatives|options|rollback|future \w+|concepts"
    r"|plan review|diagnosis|agent workflow|appendix|glossary|table of contents|usage"
    r"|背景|目标|概述)(?:\W*$|\s*[(:&/—–]| and )"
)
"""A heading above text that explains, and asks for no work."""
_ABOUT_THE_STEPS = re.compile(
    rf"{_OPENING}(?:(?:out of|not in) scope\b|non-goals\b|do not do\b|no \w+ changes\W*$"
    r"|what .{0,30}\bnot (?:do|chang|includ)"
    r"|(?:implementation|execution|rollout|suggested|recommended) (?:order|sequence)\W*$)"
)
"""A heading that an author numbers along with the steps, though it only limits them or gives their order."""
_WORK = re.compile(
    r"(?i)\b(?:steps?|implement\w*|changes|tasks?|plan|approach|phases|stages|to-?dos?|work|fix(?:es)?"
    r"|execution|roadmap|solution|actions?)\b|步骤|实施|实现|改动|方案"
)
_CHANGES = re.compile(
    r"(?i)(?!.*\b(?:files?|summary|no|breaking)\b).*\b(?:changes|fixes|updates|work)[:*]*|frontend|backend|docs"
)
_FILE_NAME = re.compile(r"(?<=[`/])[\w.-]{1,200}\.[a-z]{1,8}(?=`)")
_NOT_STEPS = re.compile(r"(?i)\b(?:details|rules|notes|already|considerations|questions|decisions)\b")
"""A heading or a label above a numbered list of something else, as in "Key implementation details"."""
_PLAINLY_STEPS = re.compile(r"(?i)\b(?:steps|tasks|to-?dos?|phases)\b|^\W*phase\b|步骤")
_PLAINLY_WORK = re.compile(
    rf"{_PLAINLY_STEPS.pattern}|\b(?:plan|implementation|changes|fix(?:es)?|work|order|sequence)\b|实施|改动"
)
"""Unlike `_WORK`, this leaves out the words that also stand above a description, such as "Approach"."""
_BOLD_LABEL = re.compile(r"\*\*([^*]{1,80})\*\*:?\s*$")
_LIST_ITEM = re.compile(r" {0,3}(\d{1,4})[.)]\s++(\S.*)")
_BULLET = re.compile(r" {0,1}(?:[-*+]\s++|(?=\*\*))")


class Found(NamedTuple):
    sections: list[Section]
    explicit: bool
    """Whether the author calls them steps, by their labels or by the heading above them."""


def find_steps(document: Outline) -> Found:
    """The steps by the best evidence there is: labelled headings, labelled lines, then mere numbers."""
    openings = {h: opening for h in document.headings if (opening := numbered(h.text, weak=True))}
    ends = heading_ends(document)
    bare = {heading: opening for heading, opening in openings.items() if opening.rank == "bare"}
    by_heading = _bare_headings(document, bare, ends)
    if len(sections := labelled_headings(document)) > 1:
        aside = {heading.line for heading in openings if _is_aside(heading.parent)}
        is_routine = aside.issuperset(one.start for one in sections)
        return by_heading if is_routine and by_heading.explicit else Found(sections, True)
    if len(sections := labelled_lines(document)) > 1:
        return Found(sections, True)
    by_list = _numbered_list(document)
    if by_list.sections and any(
        one.start < by_list.sections[0].start < one.end and not _WORK.search(one.title)
        for one in by_heading.sections[1:]
    ):
        return by_heading  # The list is the procedure of one step.
    candidates = [found for found in (by_heading, by_list) if len(found.sections) > 1]
    return max(candidates, key=lambda found: found.explicit, default=Found([], False))


def labelled_headings(document: Outline) -> list[Section]:
    """The headings such as `Task 2` and `Step 2`, and each `Phase 2` that is not divided into such."""
    ends = heading_ends(document)
    openings = {h: opening for h in document.headings if (opening := numbered(h.text, weak=True))}
    if (title := _title(document)) in openings:
        del openings[title]
    steps: dict[Heading, Heading | None] = {}
    phases: set[Heading] = set()
    for heading, opening in openings.items():
        above = heading.trail[:-1]
        phase = next((one for one in reversed(above) if one in phases), None)
        if any(one in steps for one in above):
            continue
        if opening.rank == "phase":
            if not (phase and openings[phase][:3] == opening[:3]):
                phases.add(heading)
        elif opening.rank == "step" or (phase and opening.number.startswith(f"{openings[phase].number}.")):
            steps[heading] = phase
    # Steps that count from 1 again under "Verification" or "Rollback" are not the plan's own.
    aside = {heading for heading in (*steps, *phases) if _is_aside(heading.parent)}
    restarts = {heading.parent for heading in aside if openings[heading].number in ("0", "1")}
    chosen = {heading: steps.get(heading) for heading in (*steps, *phases) if heading.parent not in restarts}
    chosen = chosen or {heading: steps.get(heading) for heading in (*steps, *phases)}
    divided = {one for heading in chosen for one in heading.trail[:-1]}
    # Phases beside a list of tasks that none of them holds are an overview of those tasks.
    if not divided & phases and len(steps.keys() & chosen) > 1 and _apart(steps.keys() & chosen, phases):
        divided |= phases
    sections: list[Section] = []
    last: Numbered | None = None
    for heading in _main_series(chosen.keys() - divided, {h: openings[h] for h in chosen}, title):
        opening = openings[heading]
        if last and last[:3] == opening[:3] and sections[-1].end == heading.line:
            sections[-1].end = ends[heading]  # `Phase 1 checks` carries on `Phase 1`.
        else:
            phase = chosen[heading]
            sections.append(Section(opening.number, opening.title, heading.line, ends[heading], phase))
        last = opening
    return sections


def _main_series(
    leaves: set[Heading], openings: dict[Heading, Numbered], title: Heading | None
) -> list[Heading]:
    """`leaves` in order. Where one chapter counts "Step A" and another "Task 1", only one holds the work."""
    ordered = sorted(leaves, key=lambda one: one.line)
    roots = {leaf: next(one for one in leaf.trail if one in openings) for leaf in ordered}
    sizes = Counter(openings[root].label for root in roots.values())
    if len(sizes) < 2:
        return ordered
    tasks = Counter(
        openings[root].label
        for leaf, root in roots.items()
        if "task" in (openings[leaf].label, openings[root].label)
    )

    def weight(root: Heading) -> tuple[bool, bool, int]:
        label = openings[root].label
        under_work = root.parent is not None and is_work(root.parent, title)
        return tasks[label] > 1, under_work, sizes[label]

    label = openings[max(roots.values(), key=weight)].label
    homes = {root.parent for root in roots.values() if openings[root].label == label}
    main = {leaf for leaf, root in roots.items() if root.parent in homes}
    labels, numbers = {openings[leaf].label for leaf in main}, {openings[leaf].number for leaf in main}
    # `Step 5` under "Clean-up" carries on the steps of the phases before it.
    return [
        leaf
        for leaf in ordered
        if leaf in main or (openings[leaf].label in labels and openings[leaf].number not in numbers)
    ]


def unassigned_work(document: Outline, sections: Sequence[Section]) -> list[Heading]:
    """The headings that hold no step though they look like work.

    That is a lone "Step 0", or a heading such as "UI changes" or "Tasks" above a file that no step names.
    """
    steps = "\n".join(line for one in sections for line in document.lines[one.start : one.end])
    in_steps = set(_FILE_NAME.findall(steps))
    found: set[Heading] = set()
    for heading, end in headings_apart(document, sections).items():
        title = heading.text[:200]
        if _is_aside(heading) or _ABOUT_THE_STEPS.match(title) or heading.parent in found:
            continue
        if heading.parent and "files" in heading.parent.text.lower():
            continue  # "Backend" under "Files to modify" only sorts a list.
        lines = [line for _, line in document.prose(heading.line + 1, end)]
        names_more = not in_steps.issuperset(_FILE_NAME.findall("\n".join(lines)))
        has_steps = _PLAINLY_STEPS.search(title) and any(numbered(line, weak=True) for line in lines)
        is_step = (opening := numbered(title)) and (opening.rank, opening.number) == ("step", "0")
        if is_step or (names_more and (has_steps or _CHANGES.fullmatch(title))):
            found.add(heading)
    return sorted(found, key=lambda heading: heading.line)


def doubtful_heading(document: Outline, first: Section) -> Heading | None:
    """The heading above steps that are merely numbered, unless it says that they are work.

    A list under "Approach" or "Login flow" may as well tell what the finished code does.
    """
    openings = (numbered(text, weak=True) for text in (document.lines[first.start], first.title))
    if any(opening and opening.rank != "bare" for opening in openings):
        return None
    own = [heading for heading in document.headings if heading.line <= first.start][-1]
    if own.line < first.start:
        return None if own.level == 0 or _PLAINLY_WORK.search(own.text) else own
    above = own.parent
    if not above or above.level < 2 or is_work(above, _title(document)):
        return None
    return None if _CHANGES.fullmatch(above.text[:200]) or _PLAINLY_WORK.search(above.text) else above


def is_criterion(heading: Heading) -> bool:
    """Whether what stands under `heading` checks the work, rather than being work."""
    return any(CRITERIA.match(one.text[:200]) for one in heading.trail if one.level > 1)


def _apart(steps: set[Heading], phases: set[Heading]) -> bool:
    return {step.parent for step in steps}.isdisjoint(phase.parent for phase in phases)


def _title(document: Outline) -> Heading | None:
    """The first heading, where all others are beneath it."""
    first = document.headings[1:2]
    return first[0] if first and all(one.level > first[0].level for one in document.headings[2:]) else None


def _is_aside(heading: Heading | None) -> bool:
    """Whether `heading` or one above it, the title apart, opens background or criteria."""
    if not heading:
        return False
    return is_criterion(heading) or any(_BACKGROUND.match(h.text[:200]) for h in heading.trail if h.level > 1)


def is_work(heading: Heading, title: Heading | None) -> bool:
    return any(one is not title and _WORK.search(one.text[:60]) for one in heading.trail)


def _own_lines(document: Outline) -> Iterator[tuple[Heading, int, int]]:
    """Each heading that is no aside, with the range of lines from it to the next heading of any level."""
    starts = [*(heading.line for heading in document.headings[1:]), len(document.lines)]
    for heading, end in zip(document.headings, starts, strict=True):
        if not _is_aside(heading):
            yield heading, heading.line + 1, end


def labelled_lines(document: Outline, *, task_boxes: bool = False) -> list[Section]:
    """Steps that are bold lines or list items, such as `**Step 1: ...**` and `- [ ] Step 1: ...`."""
    sections: list[Section] = []
    for _, start, end in _own_lines(document):
        first = len(sections)
        for number, line in document.prose(start, end):
            box = BOX.match(line) if not line.startswith("  ") else None
            lead = box or _BULLET.match(line)
            opening = numbered(line[lead.end() :]) if lead else None
            # A checklist may well call its items "Task 1" and "Task 2" without meaning an order.
            if opening and opening.rank != "bare" and (task_boxes or not (box and opening.label == "task")):
                if len(sections) > first:
                    sections[-1].end = min(sections[-1].end, number)
                sections.append(item_section(document, number, opening.number, opening.title))
                if line.startswith("**"):
                    sections[-1].end = end
    numbers = [one.number for one in sections]
    # Numbers that repeat or start anywhere, as those of pull requests do, count no steps.
    starts_at_one = numbers and re.match(r"0*[01](?!\d)|[AI一]", numbers[0])
    return sections if starts_at_one and len(set(numbers)) == len(numbers) else []


def _bare_headings(document: Outline, bare: dict[Heading, Numbered], ends: dict[Heading, int]) -> Found:
    """Headings such as `### 1. Add the model`: those under a heading for work, or else the outermost."""
    title = _title(document)
    kept = [h for h in bare if h is not title and not _is_aside(h.parent) and not _BACKGROUND.match(h.text)]
    # A document that numbers its background too has numbered chapters, of which one may hold the steps.
    chapters = Counter(heading.parent for heading in bare if _BACKGROUND.match(heading.text))
    kept = [heading for heading in kept if not chapters[heading.parent]]
    kept = [heading for heading in kept if not any(_ABOUT_THE_STEPS.match(h.text) for h in heading.trail[1:])]
    among = set(kept)
    outer = [heading for heading in kept if among.isdisjoint(heading.trail[:-1])]
    work = [heading for heading in outer if heading.parent and is_work(heading.parent, title)]
    # Outside a heading for work, `R1` and `R2` are as likely to be risks or remarks.
    counted = [heading for heading in outer if bare[heading].number[0].isdigit()]
    is_one_count = len({bare[heading].number for heading in counted}) == len(counted)
    if len(work) > 1 and not chapters and is_one_count and set(counted).issuperset(work):
        work = counted  # The count runs through other headings too, so those are steps as well.
    chosen = work if len(work) > 1 else [] if chapters else counted
    sections = [Section(bare[h].number, bare[h].title, h.line, ends[h]) for h in chosen]
    is_plan = title is not None and bool(re.search(r"(?i)\bplan\b", title.text))
    return Found(sections, chosen is work or (is_plan and all(h.parent is title for h in chosen)))


def _numbered_list(document: Outline) -> Found:
    """The numbered list under a heading for work, or the document's only list."""
    title = _title(document)
    lists: dict[Heading, list[Section]] = {}
    for heading, start, end in _own_lines(document):
        is_other_list = bool(_NOT_STEPS.search(heading.text)) and heading is not title
        in_bullet = False
        for number, line in document.prose(start, end):
            item = _LIST_ITEM.match(line)
            earlier = lists.get(heading)
            if label := _BOLD_LABEL.match(line):
                is_other_list = bool(_NOT_STEPS.search(label[1]))
            if line[:1].strip():
                in_bullet = line.startswith(("- ", "* ", "+ "))
            if item and not (is_other_list or in_bullet or (earlier and number < earlier[-1].end)):
                words = line[box.end() :] if (box := BOX.match(line)) else item[2]
                lists.setdefault(heading, []).append(item_section(document, number, item[1], words.strip()))
                lists[heading][-1].end = min(lists[heading][-1].end, end)
    work = [heading for heading in lists if is_work(heading, title)]
    if work:
        best = next((one for one in work if re.search(r"(?i)\bsteps\b", one.text)), work[0])
        owner = next(one for one in reversed(best.trail) if is_work(one, title) and _WORK.search(one.text))
        sections = [one for heading in work if owner in heading.trail for one in lists[heading]]
        return Found(_counted(sections), True)
    only = next(iter(lists)) if len(lists) == 1 else None
    has_chapters = sum(h is not title and not _is_aside(h) for h in document.headings[1:]) > 1
    is_whole = only is not None and (only is title or only.level == 0) and not has_chapters
    is_plan = bool(title and _WORK.search(title.text))
    return Found(_counted(lists[only]) if only and is_whole else [], is_plan)


def _counted(sections: Sequence[Section]) -> list[Section]:
    """`sections`, numbered by their places where their own numbers repeat, as in a list of all `1.`."""
    if len({one.number for one in sections}) < len(sections):
        for place, one in enumerate(sections, 1):
            one.number = str(place)
    return list(sections)
