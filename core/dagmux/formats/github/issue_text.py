"""What an issue's text says about order and territory."""

import re
from collections.abc import Iterator
from pathlib import Path

from dagmux.formats.shared import paths

_ISSUE = r"(?:([\w.-]++/[\w.-]++)?#|https?://[\w.-]++/([\w.-]++/[\w.-]++)/issues/)(\d{1,9})\b"
_ISSUE_AT_START = re.compile(rf"(?:[\s*_:,&+/\[\]]|\(.{{0,100}}?\)|and\b|issues?\b)*+{_ISSUE}", re.IGNORECASE)
_PHRASE = re.compile(
    r"(?P<denied>(?:\bnot|n't|\bno longer|\bnever) )?"
    r"(?<![a-z])(?:blocked[ -](?:by|on)|depends?[ -](?:up)?on|dependent on|dependencies|requires|"
    r"prerequisites?|wait(?:s|ing) (?:on|for)|"
    r"(?P<blocks>block(?:s|ing)))(?![a-z])",
    re.IGNORECASE,
)
_BULLET = re.compile(r"\s*+(?:[-*+]|\d++\.)\s++(?:\[[ xX]\]\s*+)?")
_PARENT = re.compile(r"[\s*_>-]*+(?:part of(?: epic)?|parent(?: epic)?|epic|sub-?issue of)\b", re.IGNORECASE)
_ASIDE = re.compile(r"related|see also|references|follow.?up|out of scope", re.IGNORECASE)
_FENCE = re.compile(r"\s*+(?:```|~~~)")
_TERRITORY = re.compile(r"(?:#++\W*+|\W*+)files? territory\b(?:\s*\([^)]*\))?[\s*_:#]*+(.*)", re.IGNORECASE)
_NEXT_SECTION = re.compile(r"\s*+(?:#++\s|\*\*[^*]++\*\*:?\s*+$|-{3,}\s*+$)")
_CHANGE = re.compile(r"[\s*]*+(?:create|new|add|modify|edit|update|delete)\**+:\**+(?!\S)", re.IGNORECASE)
_FORBIDDEN = re.compile(
    r"(?:\W*+)(?:do not|don't|never|must not|forbidden|off.limits|read.only)\b", re.IGNORECASE
)


def references(text: str, repo: str) -> Iterator[tuple[bool, str]]:
    """Each issue that `text` blocks (true) or waits for: `12` in `repo`, `owner/name#12` elsewhere."""
    listing: bool | None = None
    for line in _prose(text):
        bullet = _BULLET.match(line)
        if listing is not None and line.strip():
            listed = list(_issues(line, bullet.end() if bullet else 0, repo))
            yield from ((listing, issue) for issue in listed)
            listing = listing if bullet or listed else None
        for phrase in _PHRASE.finditer(line):
            if not phrase["denied"]:
                yield from ((bool(phrase["blocks"]), issue) for issue in _issues(line, phrase.end(), repo))
                # A phrase that ends its line heads a list.
                if len(line) - phrase.end() < 10 and not line[phrase.end() :].strip(" *_:"):
                    listing = bool(phrase["blocks"])


def sub_issues(body: str, repo: str) -> Iterator[str]:
    """The issues that `body` tracks in a task list, such as `- [ ] #12`."""
    others = {issue for _, issue in references(body, repo)}
    is_aside = False
    for line in _prose(body):
        if _NEXT_SECTION.match(line):
            is_aside = bool(_ASIDE.search(line))
        elif not is_aside and (bullet := _BULLET.match(line)) and "[" in bullet[0]:
            yield from (issue for issue in _issues(line, bullet.end(), repo) if issue not in others)


def parents(body: str, repo: str) -> Iterator[str]:
    """The issues that `body` names in lines such as `Part of #12` and `Epic: #12`."""
    for line in _prose(body):
        if phrase := _PARENT.match(line):
            yield from _issues(line, phrase.end(), repo)


def territory(body: str, root: Path | None) -> tuple[str, ...]:
    """The paths in the "Files Territory" section: a list, a table, a code block or one line."""
    found: list[str] = []
    forbidden_at: int | None = None
    for line in _territory_lines(body):
        indent = len(line) - len(line.lstrip())
        if forbidden_at is None or indent <= forbidden_at:
            forbidden_at = indent if _FORBIDDEN.match(line) else None
            found += _paths(line, root) if forbidden_at is None else ()
    return tuple(dict.fromkeys(found))


def _territory_lines(body: str) -> Iterator[str]:
    within = fenced = False
    for line in filter(str.strip, body.split("\n")):
        ends = _NEXT_SECTION.match(line) or (_FORBIDDEN.match(line) and not _BULLET.match(line))
        if _FENCE.match(line):
            fenced = not fenced
        elif not fenced and (opening := _TERRITORY.match(line)):
            within = True
            yield opening[1]
        elif not fenced and ends:
            within = False
        elif within:
            yield line


def _paths(line: str, root: Path | None) -> tuple[str, ...]:
    for opening in (_BULLET, _CHANGE):
        line = line[match.end() :] if (match := opening.match(line)) else line
    entries = paths.declared(re.split(r",\s", line.strip()), root)
    if all(re.fullmatch(r"[^\s`|]*[\w*/\])]", entry) and re.search(r"\w", entry) for entry in entries):
        return entries
    return paths.mentioned(line, root, prose=True)


def _prose(text: str) -> Iterator[str]:
    """The lines of `text`, without code blocks, comments and what is struck out."""
    fenced = False
    for line in re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL).splitlines():
        if _FENCE.match(line):
            fenced = not fenced
        elif not fenced:
            yield re.sub(r"~~[^~]*+~~", "", line.replace("\xa0", " "))


def _issues(line: str, at: int, repo: str) -> Iterator[str]:
    while match := _ISSUE_AT_START.match(line, at):
        home, number, at = match[1] or match[2], str(int(match[3])), match.end()
        yield f"{home}#{number}" if home and home.lower() != repo.lower() else number
