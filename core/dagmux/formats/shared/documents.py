"""The documents that a plan refers to, as a part of its tasks' prompts."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from dagmux.base.files import read_text
from dagmux.errors import Invalid
from dagmux.formats.shared.paths import inside
from dagmux.formats.shared.prompts import DOCUMENTS, prompt, section

MOST_PER_TASK = 24_000
MOST_PER_PLAN = 8_000_000
"""The characters of background that one prompt, and all prompts of a plan together, may quote."""
_MOST_DOCUMENTS = 30

_WORD = re.compile(r"[\w./@-]++")
_SPECIFICATION = re.compile(r"spec|design|prd|proposal|requirements", re.IGNORECASE)


class Documents:
    """Quotes a plan's specifications, since a worktree lacks those that are not committed.

    Only Markdown files inside the repository are read or, without a repository, those beside the plan.
    """

    def __init__(self, plan: Path, root: Path | None, tasks: int, companions: Iterable[Path] = ()) -> None:
        """`companions` are the documents that belong to each of the plan's `tasks`."""
        self._plan = plan
        self._home = root.resolve() if root and inside(plan, root) else plan.parent
        self._companions = [path for path in companions if self._is_document(path)]
        self._texts: dict[Path, str] = {}
        self.room = min(MOST_PER_TASK, MOST_PER_PLAN // max(1, tasks))

    def named_in(self, text: str, files: Iterable[str] = ()) -> str:
        """The prompt's section on the companions and on what `text` refers to, but for the task's `files`."""
        own = {self._home / file for file in files}
        named = [path for path in self._references(text) if path not in own]
        room, quoted, listed = self.room, [], []
        for path in list(dict.fromkeys([*self._companions, *named]))[:_MOST_DOCUMENTS]:
            name = inside(path, self._home) or path.name
            content = self._text(path) if path in self._companions or _SPECIFICATION.search(name) else ""
            if 0 < len(content) <= room:
                room -= len(content)
                quoted.append(f'<document path="{name}">\n{content}\n</document>')
            else:
                listed.append(f"- `{name}`")
        if listed:
            quoted.append(f"Read these as needed. One that your worktree lacks is under `{self._home}`.")
        return section(DOCUMENTS, prompt(*quoted, "\n".join(listed)))

    def _references(self, text: str) -> Iterator[Path]:
        words = (word.rstrip(".").removeprefix("@") for word in _WORD.findall(text))
        for name in dict.fromkeys(word for word in words if word.endswith(".md") and len(word) < 250):
            for folder in (self._plan.parent, self._home):
                path = Path(os.path.normpath(folder / name))
                if path != self._plan and self._is_document(path):
                    yield path
                    break

    def _is_document(self, path: Path) -> bool:
        is_markdown = os.path.realpath(path).endswith(".md")
        return is_markdown and os.path.isfile(path) and inside(path, self._home) is not None

    def _text(self, path: Path) -> str:
        if path not in self._texts:
            try:
                self._texts[path] = read_text(path).strip()
            except Invalid:
                self._texts[path] = ""  # The document is then named instead of quoted.
        return self._texts[path]


def shortened(text: str, limit: int) -> str:
    """`text` within `limit` characters. Its middle goes, as a plan opens with aims and ends with criteria."""
    if len(text) <= limit:
        return text
    return (
        f"{text[: limit * 2 // 3]}\n\n[… the plan's file has more here …]\n\n{text[len(text) - limit // 3 :]}"
    )
