"""Two ways to keep Textual from painting what has not changed, or what nobody can see."""

from collections.abc import Mapping, Sequence
from typing import Self, cast

from rich.text import Text
from textual.geometry import Region
from textual.widget import Widget


def in_view(widget: Widget) -> bool:
    """Whether the widget's screen is on top, or under none but see-through ones.

    Textual's `is_current` also holds for the screen beneath an opaque one, and any change there then
    repaints the whole terminal.
    """
    if widget.is_attached:
        for screen in reversed(widget.app.screen_stack):
            if screen is widget.screen or screen.styles.background.a == 1:
                return screen is widget.screen
    return False


class _Title:
    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._plain = name, vars(Widget)[name]

    def __get__(self, widget: Widget, owner: type | None = None) -> str | None:
        return cast("str | None", self._plain.__get__(widget))

    def __set__(self, widget: "Titled", title: Text | str | None) -> None:
        # Two texts are equal whatever their own styles.
        wanted = (title, getattr(title, "style", ""))
        if widget.titles.get(self._name) != wanted:
            widget.titles = {**widget.titles, self._name: wanted}
            width, height = widget.outer_size
            edge = Region(0, 0 if self._name == "border_title" else height - 1, width, 1)
            widget.retitled = [edge - widget.content_offset] if height else []
            self._plain.__set__(widget, title)
            widget.retitled = []


class Titled(Widget):
    """A widget that repaints one row when its border's title changes, and none when it is only set again."""

    titles: Mapping[str, object] = {}
    retitled: Sequence[Region] = ()
    border_title = _Title()
    border_subtitle = _Title()

    def refresh(
        self, *regions: Region, repaint: bool = True, layout: bool = False, recompose: bool = False
    ) -> Self:
        return super().refresh(
            *(regions or self.retitled), repaint=repaint, layout=layout, recompose=recompose
        )
