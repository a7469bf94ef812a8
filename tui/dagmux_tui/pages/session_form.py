"""The form for a new session. The prompt and Enter are all that it needs."""

from functools import partial
from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Container

from dagmux.client.new_session import Proposal, Wanted, propose
from dagmux.errors import DagmuxError, Invalid
from dagmux_tui.framework.dialogs import CANCEL, NEWLINE, Confirm, Dialog
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.text.spans import line, paragraphs
from dagmux_tui.widgets.field import Field
from dagmux_tui.widgets.text_views import FixedRows, Row, TextView

_DRAFT = "new session"
_HINTS = {
    "prompt": "What should the agent do? With none, it just starts",
    "name": "Made of the prompt's first words",
    "branch": "Its name; or a branch to continue",
    "from": "A branch, a tag or a commit; else the current branch",
    "pr": "The number of a pull request to continue",
    "worktree": "The path of a worktree that you made",
    "onto": "The branch that it lands on",
    "agent": "The configured one",
    "model": "The agent's own",
    "host": "This machine",
}


class SessionForm(Dialog):
    ACTIONS = ActionSet(
        "A new session",
        (
            actions.CHOOSE.reworded("start", "Start the session"),
            Action("next_field", "tab", "more options", "Go to the next field", footer=True, typing=True),
            Action("previous_field", "shift+tab", "previous", "Go to the previous field", typing=True),
            *(NEWLINE, CANCEL),
        ),
        common=False,
    )

    def __init__(self) -> None:
        super().__init__()
        self._repository, self._sending = self.client, False
        typed = {"prompt": self.cockpit.drafts.get(_DRAFT, "")}
        self._fields = {key: Field(typed.get(key, ""), hint=_HINTS[key], id=f"field-{key}") for key in _HINTS}
        self._labels = {key: FixedRows() for key in _HINTS}
        self._entries = [Container(self._labels[key], self._fields[key], classes="entry") for key in _HINTS]
        self._fault = TextView()

    def body(self) -> ComposeResult:
        with self.box(f"New session in {self._repository.repo.root.name}", "-form"):
            yield from (*self._entries, self._fault)

    def on_mount(self) -> None:
        for widget in (*self._entries[1:], self._fault):
            widget.display = False
        self._go_to("prompt")

    def why_unavailable(self, action: str) -> str:
        if action == "newline" and self._at != "prompt":
            return "This takes one line."
        return "It is on its way." if action == "choose" and self._sending else ""

    def action_next_field(self, step: int = 1) -> None:
        for entry in self._entries:
            entry.display = True
        keys = list(_HINTS)
        self._go_to(keys[(keys.index(self._at) + step) % len(keys)])

    def action_previous_field(self) -> None:
        self.action_next_field(-1)

    def action_cancel(self) -> None:
        self.cockpit.drafts[_DRAFT] = self._fields["prompt"].text
        super().action_cancel()

    def action_choose(self) -> None:
        self._sending = True
        # The screen beneath awaits the reply, so that it is shown even if the form is closed first.
        self.cockpit.pages()[0].fetch(self._propose, self._proposed)

    @property
    def _at(self) -> str:
        return next((key for key, field in self._fields.items() if field is self.focused), "prompt")

    def _go_to(self, key: str) -> None:
        self.set_focus(self._fields[key])
        for other, label in self._labels.items():
            label.show([Row(line((other, "bold accent" if other == key else "muted")))])
        self.show_keys()

    def _wanted(self) -> Wanted:
        given = {key: field.text.strip() or None for key, field in self._fields.items()}
        number, folder = (given["pr"] or "").removeprefix("#"), given["worktree"]
        if number and not (number.isascii() and number.isdigit() and len(number) < 10):
            raise Invalid("`pr` takes the number of a pull request.", "`gh pr list` shows the open ones.")
        return Wanted(
            prompt=self._fields["prompt"].text.strip(),
            name=given["name"],
            branch=given["branch"],
            start=given["from"],
            pr=int(number) if number else None,
            worktree=self._repository.repo.root / Path(folder).expanduser() if folder else None,
            onto=given["onto"],
            agent=given["agent"],
            model=given["model"],
            host=given["host"],
        )

    def _propose(self) -> Proposal | DagmuxError:
        try:
            return propose(self._repository, self._wanted())
        except DagmuxError as error:
            return error

    async def _proposed(self, outcome: Proposal | DagmuxError) -> None:
        """Ask for each yes that the session still lacks, and then start it."""
        self._sending = False
        if isinstance(outcome, DagmuxError):
            self._show_error(str(outcome))
        elif outcome.commands:
            text, agreed = outcome.commands.replace("\n  ", "\n"), outcome._replace(commands="")
            await self._ask("Agree to these commands?", text, "agree", agreed)
        elif outcome.fork:
            await self._ask("Run a stranger's code?", outcome.fork, "run it", outcome._replace(fork=""))
        else:
            self._sending, name = True, outcome.start.setup.name
            start = partial(self._repository.request, name, outcome.start)
            self.cockpit.pages()[0].fetch(start, partial(self._started, name))
            self.cockpit.drafts[_DRAFT] = self._fields["prompt"].text
            self.cockpit.close(self)

    async def _ask(self, title: str, text: str, verb: str, agreed: Proposal) -> None:
        await self.cockpit.open_dialog(
            Confirm(title, paragraphs(text), verb, partial(self._proposed, agreed))
        )

    async def _started(self, name: str, reply: str) -> None:
        self.cockpit.drafts.pop(_DRAFT, None)
        await self.cockpit.show_session(name, self._repository)
        self.cockpit.toast(reply)

    def _show_error(self, text: str) -> None:
        if not self.ready:
            self.cockpit.toast(text, "error")
            return
        self._fault.show(paragraphs(text, "failed"))
        self._fault.display = True
        self.show_keys()
        self.call_after_refresh(self._fault.scroll_visible, animate=False)
