"""A field to type in."""

from textual import events
from textual.widgets import TextArea

from dagmux.base.text import plain


class Field(TextArea):
    """It grows with its text, and keeps every line of a paste, which a one-line input would drop."""

    def __init__(self, text: str = "", *, hint: str = "", id: str | None = None) -> None:
        super().__init__(plain(text), placeholder=hint, id=id, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.move_cursor(self.document.end)

    def on_paste(self, event: events.Paste) -> None:
        event.prevent_default().stop()
        self.type(plain(event.text.replace("\r\n", "\n").replace("\r", "\n")))

    def type(self, text: str) -> None:
        self.replace(text, *self.selection, maintain_selection_offset=False)
