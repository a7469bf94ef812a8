from rich.style import Style
from textual.geometry import Region, Size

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


async def test_rows_made_before_the_first_paint_get_their_background(alone):
    async with alone(ruler := Ruler(), (20, 3)) as pilot:
        await pilot.pause()
        ruler.base, ruler.word = Style(), "new"
        ruler.redraw()
        assert all(segment.style.bgcolor for strip in ruler.render_lines(ruler.region) for segment in strip)


async def test_the_scroll_bar_moves_by_whole_cells_and_reaches_the_end(alone):
    async with alone(ruler := Ruler(), (20, 10)) as pilot:
        ruler.virtual_size = Size(0, 1005)
        await pilot.pause()
        positions = []
        for y in (1, 99, 100, 995):
            ruler.scroll_to(y=y, animate=False)
            await pilot.pause()
            positions.append(ruler.vertical_scrollbar.position)
        assert positions == [0, 0, 100, 995]


async def test_a_row_that_only_moves_is_not_finished_again_until_its_frame_changes(alone):
    async with alone(ruler := Ruler(), (20, 5)) as pilot:
        ruler.styles.border = ("round", "red")
        ruler.virtual_size = Size(0, 9)
        await pilot.pause()
        before = ruler.render_lines(Region(0, 0, 20, 5))
        ruler.slide("down")
        await pilot.pause()
        assert "old" in before[2].text
        assert ruler.render_lines(Region(0, 0, 20, 5))[1] is before[2]
        ruler.styles.border = ("heavy", "red")
        await pilot.pause()
        assert screen_text(pilot.app).splitlines()[1].startswith("┃old")


async def test_a_layout_paints_the_scroll_bar_only_where_its_sizes_change(alone, monkeypatch):
    async with alone(ruler := Ruler(), (20, 5)) as pilot:
        ruler.styles.border = ("round", "red")
        ruler.virtual_size = Size(0, 9)
        await pilot.pause()
        painted = []
        monkeypatch.setattr(ruler.vertical_scrollbar, "refresh", lambda *_, **__: painted.append(1))
        pilot.app.screen.refresh(layout=True)
        await pilot.pause()
        assert not painted
        ruler.virtual_size = Size(0, 30)
        await pilot.pause()
        assert ruler.vertical_scrollbar.window_virtual_size == 30
