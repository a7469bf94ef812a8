"""Reading a change: its files, its diff, the details behind it, and comments on its lines."""

from collections.abc import Callable, Sequence
from functools import partial

from textual.app import ComposeResult
from textual.containers import Container

from dagmux.base.columns import counted
from dagmux.base.text import one_line
from dagmux.client import reviewing
from dagmux.errors import DagmuxError
from dagmux.run import requests
from dagmux.run.query.status import Status
from dagmux_tui.framework import task_actions
from dagmux_tui.framework.dialogs import Prompt
from dagmux_tui.framework.task_actions import TaskActionsPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action
from dagmux_tui.live.run import Comments, LiveRun
from dagmux_tui.text import wording
from dagmux_tui.text.pager import for_a_pager
from dagmux_tui.text.spans import Para, line, paragraphs, section
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.diff import DiffView
from dagmux_tui.widgets.diff_model import paths_in
from dagmux_tui.widgets.files import FileList
from dagmux_tui.widgets.text_views import RowList, TextView, rich_text

READING = (
    actions.NEXT_TAB.reworded("details", "Switch between the diff and the details"),
    Action("next_file", "]", "file", "Go to the next file", footer=True),
    Action("previous_file", "[", "previous file", "Go to the previous file"),
    Action("viewed", "x", "viewed", "Mark this file as viewed and go to the next, or unmark it", footer=True),
    Action(
        "fold", "z", "unfold", "Fold or unfold this file; lock and generated files start folded", footer=True
    ),
    Action("pager", "|", "pager", "Show the diff in your own git pager, such as delta", footer=True),
    Action("next_hunk", "}", "hunk", "Go to the next hunk"),
    Action("previous_hunk", "{", "previous hunk", "Go to the previous hunk"),
    Action("layout", "f", "full", "Give the whole width to the diff, or show the files again"),
    *(actions.NARROWER, actions.WIDER),
    *actions.SCROLLING,
    actions.LEFT,
    actions.RIGHT,
)
COMMENT = Action("comment", "c", "comment", "Comment on this line; an empty comment removes it", footer=True)
SINCE = Action("since_review", "v", "what's new", "Switch to the changes since your last review", footer=True)
OPENING = (
    task_actions.EDITOR.reworded("edit", "Open this file and line in $EDITOR"),
    task_actions.SHELL.reworded(),
)
_FILES_WIDTH, _ASIDE_WIDTH = 24, 40
"""The least columns of the list of files, alone and above the checks."""
_BESIDE_PATH = 18


