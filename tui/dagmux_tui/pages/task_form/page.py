"""The form for a new task or a follow-up, and for editing a task."""

from functools import partial

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.containers import Container

from dagmux.base.text import plain
from dagmux.errors import DagmuxError, Invalid
from dagmux.plan.defaults import AMENDED_KEYS, inherit
from dagmux.plan.graph import descendants
from dagmux.plan.model import LETS_DEPENDENTS_START, Task
from dagmux.run.requests import Edit, EditChecks
from dagmux_tui.framework.dialogs import CANCEL, NEWLINE, Dialog
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.pages.task_form.fields import FIELDS
from dagmux_tui.text import wording
from dagmux_tui.text.spans import line, paragraphs
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.field import Field
from dagmux_tui.widgets.text_views import FixedRows, Row, RowList, TextView

_DRAFT = "new task"
_LABEL_WIDTH = 58


class TaskForm(Dialog):
    ACTIONS = ActionSet(
        "A new or edited task",
        (
            actions.CHOOSE.reworded("start", "Start the task, or save the edit"),
            Action("next_field", "tab", "next field", "Go to the next field", footer=True, typing=True),
            Action("previous_field", "shift+tab", "previous", "Go to the previous field", typing=True),
            Action("tick", "space", "tick a dependency", "Tick a task that this one waits for", footer=True),
            *(*actions.SCROLLING, NEWLINE, CANCEL),
        ),
        common=False,
    )

    def __init__(
        self,
        live: LiveRun | None,
        task: Task | None = None,
        near: str | None = None,
        amends: str | None = None,
    ) -> None:
        """With no `live` run, the task starts one. With `task`, that one is edited.

        Of a task that has started, only the files and the checks can change. A follow-up to the task
        `amends` begins with the keys that it takes from that task.
        """
        super().__init__()
        run = live.view.status.run if live else None
        self._live, self._handle = live, live.handle if live else None
        self._added: str | None = None
        self._run, self._edited, self._sending = run, task, False
        self._before = task or Task("", prompt=self.cockpit.drafts.get(_DRAFT, ""))
        if run and amends:
            self._before = inherit(replace(self._before, amends=amends), run.tasks[amends], AMENDED_KEYS)
        self._has_started = bool(run and task and run.progress[task.id].state != "pending")
        keys = ["verify", "files"] if self._has_started else list(FIELDS)
        self._fields = {
            key: Field(self._written(key), hint=FIELDS[key].hint, id=f"field-{key}") for key in keys
        }
        self._ticked = set(self._before.deps)
        self._after, self._fault = RowList(), TextView()
        self._near = near
        barred = {task.id, *descendants(run.tasks, task.id)} if run and task else set()
        self._choices = [
            other
            for other in (run.tasks.values() if run and not self._has_started else ())
            if other.id in self._ticked
            or not (other.id in barred or (run and run.progress[other.id].state in LETS_DEPENDENTS_START))
        ]
        self._choices.sort(key=lambda other: other.id not in self._ticked)
        self._order = [keys[0], *(["after"] if self._choices else []), *keys[1:]]
        self._labels = {key: FixedRows() for key in self._order}

    def body(self) -> ComposeResult:
        title = f"Follow up {self._before.amends}" if self._before.amends else "New task"
        with self.box(f"Edit {self._edited.id}" if self._edited else title, "-form"):
            for key in self._order:
                with Container(classes="entry"):
                    yield from (self._labels[key], self._fields.get(key, self._after))
            yield self._fault

    def on_mount(self) -> None:
        self._fault.display = False
        self._go_to("run" if self._before.run and not self._has_started else self._order[0])

    def regain_focus(self) -> None:
        if not self._choices:
            super().regain_focus()

    def on_descendant_focus(self) -> None:
        self._draw()

    def on_row_list_clicked(self, clicked: RowList.Clicked) -> None:
        self._ticked ^= {clicked.key}
        self._go_to("after")

    def why_unavailable(self, action: str) -> str:
        if action == "choose" and self._sending:
            return "It is on its way."
        return "This is not a text field." if action == "newline" and not self.typing else ""

    def relabel(self, action: Action) -> Action:
        return action.reworded("save") if action.name == "choose" and self._edited else action

    def move(self, direction: Direction) -> None:
        self._after.move(direction)

    def action_next_field(self, step: int = 1) -> None:
        self._go_to(self._order[(self._order.index(self._at) + step) % len(self._order)])

    def action_previous_field(self) -> None:
        self.action_next_field(-1)

    def action_tick(self) -> None:
        self._ticked ^= {self._after.cursor} if self._after.cursor else set()
        self._draw()

    def action_cancel(self) -> None:
        if not self._edited:
            self.cockpit.drafts[_DRAFT] = self._fields["prompt"].text
        super().action_cancel()

    def action_choose(self) -> None:
        try:
            task = self._filled_in()
        except Invalid as error:
            self._show_error(str(error))
            return
        self._sending, self._added = True, None if self._edited else task.id
        # The screen beneath awaits the reply, so that it is shown even if the form is closed first.
        self.cockpit.pages()[0].fetch(partial(self._submit, task), self._answered)

    @property
    def _at(self) -> str:
        return next((key for key, field in self._fields.items() if field is self.focused), "after")

    def _go_to(self, key: str) -> None:
        self.set_focus(self._fields.get(key))
        self._draw()

    def _draw(self) -> None:
        for key, label in self._labels.items():
            word = "command" if key == "run" else key
            label.show([Row(line((word, "bold accent" if key == self._at else "muted")))])
        rows = [
            Row(
                line(
                    (" [x] ", "bold accent") if task.id in self._ticked else (" [ ] ", "faint"),
                    *wording.label(task, _LABEL_WIDTH, "text"),
                ),
                key=task.id,
            )
            for task in self._choices
        ]
        self._near = self._after.cursor or self._near
        self._after.select(self._near if self._at == "after" else None)
        self._after.show(rows, cursor=self._at == "after")
        self.show_keys()

    def _written(self, key: str) -> str:
        value = getattr(self._before, key)
        return "" if value is None else plain(FIELDS[key].write(value))

    def _read(self, key: str) -> object:
        """A field's value. One that has a mistake takes the cursor."""
        try:
            return FIELDS[key].read(self._fields[key].text)
        except Invalid:
            self._go_to(key)
            raise

    def _filled_in(self) -> Task:
        from dagmux.client.prepare import task_id_for

        before = self._before
        # A field that was not touched keeps its value exactly, even where it could not show all of it.
        changed = {
            key: self._read(key) for key, field in self._fields.items() if field.text != self._written(key)
        }
        deps = [*before.deps, *(task.id for task in self._choices if task.id not in before.deps)]
        if before.amends and not self._edited:  # A list that was emptied is not to be inherited after all.
            changed |= {key: ("",) for key in ("files", "verify") if changed.get(key) == ()}
        task = replace(before, **changed, deps=tuple(id for id in deps if id in self._ticked))
        if bool(task.prompt) == bool(task.run) and not (task.title and not task.run):
            raise Invalid("Give it either a prompt or a command.")
        return replace(task, id=task.id or task_id_for(task.title or task.prompt or task.run, self._run))

    def _submit(self, task: Task) -> tuple[str | None, str]:
        """The run that took the task, or None; and the reply."""
        from dagmux.client.prepare import add_task

        try:
            if self._handle and self._has_started:
                verify = None if task.verify == self._before.verify else task.verify
                files = None if task.files == self._before.files else task.files
                return self._handle.name, self._handle.request(EditChecks(task.id, verify, files))
            if self._handle and self._edited:
                return self._handle.name, self._handle.request(Edit(task))
            if not self._live:
                return add_task(self.client, None, task)
            outcome = add_task(self._live.client, self._live.handle.name, task)
            self._live.follower.refresh()
            return outcome
        except DagmuxError as error:
            return None, str(error)

    async def _answered(self, outcome: tuple[str | None, str]) -> None:
        (run, reply), self._sending = outcome, False
        if run is None:
            self._show_error(reply)
            return
        cockpit = self.cockpit
        cockpit.drafts.pop(_DRAFT, None)
        cockpit.close(self)
        if self._run is None:
            await cockpit.open_run(run)
        elif self._live and self._added:
            cockpit.catch_up()
            cockpit.select(self._live, self._added)
        cockpit.toast(reply)

    def _show_error(self, text: str) -> None:
        if not self.ready:
            self.cockpit.toast(text, "error")
            return
        # In this order: Textual may measure a widget as it is displayed, and keeps that height.
        self._fault.show(paragraphs(text, "failed"))
        self._fault.display = True
        self.call_after_refresh(self._fault.scroll_visible, animate=False)
