"""Choosing a theme. The whole app previews the one under the cursor."""

from collections.abc import Callable
from functools import partial

from textual import events
from textual.app import ComposeResult
from textual.geometry import Size
from textual.strip import Strip

from dagmux.config.load import user_config_path
from dagmux.errors import DagmuxError
from dagmux_tui.framework.dialogs import CANCEL, Dialog
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import ActionSet
from dagmux_tui.text.clipping import clip, fit
from dagmux_tui.text.marks import STATES
from dagmux_tui.theme.files import read_theme, theme_files
from dagmux_tui.theme.save import save_theme
from dagmux_tui.theme.styles import ThemeStyles
from dagmux_tui.widgets.canvas import Canvas, Direction, stepped, strip_of

_PREVIEW_SECONDS = 0.05
_SAMPLE = [STATES[state] for state in ("pending", "running", "review", "merged", "failed")]


class ThemeList(Canvas):
    DEFAULT_CSS = "ThemeList { height: auto; max-height: 70vh; }"

    def __init__(self, current: str, pick: Callable[[int], None]) -> None:
        super().__init__()
        self._pick = pick
        self.themes: list[tuple[str, ThemeStyles | DagmuxError]] = []
        for name, path in theme_files().items():
            try:
                self.themes.append((name, ThemeStyles(read_theme(path))))
            except DagmuxError as error:
                self.themes.append((name, error))
        self.at = next((index for index, (name, _) in enumerate(self.themes) if name == current), 0)
        self.virtual_size = Size(0, len(self.themes))

    def on_resize(self) -> None:
        self.reveal(self.at)

    def on_click(self, event: events.Click) -> None:
        if offset := event.get_content_offset(self):
            self._pick(min(offset.y + self.scroll_offset.y, len(self.themes) - 1))

    def row(self, index: int, width: int) -> Strip:
        if index >= len(self.themes):
            return self.blank(width)
        (name, theme), style = self.themes[index], self.theme_styles.style
        parts = [(f" {fit(name, 15)} ", style(bold=index == self.at))]
        if isinstance(theme, ThemeStyles):
            parts += [(f" {glyph}", theme.style(meaning, on="background")) for glyph, meaning in _SAMPLE]
            parts += [(" ", theme.style(on="background"))]
            parts += [(f"  {clip(theme.file.description, width - 31)}", style("muted"))]
        else:
            parts += [("cannot be read", style("failed"))]
        return strip_of(parts, width, style(on="selection") if index == self.at else self.base)


class ThemesPage(Dialog):
    ACTIONS = ActionSet(
        "Themes",
        (
            actions.CHOOSE.reworded("keep", "Keep this theme, and save the choice"),
            actions.DOWN.reworded("next", "Try the next theme"),
            actions.UP.reworded("previous", "Try the previous theme"),
            CANCEL,
        ),
        common=False,
    )

    def __init__(self) -> None:
        super().__init__(classes="dialog -low")
        self._before = self.cockpit.theme_manager.name
        self._list = ThemeList(self._before, self._try)

    def body(self) -> ComposeResult:
        with self.box("") as box:
            box.border_title = "Theme"  # Unstyled, so that it follows the theme.
            yield self._list

    def on_mount(self) -> None:
        # The user's folder of themes may have been made since the app started.
        self.cockpit.theme_manager.watch()

    def move(self, direction: Direction) -> None:
        self._try(stepped(self._list.at, direction, len(self._list.themes), 1))

    def action_choose(self) -> None:
        name, theme = self._list.themes[self._list.at]
        if isinstance(theme, DagmuxError):
            raise theme
        self.cockpit.theme_manager.use(name)
        self.cockpit.close(self)
        save_theme(user_config_path(), name)
        self.cockpit.toast(f"The theme is now {name}.")

    def action_cancel(self) -> None:
        self.cockpit.theme_manager.use(self._before)
        super().action_cancel()

    def _try(self, index: int) -> None:
        self._list.at = index
        self._list.reveal(index)
        self._list.refresh()
        # Restyling everything takes a moment, so a run of keys gets only its last theme.
        self.set_timer(_PREVIEW_SECONDS, partial(self._preview, index))

    def _preview(self, index: int) -> None:
        if self.ready and index == self._list.at:
            self.cockpit.theme_manager.use(self._list.themes[index][0])
            self.cockpit.redraw()