class ChangesPage(TaskActionsPage):
    def __init__(self, live: LiveRun) -> None:
        super().__init__(live)
        self.files, self.diff = FileList(classes="panel"), DiffView(empty="Reading the diff…")
        self.diff.add_class("panel")
        self.details = TextView(classes="panel")
        self.aside = TextView(classes="panel")
        self.details.display = self.aside.display = False
        self.diff.viewed = live.viewed
        self.diff_name = "Diff"
        self.unreadable = ""
        """Why the diff could not be read, if it could not."""
        self._column = Container(self.files, self.aside, id="files", classes="column")
        self._divider = self.cockpit.dividers["files"]
        self._marked: object = {}
        self.other_diff = False
        """Whether the diff is the one that `since_review` switches to."""

    def changes(self) -> ComposeResult:
        with Container(classes="row"):
            yield from (self._column, self.diff, self.details)

    @property
    def comments(self) -> Comments:
        return self.live.comments.setdefault(self.subject, {}) if self.subject else {}

    def load(self, read: Callable[[], str]) -> None:
        repo = self.client.repo

        def work() -> tuple[str, set[str]] | Exception:
            try:
                text = read()
                return text, reviewing.generated_files(repo, paths_in(text))
            except (DagmuxError, OSError) as error:
                return error

        self.fetch(work, self._loaded, "diff")

    def diff_loaded(self) -> None:
        """Called whenever a diff has been read."""

    def load_task(self) -> None:
        """Load the subject's diff: by default what is under review, else the other view of it."""
        task = self.task_in_view()
        progress, other = self.run.progress[task], self.other_diff
        resolution = bool(progress.unresolved) and progress.state == "review"
        since = other and not resolution
        self.diff_name = (
            "Since your review" if since else "Resolution" if resolution and not other else "Diff"
        )
        self.load(partial(self.handle.task_diff, self.run, task, since_review=since, whole=other))

    def show_changes(self, details: Sequence[Para], aside: Sequence[Para] = ()) -> None:
        """`aside` is the section of the details that a large screen also shows beneath the files."""
        self.details.show(details)
        self.aside.display = bool(aside) and self.app.size.width >= 120 and self.app.size.height >= 32
        if aside:
            self.aside.border_title = rich_text(self, aside[0].text)
            self.aside.show(aside[1:])
        self._show_files()

    def feedback(self, text: str = "") -> str:
        """`text` and every comment, as one message."""
        notes = []
        for (path, number), (code, comment) in sorted(self.comments.items()):
            place = (
                f"{path}:{number}" if number > 0 else f"{path}, removed line {-number}" if number else path
            )
            quote = f"> {code.strip()}\n" if code.strip() else ""
            notes.append(f"{place}\n{quote}{comment}")
        return "\n\n".join(filter(None, [text, *notes]))

    async def ask_with_comments(
        self, title: str, draft: str, send: Callable[[str], object], *, optional: bool = False
    ) -> None:
        along = f"{counted(len(self.comments), 'comment')} will go with it" if self.comments else ""
        prompt = Prompt(
            title,
            lambda text: send(self.feedback(text)),
            draft=draft,
            hint=along or "The worker reads this.",
            optional=optional or bool(along),
        )
        await self.cockpit.open_dialog(prompt)

    def agreed(self, draft: str) -> None:
        if draft:
            self.comments.clear()

    def why_unavailable(self, action: str) -> str:
        if self.unreadable and isinstance(self.request_for(action), requests.Approve | requests.Land):
            return self.unreadable
        if action in ("viewed", "fold", "pager") and not self.diff.files:
            return "There is no diff on the screen."
        if action in ("next_file", "previous_file") and len(self.diff.files) < 2:
            return "There is no other file."
        if action == "comment":
            if not (self.diff.display and self.diff.location):
                return "There is no line under the cursor."
            # On a review, comments go with a rejection; elsewhere they go with a message.
            return self.why_unavailable("reject" if self.request_for("reject") else "message")
        if action == "since_review":
            progress = self.run.progress[self.task_in_view()]
            return "" if progress.reviewed or progress.unresolved else "You have not reviewed it before."
        return super().why_unavailable(action)

    def relabel(self, action: Action) -> Action:
        if action.name == "fold" and (location := self.diff.location):
            return action.reworded(
                footer=any(f.is_folded and f.path == location.path for f in self.diff.files)
            )
        if action.name == "since_review" and self.diff_name != "Diff":
            return action.reworded("whole diff")
        if action.name == "since_review" and self.other_diff:
            return action.reworded("resolution")
        return (
            action.reworded("diff")
            if action.name == "next_tab" and self.details.display
            else super().relabel(action)
        )

    def move(self, direction: Direction) -> None:
        (self.details if self.details.display else self.diff).move(direction)

    def on_diff_view_moved(self, moved: DiffView.Moved) -> None:
        self.files.select(moved.location.path)
        self.show_keys()

    async def on_diff_view_viewed(self, _: DiffView.Viewed) -> None:
        self._show_files()
        digests = self.live.viewed
        await self.attempt(partial(reviewing.save_viewed_files, self.client.repo, self.handle.name, digests))

    def on_row_list_clicked(self, clicked: RowList.Clicked) -> None:
        self.turn(details=False).jump_to(clicked.key)

    def turn(self, *, details: bool) -> DiffView:
        self.diff.display, self.details.display = not details, details
        return self.diff

    def action_next_tab(self) -> None:
        self.turn(details=self.diff.display)

    def action_layout(self) -> None:
        self.toggle_class("-full")

    def action_viewed(self) -> None:
        self.turn(details=False).toggle_viewed()

    def action_fold(self) -> None:
        self.turn(details=False).toggle_fold()
        self._show_files()

    def action_pager(self) -> None:
        text, repo = for_a_pager(self.diff.text, colour=not self.theme_styles.no_color), self.client.repo
        self.cockpit.terminal.page(reviewing.diff_pager(repo), text, repo.root)

    def action_narrower(self, steps: int = -1) -> None:
        self._divider.move(steps)
        self._show_files()

    def action_wider(self) -> None:
        self.action_narrower(1)

    def action_next_file(self) -> None:
        self.turn(details=False).next_file(1)

    def action_previous_file(self) -> None:
        self.turn(details=False).next_file(-1)

    def action_next_hunk(self) -> None:
        self.turn(details=False).next_hunk(1)

    def action_previous_hunk(self) -> None:
        self.turn(details=False).next_hunk(-1)

    def action_since_review(self) -> None:
        self.other_diff = not self.other_diff
        self.load_task()

    async def action_comment(self) -> None:
        location = self.diff.location
        assert location is not None
        place = (location.path, location.line)

        def keep(text: str) -> None:
            self.comments[place] = (location.text, text)
            if not text:
                del self.comments[place]
            self._show_files()

        title = f"Comment on {location.path}" + (f":{abs(location.line)}" if location.line else "")
        earlier = self.comments.get(place, ("", ""))[1]
        await self.cockpit.open_dialog(Prompt(title, keep, text=earlier, optional=True, verb="keep"))

    def action_editor(self) -> None:
        location, folder = self.diff.location, self.worktree()
        there = location and (folder / location.path).is_file()
        self.cockpit.terminal.edit(folder, *(location[:2] if location and there else (".", 0)))

    def _loaded(self, outcome: tuple[str, set[str]] | Exception) -> None:
        self.unreadable = one_line(str(outcome), 600) if isinstance(outcome, Exception) else ""
        self.diff.empty = self.unreadable or "Nothing has changed."
        if isinstance(outcome, Exception):
            self.diff.show("")
        else:
            self.diff.show(*outcome)
            self.diff_loaded()
        self.diff.refresh()
        self.redraw()

    def _size_files(self) -> None:
        """The list of files takes the columns and the rows that it needs, and leaves the rest."""
        (columns, rows), files = self.app.size, self.diff.files
        longest = max((len(file.path) for file in files), default=0)
        needed = max(longest + _BESIDE_PATH, _ASIDE_WIDTH if self.aside.display else _FILES_WIDTH)
        self._column.styles.width = self._divider.place(
            min(needed, max(_FILES_WIDTH, columns * 3 // 10)), columns
        )
        self.files.styles.height = min(len(files) + 2, rows * 2 // 3) if self.aside.display else "1fr"

    def _show_files(self) -> None:
        comments = self.comments
        changes = self.run.progress[self.subject].changes if self.subject else ()
        outside = {change.path for change in changes if change.outside}
        self.files.show_files(self.diff.files, outside, {path for path, _ in comments}, self.live.viewed)
        self._size_files()
        if comments != self._marked:
            self._marked = dict(comments)
            self.diff.set_comments({place: comment for place, (_, comment) in comments.items()})
        self.diff.border_title = rich_text(
            self, line((f"[{self.diff_name}]", "bold accent"), ("  Details", "muted"))
        )
        self.details.border_title = rich_text(
            self, line((f"{self.diff_name}  ", "muted"), ("[Details]", "bold accent"))
        )
        self.diff.border_subtitle = counted(len(comments), "comment") if comments else None


def details_of(status: Status, task: str) -> list[Para]:
    """All that is known of a task's work, beyond its diff."""
    run = status.run
    progress = run.progress[task]
    return [
        *section("To look at", wording.warnings(progress.flags)),
        *section("Summary", paragraphs(progress.summary)),
        *wording.checks(progress.checks),
        *section("Notes", wording.bullets(progress.notes)),
        *section("Feedback so far", wording.bullets(progress.feedback)),
        *section("The task", wording.outline(run, run.tasks[task])),
    ]
