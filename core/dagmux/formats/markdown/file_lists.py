"""The files that a task lists under a label such as `**Files:**` or `### Files to modify`."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dagmux.formats.shared import paths

_VERBS = r"create|modify|edit|change|update|delete|remove|add|touch|rewrite|rename|move"
_LABEL = re.compile(
    r"(?P<indent> *+)(?P<heading>#++ )?[^\w`]*+(?:(?:new|modified|changed|affected|key|target|critical) )?"
    r"(?:file\(s\)|files?|fichiers?|archivos?|arquivos?|dateien|файлы|(?:涉及|修改)?文件|ファイル)"
    rf"(?: list| territory| affected| involved| to [a-z /]{{1,30}}| (?:{_VERBS}|modifi)\w*)?"
    r"(?: ?\([^()]{0,40}\))?(?:[*_ ]*+[:：][*_]*+(?P<rest>.*)|[*_ ]*+$)",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    rf"\s*+(?:[-*+] ++)?[*_]*+(?:{_VERBS}|new|test)(?: file)?[*_]*+:[*_]*+ *+(?=`)", re.IGNORECASE
)
_ENTRY = re.compile(r"( *+)(?:[-*+]\s++(?:\[.\]\s++)?|\d++[.)]\s++|\|)")
_UNCHANGED = re.compile(
    r"\W*+(?:ref(?:erence)?s?|read|see|check|verify|review|inspect|source|context|keep|unchanged|none|no"
    r"|do not|don't|never)\b(?![./\w-])",
    re.IGNORECASE,
)
_REMARK = re.compile(r"\s\(|\s[-–—]+\s|(?<=`):\s")
_LINE_NUMBERS = re.compile(r"(?<=\w):~?\d[\d,:+ –-]*+(?=`|$|\s)")


def listed_files(lines: Iterable[str], root: Path | None) -> tuple[str, ...]:
    """The paths in the file lists among `lines`, without those that are only there to be read."""
    found = [path for entry in _entries(lines) for path in _paths(entry, root)]
    return tuple(dict.fromkeys(found))


def _entries(lines: Iterable[str]) -> Iterator[str]:
    depth: int | None = None
    """The least indentation of an entry in the list that is being read."""
    for line in filter(str.strip, lines):
        entry = _ENTRY.match(line)
        if label := _LABEL.match(line):
            depth = len(label["indent"]) + 1 if entry else 0
            yield label["rest"] or ""
        elif (
            depth is not None and entry and len(entry[1]) >= depth and not re.search(r"\bStep \d|\[ \]", line)
        ):
            cells = line.split("|")[1:3] if entry[0].endswith("|") else [line[entry.end() :]]
            yield next((cell for cell in cells if "`" in cell or "/" in cell), cells[0])
        else:
            depth = None
            if change := _CHANGE.match(line):
                yield line[change.end() :]


def _paths(entry: str, root: Path | None) -> tuple[str, ...]:
    """The paths with which an entry opens. Its remarks name functions, and files that it does not change."""
    if _UNCHANGED.match(entry):
        return ()
    entry = _LINE_NUMBERS.sub("", entry[:2000].strip())
    entry = re.sub(r"(?<=\s)\((?:[^()]|\([^()]*\))*+\)", "", entry)
    head = _REMARK.split(entry, maxsplit=1)[0]
    return paths.mentioned(head, root, prose=True) or _bare_name(head) or paths.mentioned(entry, root)[:1]


def _bare_name(entry: str) -> tuple[str, ...]:
    """An entry that is one file's name, which prose alone would not show to be a path."""
    name = re.fullmatch(r"(?:[\w* ]+:\**\s)?\s*`?([\w-]+(?:\.[\w-]+)*\.[a-z]{1,8})`?\s*", entry)
    return (name[1],) if name else ()
