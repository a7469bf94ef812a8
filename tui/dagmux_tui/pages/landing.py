"""Gate 2: the whole integration diff. What lands is the commit whose diff is on the screen."""

from functools import partial

from textual.app import ComposeResult

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line
from dagmux.plan.model import FINISHED_STATES
from dagmux.run import requests
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui.framework.changes import READING, ChangesPage
from dagmux_tui.framework.decision import LATER, YES
from dagmux_tui.framework.dialogs import Choice, Confirm
from dagmux_tui.framework.task_actions import TRY_RUN
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text import wording
from dagmux_tui.text.marks import DECISIONS
from dagmux_tui.text.spans import Para, joined, line, paragraphs, section
from dagmux_tui.widgets.text_views import FixedRows, Row, TextView

_LANDINGS = ("accept", "squash", "pull_request", "pull_requests")


class LandingPage(ChangesPage):
    ACTIONS = ActionSet(
        "Landing (Gate 2)",
        (
            YES.reworded("land", "Fast-forward the base to this"),
            Action("squash", "s", "squash", "Land it all as one commit", footer=True),
            Action(
                "pull_request",
                "p",
                "pull request",
                "Push, and open a pull request, squashed if you like",
                footer=True,
            ),
            Action(
                "pull_requests", "P", "one each", "Push, and open one pull request for each task", footer=True
            ),
            actions.DECIDE.reworded("show anew", "Show what has merged since this was opened"),
            TRY_RUN.reworded(),
            *READING,
            LATER,
        ),
    )

    def __init__(self, live: LiveRun, decision: Decision | None = None) -> None:
        """The page shows whatever has merged, so it also opens while there is no `decision`."""
        super().__init__(live)
        self._heading, self._cautions = FixedRows(), TextView(classes="fits")
        self._tip = self.run.head.tip
        self._moved = self._has_checked_base = False

    def body(self) -> ComposeResult:
        yield from (self._heading, self._cautions)
        yield from self.changes()

    def on_mount(self) -> None:
        self._load()

    def diff_loaded(self) -> None:
        # A base that was deleted gives no diff, and there is nothing to merge in.
        if not self._has_checked_base:
            self._has_checked_base = True
            self.fetch(partial(self.handle.base_has_moved, self.run), self._sync_if)

    def show(self, status: Status) -> None:
        run, (glyph, meaning) = status.run, DECISIONS["land"]
        merged = [
            id for id, progress in run.progress.items() if progress.state == "merged" and progress.merge
        ]
        what = line(counted(len(merged), "task"), (" onto ", "muted"), (run.setup.base, "bold text"))
        title = joined(
            [line((f"{glyph} Land this work?", f"bold {meaning}")), line((run.name, "bold text")), what]
        )
        rows = [Row(title, line(((self._tip or "")[:8], "muted")))]
        if self._syncing:
            rows.append(Row(line((f" {self._syncing} ", "bold background on attention"))))
        elif run.head.tip != self._tip:
            more = (
                f" More has merged. {self.key(actions.DECIDE)} shows it; until then it is not part of this. "
            )
            rows.append(Row(line((more, "bold background on attention"))))
        self._heading.show(rows)

        detail = run.decisions["land"].detail if "land" in run.decisions else ""
        left = [id for id, progress in run.progress.items() if progress.state not in FINISHED_STATES]
        cautions = []
        if left:
            cautions.append(f"Not merged, so not part of this: {listing(left, 8)}.")
        if self._moved and not self._syncing:
            cautions.append(f"{run.setup.base} has moved and could not be merged in; landing tries again.")
        gates = [line(("✓ ", "merged"), name) for name in run.config.gates if run.head.green == self._tip]
        passed = joined(gates, ("  ", "text")) or line(("No gate has run on this commit.", "muted"))
        self._cautions.show(
            [Para(passed, line("  ")), *paragraphs(detail, lead=line("  ")), *wording.warnings(cautions)]
        )
        summaries = []
        for id in merged:
            progress = run.progress[id]
            summaries.append(
                Para(line(*wording.label(run.tasks[id], 60), "  ", *wording.size_of(progress.changes)))
            )
            summaries += paragraphs(one_line(progress.summary, 600), "muted", line("  "))
        landing = section("What lands", summaries)
        self.show_changes(landing, landing)

    def request_for(self, action: str) -> requests.AnyRequest | None:
        return requests.Land(self._tip) if action in _LANDINGS else super().request_for(action)

    def why_unavailable(self, action: str) -> str:
        if action in _LANDINGS and self._tip == self.run.head.landed:
            return "This has landed already."
        if action in _LANDINGS and self._syncing:
            return self._syncing
        if action == "decide" and self._tip == self.run.head.tip and not self.unreadable:
            return "Nothing more has merged."
        return super().why_unavailable(action)

    def action_accept(self) -> None:
        self._land(requests.Land(self._tip))

    def action_squash(self) -> None:
        self._land(requests.Land(self._tip, squash=True))

    async def action_pull_request(self) -> None:
        squashed = (
            "push it as one commit",
            partial(self._land, requests.Land(self._tip, pr=True, squash=True)),
        )
        await self._publish("a pull request", requests.Land(self._tip, pr=True), squashed)

    async def action_pull_requests(self) -> None:
        await self._publish("a pull request for each task", requests.Land(self._tip, pr=True, per_task=True))

    async def action_decide(self) -> None:
        self._load()

    @property
    def _syncing(self) -> str:
        waits = self.sender.awaits(requests.Sync)
        return f"{self.run.setup.base} has moved; it is being merged in and gated." if waits else ""

    def _load(self) -> None:
        self._tip = self.run.head.tip
        self.load(partial(self.handle.landing_diff, self.run))

    def _sync_if(self, moved: bool) -> None:
        self._moved = moved
        if moved and not self._syncing:
            self.sender.send(requests.Sync(), then=self._synced)

    def _synced(self) -> None:
        self._moved = False
        if self.ready:
            self._load()

    async def _publish(self, what: str, request: requests.Land, other: Choice | None = None) -> None:
        """A push cannot be taken back, and on the main screen the same key only pauses."""
        text = paragraphs(f"The work is pushed to the remote, and proposed for {self.run.setup.base}.")
        await self.cockpit.open_dialog(
            Confirm(f"Open {what}?", text, "push", partial(self._land, request), other)
        )

    def _land(self, request: requests.Land) -> None:
        self.cockpit.close(self)
        self.send(request, settles=self.run.decisions.get("land"))
