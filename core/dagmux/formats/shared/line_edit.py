"""Changing single lines of a text, while its line endings and all other characters stay."""

import re


class Lines(list[str]):
    """The lines of a text, without their endings. `text()` puts them together again."""

    def __init__(self, text: str) -> None:
        parts = re.split(r"(\r\n|\r|\n)", text)
        super().__init__(parts[::2])
        self._endings = [*parts[1::2], ""]

    def add_below(self, number: int, line: str) -> None:
        self[number] += f"{self._endings[0]}{line}"

    def text(self) -> str:
        return "".join(line + ending for line, ending in zip(self, self._endings, strict=True))


def with_value(line: str, key: str, value: str) -> str:
    """A line such as `status: 'To Do'  # remark` with another value for `key`, in the same quotes."""
    old = rf"""(?<![\w-])({re.escape(key)}["']?\s*:)(\s*)(["']?)[^"'#,}}]*?(["']?\s*(?:[#,}}]|$))"""
    return re.sub(old, lambda m: f"{m[1]}{m[2] or ' '}{m[3]}{value}{m[4]}", line, count=1)
