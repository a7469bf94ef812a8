"""The bar at the top of a page, in which a guide says what to do next."""

from dagmux_tui.text.spans import Para, line
from dagmux_tui.tips import Tip
from dagmux_tui.widgets.text_views import TextView


class GuideBar(TextView):
    def say(self, tip: Tip) -> None:
        text = line((f"{tip.title}: ", "bold accent"), f"{tip.fact} ", (tip.keys, "bold attention"))
        self.show([Para(text)])
