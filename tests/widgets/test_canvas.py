from textual.geometry import Region

from dagmux_tui.widgets.canvas import Canvas, strip_of
from tests.support.snapshots import screen_text


class Ruler(Canvas):
    word = "old"

    def row(self, index, width):
        return strip_of([(f"{self.word if index == 1 else 'same'} {width}", None)], width, self.base)


async def test_only_the_rows_that_differ_are_painted(alone):
    async with alone(ruler := Ruler(), (20, 3)) as pilot:
        await pilot.pause()
        assert ruler.redraw() == 0
        ruler.word = "new"
        assert ruler.redraw() == 1
        assert screen_text(pilot.app) == "same 20\nnew 20\nsame 20\n"


async def test_rows_made_before_a_resize_are_not_painted_after_it(alone, monkeypatch):
    async with alone(ruler := Ruler(), (20, 3)) as pilot:
        await pilot.pause()
        ruler.word = "new"
        ruler.redraw()
        monkeypatch.setattr(Ruler, "room", Region(0, 0, 10, 3))
        assert "new 10" in screen_text(pilot.app)
