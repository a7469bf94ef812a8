"""Actions, which feed the keys, the footer, `?`, the palette, `[keys]` and the docs.

A page declares an `ActionSet` as its `ACTIONS`, and has a method `action_NAME` for each action in it.
A name means one thing and has one set of keys wherever it appears, so `[keys]` rebinds it everywhere.
"""

from typing import NamedTuple


class Action(NamedTuple):
    name: str
    keys: str
    """The default keys, apart by spaces: characters (`j`, `+`), or names (`down`, `ctrl+d`, `space`)."""
    label: str
    """A word or two, for the footer."""
    help: str
    """What the action does, for `?`, the palette and the docs."""
    footer: bool = False
    """Whether the footer shows it, while it is available and there is room."""
    typing: bool = False
    """Whether it also works in a text field, by those of its keys that print nothing."""
    topic: str = ""
    """The action's heading, where a screen has too many actions for one list."""

    def reworded(self, label: str = "", help: str = "", *, footer: bool = True) -> "Action":
        """The same action in one screen's own words, and by default in its footer."""
        return self._replace(label=label or self.label, help=help or self.help, footer=footer)


class ActionSet(NamedTuple):
    """The actions of one screen, in the order of its footer."""

    title: str
    actions: tuple[Action, ...]
    common: bool = True
    """Whether the actions of `EVERYWHERE` work there too."""

    @property
    def all(self) -> tuple[Action, ...]:
        own = {action.name for action in self.actions}
        return self.actions + tuple(a for a in EVERYWHERE.actions if self.common and a.name not in own)

    def by_topic(self) -> dict[str, list[Action]]:
        topics: dict[str, list[Action]] = {}
        for action in self.actions:
            topics.setdefault(action.topic, []).append(action)
        return topics


def under(topic: str, *actions: Action) -> list[Action]:
    return [action._replace(topic=topic) for action in actions]


UP = Action("up", "k up", "up", "Move up")
DOWN = Action("down", "j down", "down", "Move down")
LEFT = Action("left", "h left", "left", "Move left")
RIGHT = Action("right", "l right", "right", "Move right")
PAGE_UP = Action("page_up", "pageup ctrl+u", "page up", "Move a page up")
PAGE_DOWN = Action("page_down", "pagedown ctrl+d", "page down", "Move a page down")
TOP = Action("top", "g home", "top", "Go to the top")
BOTTOM = Action("bottom", "G end", "bottom", "Go to the bottom")
SCROLLING = (DOWN, UP, PAGE_DOWN, PAGE_UP, TOP, BOTTOM)
BACK = Action("back", "escape", "back", "Go back", footer=True, typing=True)
CHOOSE = Action("choose", "enter", "choose", "Take what is under the cursor", footer=True, typing=True)
FILTER = Action("filter", "/", "filter", "Filter or search")
ATTACH = Action("attach", "enter", "attach", "Attach to the worker's tmux pane", footer=True)
NEXT_TAB = Action("next_tab", "tab", "next tab", "Show the next tab")
THEMES = Action("themes", "T", "themes", "Choose a theme")
DECIDE = Action("decide", "space", "decide", "Open the first decision of the queue", footer=True)
NARROWER = Action("narrower", "<", "narrower", "Move the divider to the left")
WIDER = Action("wider", ">", "wider", "Move the divider to the right")
ALL = Action("all_repositories", "O", "all", "Show the agents of all repositories, or of this one")
SEND_FEEDBACK = Action("send_feedback", "B", "send feedback", "Send the agent new red checks and comments")
QUIT = Action("quit", "q ctrl+c", "quit", "Leave dagmux; the run goes on", footer=True)

EVERYWHERE = ActionSet(
    "Everywhere",
    (
        Action("palette", ": ctrl+p", "commands", "Find an action by its name"),
        Action("help", "?", "help", "List this screen's keys", footer=True),
        Action("suspend", "ctrl+z", "suspend", "Suspend to the shell; `fg` comes back"),
        QUIT,
    ),
    common=False,
)


NEW = Action("new_session", "n", "new", "Start a session: an agent on its own branch", footer=True)
NEW_TASK = Action("new_task", "I", "add task", "Add a task to the plan")
