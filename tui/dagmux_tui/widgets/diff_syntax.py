"""Syntax colours for the rows of a diff, worked out one small block at a time."""

from bisect import bisect_right
from functools import lru_cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from dagmux_tui.widgets.diff_model import CODE, Diff

if TYPE_CHECKING:
    from pygments.lexer import Lexer

BLOCK = 200
"""Rows that are lexed together. A string that spans two blocks may be coloured as code in the second."""
LONGEST = 400
"""A longer line, as in minified code, is left plain: some lexers take quadratic time."""
MOST_SHOWN = 4000
"""Characters of one line that can be scrolled to."""

Tokens = list[tuple[str, str]]
"""Pieces of a line, each with the meaning of its colour."""

_MEANINGS = (
    ("Comment", "muted"),
    ("Keyword.Constant", "number"),
    ("Keyword", "keyword"),
    ("Operator.Word", "keyword"),
    ("Literal.String", "string"),
    ("Literal.Number", "number"),
    ("Generic.Heading", "name"),
    ("Generic.Subheading", "name"),
    *((f"Name.{kind}", "name") for kind in ("Function", "Class", "Builtin", "Decorator", "Tag", "Attribute")),
)
_UNSEEN = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A), 0x2028, 0x2029]
_SPELLED = {code: f"<{code:02X}>" for code in _UNSEEN if code != ord("\t")}


def visible(text: str) -> str:
    """A line of code with its control characters spelled out: a reviewer must see all that is there."""
    shown = text[:MOST_SHOWN].removesuffix("\r").translate(_SPELLED).expandtabs(4)
    return f"{shown}…" if len(text) > MOST_SHOWN else shown


class Syntax:
    def __init__(self, diff: Diff) -> None:
        self._diff = diff
        self._tokens: dict[int, Tokens] = {}

    def tokens(self, row: int) -> Tokens:
        if row not in self._tokens:
            self._lex_around(row)
        return self._tokens[row]

    def _lex_around(self, row: int) -> None:
        rows, hunks = self._diff.rows, self._diff.hunks
        after = bisect_right(hunks, row)
        start = row - (row - hunks[after - 1]) % BLOCK
        end = min(start + BLOCK, hunks[after] if after < len(hunks) else len(rows))
        lines = {index: visible(rows[index][1]) for index in range(start, end) if rows[index][0] in CODE}
        self._tokens |= {index: [(line, "text")] for index, line in lines.items()}
        lexer = _lexer(PurePosixPath(self._diff.file_at(row).path).name)
        # The old and the new text are each whole code, which the two mixed are not.
        for sign in "-+":
            side = [i for i, line in lines.items() if rows[i][0] in (sign, " ") and len(line) <= LONGEST]
            if lexer and any(rows[index][0] == sign for index in side):
                self._tokens.update(zip(side, _lexed(lexer, [lines[index] for index in side]), strict=False))


def _lexed(lexer: "Lexer", lines: list[str]) -> list[Tokens]:
    lexed: list[Tokens] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed("\n".join(lines) + "\n"):
        meaning = _meaning(kind)
        for number, piece in enumerate(text.split("\n")):
            if number:
                lexed.append([])
            if lexed[-1] and (lexed[-1][-1][1] == meaning or piece.isspace()):
                lexed[-1][-1] = (lexed[-1][-1][0] + piece, lexed[-1][-1][1])
            else:
                lexed[-1].append((piece, meaning))
    # What is reviewed must be what is there, whatever a lexer makes of it.
    return [
        tokens if "".join(text for text, _ in tokens) == line else [(line, "text")]
        for line, tokens in zip(lines, lexed, strict=False)
    ]


@lru_cache(256)
def _meaning(kind: object) -> str:
    name = str(kind).removeprefix("Token.")
    return next((meaning for start, meaning in _MEANINGS if name.startswith(start)), "text")


@lru_cache(256)
def _lexer(name: str) -> "Lexer | None":
    from fnmatch import fnmatchcase

    from pygments.lexers import get_all_lexers, get_lexer_by_name

    # Pygments' own look-up by file name compiles a thousand patterns and scans for plug-ins: a felt pause.
    pattern = f"*{PurePosixPath(name).suffix}"
    for _, aliases, patterns, _ in get_all_lexers(plugins=False):
        if aliases and aliases[0] == _USUAL.get(pattern, aliases[0]):
            for known in patterns:
                if known in (name, pattern) or (known.startswith(name[:4]) and fnmatchcase(name, known)):
                    return get_lexer_by_name(aliases[0])
    return None


_USUAL = {"*.h": "c", "*.sql": "sql", "*.html": "html", "*.xml": "xml", "*.pl": "perl", "*.m": "objective-c"}
"""The language meant by an ending that several claim."""
