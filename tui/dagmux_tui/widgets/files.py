"""The list of a diff's files."""

from collections import Counter
from collections.abc import Collection, Sequence

from dagmux.base.columns import counted
from dagmux_tui.text import wording
from dagmux_tui.text.clipping import clip, clip_name
from dagmux_tui.text.spans import joined, line, width
from dagmux_tui.widgets.diff_model import DiffFile
from dagmux_tui.widgets.text_views import Row, RowList, rich_text

_STATUS_MEANINGS = {"A": "added", "D": "failed"}

_Listed = tuple[Sequence[DiffFile], Collection[str], Collection[str], Collection[str]]


class FileList(RowList):
    """Deleted files stand out, as do those outside the task's own files and those with a comment."""

    _listed: _Listed = ((), (), (), ())

    def show_files(
        self,
        files: Sequence[DiffFile],
        outside: Collection[str],
        commented: Collection[str],
        viewed: Collection[str],
    ) -> None:
        total = wording.size(sum(file.added for file in files), sum(file.removed for file in files))
        self.border_title = rich_text(
            self, joined([line((counted(len(files), "file"), "bold muted")), total])
        )
        seen = {file.path for file in files if file.digest in viewed}
        self.border_subtitle = f"✓ {len(seen)} of {len(files)} viewed" if files else None
        if (files, outside, commented, seen) != self._listed:
            self._listed = (files, outside, commented, seen)
            self.on_resize()

    def on_resize(self) -> None:
        files, outside, commented, seen = self._listed
        cells = self.size.width - 1 if len(files) > self.size.height else self.size.width
        names = Counter(file.path.rpartition("/")[2] for file in files)
        twins = {name for name, count in names.items() if count > 1}
        self.show(
            [
                _row(file, file.path in outside, file.path in commented, file.path in seen, twins, cells)
                for file in files
            ]
        )


def _row(
    file: DiffFile, outside: bool, commented: bool, viewed: bool, twins: Collection[str], cells: int
) -> Row:
    marks = line(("✎ " if commented else "", "attention"), ("! " if outside else "", "bold attention"))
    right = (*marks, *wording.size(file.added, file.removed))
    usual = "muted" if viewed or file.is_folded else "text"
    tone = "failed" if file.status == "D" else "attention" if outside else usual
    tick = ("✓", "merged") if viewed else ("▸" if file.is_folded else " ", "muted")
    status = (f"{file.status} ", _STATUS_MEANINGS.get(file.status, "muted"))
    name = shortened(file.path, cells - 4 - width(right), twins)
    return Row(line(tick, status, (name, tone)), right, file.path)


def shortened(path: str, cells: int, twins: Collection[str]) -> str:
    """A path without as many of its first folders as it takes to fit.

    A file whose name is among `twins` keeps what it can of its folder, which alone tells it from the others.
    """
    *folders, name = parts = path.split("/")
    kept = 2 if folders and name in twins else 1
    forms = [path, *(f"…/{'/'.join(parts[at:])}" for at in range(1, len(parts) - kept + 1))]
    if fitting := next((form for form in forms if width(line(form)) <= cells), None):
        return fitting
    spare = cells - width(line(name)) - 1
    return f"{clip(folders[-1], spare)}/{name}" if kept == 2 and spare > 2 else clip_name(name, cells)
