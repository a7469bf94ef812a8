"""One module or folder for each page. `framework.registry` names them, and none imports another."""

from importlib import import_module

from dagmux_tui.framework.page import Page
from dagmux_tui.framework.registry import PageName
from dagmux_tui.keys.actions import EVERYWHERE, ActionSet


def page_class(name: PageName) -> type[Page]:
    module, _, class_name = name.value.partition(":")
    found: type[Page] = getattr(import_module(f"{__name__}.{module}"), class_name)
    return found


def action_sets() -> list[ActionSet]:
    """The actions of every page and dialog. This imports them all, which costs start-up time."""
    from dagmux_tui.framework.dialogs import Confirm, Picker, Prompt

    pages: list[type[Page]] = [*map(page_class, PageName), Prompt, Confirm, Picker]
    return list(dict.fromkeys([EVERYWHERE, *(page.ACTIONS for page in pages)]))
