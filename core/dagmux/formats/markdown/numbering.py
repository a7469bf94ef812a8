"""The numbers with which headings and list items open: `Step 2:`, `Phase B —`, `3.1`."""

import re
from typing import Literal, NamedTuple

Rank = Literal["step", "phase", "bare"]

TASK_WORDS = "task|t[âa]che|tarea|tarefa|aufgabe|задача|任务|タスク"
STEP_WORDS = f"{TASK_WORDS}|step|[ée]tape|paso|passo|schritt|шаг|步骤|步驟|ステップ"
PHASE_WORDS = (
    "phase|stage|part|milestone|chunk|wave|batch|sprint|pr|commit|slice"
    "|fase|etapa|этап|фаза|阶段|階段|フェーズ"
)
WEAK_WORDS = "story|item|fix|change|session|iteration|increment|directive|workstream|m"
"""Labels that count only in a heading such as `Fix 2: ...`, since `Fix 404 pages` is a sentence."""
NUMBER = r"\d{1,4}+[a-zA-Z]?+(?:\.\d{1,4}+[a-z]?+){0,4}+|(?-i:[A-Z]\.?\d{1,3}+|[IVX]{1,4}+|[A-Z])"

_LEAD = r"(?:\[[ xX~-]\]|[^\w`\[]|_)*+"
_TAIL = r"(?![\w'’%]|\.\d)[\s*_]*+[:：.)、–—-]*+[\s*_]*+"
_LABELLED = re.compile(
    rf"{_LEAD}(?P<chapter>\d{{1,3}}(?:\.\d{{1,3}})*\.? )?"
    rf"(?:(?P<step>{STEP_WORDS})|(?P<phase>{PHASE_WORDS})|(?P<weak>{WEAK_WORDS}))"
    rf"(?:[ #-]++|(?=\d))(?P<number>{NUMBER}){_TAIL}",
    re.IGNORECASE,
)
_SEPARATOR = re.compile(r"[\s*_]*+[:：.)、–—(（-]")
_COUNTED = re.compile(
    rf"{_LEAD}第? ?(?P<number>\d{{1,3}}|[一二三四五六七八九十]{{1,3}}) ?(?:步|阶段|단계){_TAIL}"
)
_BARE = re.compile(
    rf"{_LEAD}(?:Section )?(?P<number>\d{{1,3}}[a-z]?(?:\.\d{{1,3}}[a-z]?){{0,4}}+)"
    r"(?:\\?[.):、](?!\d)|(?<=[\da-z]\.\d)(?=\s)|(?<=\.\d\d)(?=\s)|(?=\s+[–—-]\s))[\s*_–—-]*+"
)
_LETTERED = re.compile(rf"{_LEAD}(?P<number>[A-OQ-Z]\d{{1,2}})(?:[.):]|\s+[–—-])\s[\s*_]*+")
"""A heading's number such as `D1 —`. `P1` is left out, since that is a priority."""


class Numbered(NamedTuple):
    rank: Rank
    label: str
    """The word before the number, in lower case."""
    number: str
    title: str


def numbered(text: str, *, weak: bool = False) -> Numbered | None:
    """The number with which `text` opens, if any, and the words after it. `weak` admits `WEAK_WORDS`."""
    head = text[:300]
    if (match := _LABELLED.match(head)) and _is_label(match, weak):
        label = (match["step"] or match["phase"] or match["weak"]).lower()
        return Numbered("step" if match["step"] else "phase", label, match["number"], text[match.end() :])
    if match := _COUNTED.match(head):
        return Numbered("phase" if "阶段" in match[0] else "step", "", match["number"], text[match.end() :])
    if match := _BARE.match(head) or (_LETTERED.match(head) if weak else None):
        return Numbered("bare", "", match["number"], text[match.end() :])
    return None


def _is_label(match: re.Match[str], weak: bool) -> bool:
    """In `2. Commit 3 files` and `Change A to B`, the word before the number is a verb."""
    is_set_off = bool(_SEPARATOR.match(match.string, match.end("number")))
    if match["weak"]:
        return weak and is_set_off and not match["chapter"] and len(match["number"].partition(".")[0]) < 3
    return is_set_off or not match["chapter"]
