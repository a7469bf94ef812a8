"""An agent's request for permission, and the replies that it can get."""

from dagmux.worker import mail
from dagmux.worker.acp.connection import Json
from dagmux.worker.acp.tools import ToolCall

CANCELLED: Json = {"outcome": "cancelled"}


class PermissionRequest:
    def __init__(self, rpc_id: object, call: ToolCall, options: list[Json]) -> None:
        self.rpc_id = rpc_id
        self.report_id = mail.new_id()
        # An escape would be dropped from view together with the text after it, which would still run.
        self.detail, self.command = call.describe().replace("\x1b", "␛"), call.command
        self.options = [(option["optionId"], option["kind"], str(option["name"])) for option in options]
        self.is_shown = False

    @property
    def is_menu(self) -> bool:
        """Whether a yes is no answer: there are several ways to agree, or only lasting ones."""
        return len(self._of_kind("allow_once")) != 1

    @property
    def choices(self) -> str:
        return "\n".join(f"{number}. {name}" for number, (_, _, name) in enumerate(self.options, 1))

    def ruling(self, *, allow: bool) -> Json:
        """A ruling holds for this call alone, since a lasting one would change the agent's settings."""
        found = self._of_kind("allow_once" if allow else "reject_once")
        return _selected(found[0]) if found else CANCELLED

    def typed(self, line: str) -> Json | None:
        """The reply that a line typed in the pane stands for, if it stands for one."""
        answers = {str(number): _selected(id) for number, (id, _, _) in enumerate(self.options, 1)}
        answers |= dict.fromkeys(("n", "no"), self.ruling(allow=False))
        if not self.is_menu:
            answers |= dict.fromkeys(("y", "yes"), self.ruling(allow=True))
        return answers.get(line.strip().lower())

    def name_of(self, outcome: Json) -> str:
        return next((name for id, _, name in self.options if id == outcome.get("optionId")), "Cancelled")

    def _of_kind(self, wanted: str) -> list[object]:
        return [id for id, kind, _ in self.options if kind == wanted]


def _selected(option: object) -> Json:
    return {"outcome": "selected", "optionId": option}
