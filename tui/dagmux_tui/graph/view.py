"""The plan's panel: a drawing and a list, with the cursor, the filter and the folds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace
from rich.cells import cell_len
from textual.app import ComposeResult
from textual.geometry import Size
from textual.message import Message

from dagmux.plan.model import FINISHED_STATES, Task
from dagmux.run.query.status import Status
from dagmux.run.state import Progress
from dagmux_tui.graph.drawing import Drawing
from dagmux_tui.graph.folds import Folded, Folds
from dagmux_tui.graph.listing import LONGEST_TITLE, Listing
from dagmux_tui.graph.pictures import Depiction, depict, drawing_width
from dagmux_tui.graph.scene import Scene
from dagmux_tui.widgets.canvas import Direction, stepped
from dagmux_tui.widgets.repaint import Titled

_BESIDE_NAMES = 34
"""The cells of a row in the list for its mark and for what it waits for."""


class GraphView(Titled):
    """It takes no keys: its screen calls `move` and the toggles."""

    DEFAULT_CSS = """
    GraphView { height: 1fr; }
    GraphView > Listing { height: 1fr; }
    GraphView > Drawing.-ruled { border-bottom: solid $border-blurred; }
    """

    class Clicked(Message):
        """A node was clicked."""

    @dataclass
    class Opened(Message):
        """A task was double-clicked."""

        task: str

    def __init__(self, moved: Callable[[], object] = lambda: None, *, classes: str | None = None) -> None:
        """`moved` is called as the cursor moves. What a message led to would be painted a frame later."""
        super().__init__(classes=classes)
        self._moved = moved
        self.selected: str | None = None
        """The task under the cursor. On a fold, it is one of the fold's tasks."""
        self._drawing, self._listing = Drawing(self._pick), Listing(self._pick)
        self._chosen_folds: dict[str, bool] = {}
        self._folds = Folds({}, self._chosen_folds)
        self._scene = Scene({}, Folded({}, {}), None)
        self._finished: set[str] = set()
        self._listed: Sequence[str] = ()
        self._words: list[str] = []
        self._list_only = False
        self._came_from = ""
        self._has_cursor = True
        self._measured: tuple[object, object, int] = (None, None, 0)

    def compose(self) -> ComposeResult:
        yield self._drawing
        yield self._listing

    @property
    def has_cursor(self) -> bool:
        return self._has_cursor

    @has_cursor.setter
    def has_cursor(self, has_cursor: bool) -> None:
        if has_cursor != self._has_cursor:
            self._has_cursor = self._scene.has_cursor = has_cursor
            self._arrange()

    def wanted_size(self, most: Size) -> Size:
        """The columns that the list or the drawing needs, and the rows of the list."""
        scene = self._scene
        if (scene.tasks, most) != self._measured[:2]:
            ids = max(map(cell_len, scene.tasks), default=0)
            titles = max((cell_len(scene.title(id)) for id in scene.folded.shape.order), default=0)
            listed = min(titles, LONGEST_TITLE) + ids + _BESIDE_NAMES
            self._measured = (scene.tasks, most, max(listed, drawing_width(scene, most)))
        return Size(self._measured[2], len(scene.folded.shape.order))

    def on_resize(self) -> None:
        self._arrange()

    def show(self, status: Status) -> None:
        if self._scene.advance(status):
            self._arrange()
            return
        self._finished = {
            id for id, progress in status.run.progress.items() if progress.state in FINISHED_STATES
        }
        self._stage(status.run.tasks, status, None)

    def show_tasks(
        self, tasks: Mapping[str, Task], highlight: str | None = None, status: Status | None = None
    ) -> None:
        """Show a graph that is only proposed, with the cursor on its new task, and others as in `status`."""
        self._finished, self.selected = set(), highlight or self.selected
        if status:
            progress = {id: status.run.progress.get(id, Progress()) for id in tasks}
            # Under a name of its own, so that the run's scheduler is not built again for each look.
            setup = replace(status.run.setup, name=f"{status.run.name} (proposed)")
            run = replace(status.run, setup=setup, tasks=dict(tasks), progress=progress)
            status = Status(run, status.locks, status.now)
        self._stage(tasks, status, highlight)

    def select(self, id: str) -> None:
        if id != self.selected and id in self._scene.tasks:
            self._came_from = self._scene.selected
            self._choose(id)
            self._arrange()

    def move(self, direction: Direction) -> None:
        """Up and down visit every node; left and right follow an edge."""
        node, nodes = self._scene.selected, self._listed
        if node not in nodes:
            return
        if direction in ("left", "right"):
            node = self._neighbour(node, direction)
        else:
            page = max(1, (self._listing if self._listing.display else self).size.height - 1)
            node = nodes[stepped(nodes.index(node), direction, len(nodes), page)]
        if node != self._scene.selected:
            self.select(self._scene.lead(node))

    def set_filter(self, text: str) -> None:
        """List only the tasks whose id, title, group or state holds every word of `text`."""
        self._words = text.casefold().split()
        self._restage()

    def toggle_list(self) -> None:
        self._list_only = not self._list_only
        self._arrange()

    def toggle_fold(self) -> bool:
        """Open the fold under the cursor, or fold its group or else the finished part, if there is any."""
        if not self.selected or self._words or not self._folds.toggle(self.selected, self._finished):
            return False
        self._restage()
        return True

    def _restage(self) -> None:
        self._stage(self._scene.tasks, self._scene.status, self._scene.highlight)

    def _stage(self, tasks: Mapping[str, Task], status: Status | None, highlight: str | None) -> None:
        if tasks is not self._folds.tasks and tasks != self._folds.tasks:
            self._folds = Folds(tasks, self._chosen_folds)
        folded = self._folds.whole if self._words else self._folds.apply(self._finished, highlight)
        self._scene = scene = Scene(tasks, folded, status, highlight)
        scene.has_cursor = self._has_cursor
        self._listed = scene.in_time_order
        if self._words:
            self._listed = [id for id in self._listed if scene.matches(id, self._words)]
        if self.selected not in tasks or (self._words and self._listed and self.selected not in self._listed):
            self._choose(min(map(scene.lead, self._listed), key=scene.urgency, default=None))
        else:
            scene.select(self.selected)
        self._arrange()

    def _choose(self, task: str | None) -> None:
        self.selected = task
        self._scene.select(task)
        self._moved()

    def _pick(self, node: str, clicks: int) -> None:
        self.post_message(self.Clicked())
        if node != self._scene.selected:
            self.select(self._scene.lead(node))
        if clicks == 2 and node in self._scene.folded.members:
            self.toggle_fold()
        elif clicks == 2:
            self.post_message(self.Opened(node))

    def _neighbour(self, node: str, direction: Direction) -> str:
        """The parent or child that the cursor came from, else the nearest in the list."""
        shape = self._scene.folded.shape
        others = shape.parents[node] if direction == "left" else shape.children[node]
        if self._words:
            others = [other for other in others if other in self._listed]
        if self._came_from in others:
            return self._came_from
        place = {other: index for index, other in enumerate(self._listed)}
        return min(others, key=lambda other: abs(place[other] - place[node]), default=node)

    def _arrange(self) -> None:
        """Share the room between the drawing and the list, and show the scene in both."""
        scene, room = self._scene, self.size
        if not room.height:
            return
        if self._words:
            shown = Depiction(self._listed)
        else:
            shown = Depiction(scene.in_time_order) if self._list_only else depict(scene, room)
        self._listed, has_list = shown.listed, shown.rows < room.height
        self._drawing.display, self._listing.display = shown.picture is not None, has_list
        if shown.picture:
            self._drawing.set_class(has_list, "-ruled")
            self._drawing.styles.height = shown.rows + 1 if has_list else shown.rows
            self._drawing.show(scene, *shown.picture)
        if has_list:
            self._listing.show(scene, shown.listed, "No task matches." if self._words else "", shown.rails)
