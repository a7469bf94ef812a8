"""Gate 2: the whole integration diff. What lands is the commit whose diff is on the screen."""

from functools import partial

from msgspec.structs import replace
from textual.app import ComposeResult

from dagmux.base.columns import counted
from dagmux.base.text import listing, one_line
from dagmux.plan.model import FINISHED_STATES
from dagmux.run import requests
from dagmux.run.evidence import ForeignCommit
from dagmux.run.query.status import Status
from dagmux.run.state import Decision
from dagmux_tui.framework.changes import READING, ChangesPage
from dagmux_tui.framework.decision import LATER, YES
from dagmux_tui.framework.dialogs import Choice, Confirm, Prompt
from dagmux_tui.framework.task_actions import TRY_RUN
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text import wording
from dagmux_tui.text.marks import DECISIONS
from dagmux_tui.text.spans import Para, joined, line, paragraphs, section
from dagmux_tui.widgets.text_views import FixedRows, Row, TextView

_LANDINGS = (
    "accept",
    "squash",
    "squash_with_message",
    "pull_request",
    "pull_requests",
    "named_branch",
    "force_push",
)
_FOREIGN_SHOWN = 3


class LandingPage(ChangesPage):
    IS_GUIDED = True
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
                "pull_requests",
                "P",
                "one per task",
                "Push, and open one pull request for each task",
                footer=True,
            ),
            Action("squash_with_message", "m", "message", "Land it all as one commit, with your message"),
            Action("named_branch", "b", "branch", "Push to a branch that you name, and open a pull request"),
            Action("force_push", "F", "force-push", "Replay a pushed branch on the base; push with a lease"),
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
        self._foreign: tuple[ForeignCommit, ...] = self.run.head.foreign

    def decision_on_show(self) -> Decision | None:
        return self.run.decisions.get("land")

    def body(self) -> ComposeResult:
        yield from (self._heading, self._cautions)
        yield from self.changes()

    def on_mount(self) -> None:
        self._load()

    def diff_loaded(self) -> None:
        # A base that was deleted gives no diff, and there is nothing to merge in.
        if not self._has_checked_base:
            self._has_checked_base = True
            self.fetch(self._look_at_branches, self._sync_if_needed)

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

        detail = "\n".join(run.head.undelivered) if "land" in run.decisions else ""
        left = [id for id, progress in run.progress.items() if progress.state not in FINISHED_STATES]
        cautions = [
            f"dagmux did not publish {one.commit[:8]} ({one.description}). Landing asks about it."
            for one in self._foreign[:_FOREIGN_SHOWN]
        ]
        if left:
            cautions.append(f"Not merged, so not part of this: {listing(left, 8)}.")
        if resolver := run.open_resolver():
            cautions.append(
                f"The run conflicts with {run.setup.base}, and the task {resolver} resolves that. "
                "Land once you have approved it."
            )
        elif self._moved and not self._syncing:
            cautions.append(f"{run.setup.base} has moved, and the run could not follow; landing tries again.")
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
            subject, _, body = (progress.commit_message or progress.summary).strip().partition("\n")
            for part in filter(None, (one_line(subject, 600), one_line(body, 500))):
                summaries += paragraphs(part, "muted", line("  "))
        landing = section("What lands", summaries)
        self.show_changes(landing, landing)

    def request_for(self, action: str) -> requests.AnyRequest | None:
        if action == "force_push":
            return requests.Land(self._tip, pr=True, force_push=True)
        return requests.Land(self._tip) if action in _LANDINGS else super().request_for(action)

    def why_unavailable(self, action: str) -> str:
        if action in _LANDINGS and action != "force_push" and self._tip == self.run.head.landed:
            return "This has landed already."
        if action in _LANDINGS and self._syncing:
            return self._syncing
        if action == "decide" and self._tip == self.run.head.tip and not self.unreadable:
            return "Nothing more has merged."
        return super().why_unavailable(action)

    async def action_accept(self) -> None:
        await self._land(requests.Land(self._tip))

    async def action_squash(self) -> None:
        await self._land(requests.Land(self._tip, squash=True))

    async def action_squash_with_message(self) -> None:
        def land(text: str) -> object:
            return self._land(requests.Land(self._tip, squash=True, message=text))

        hint = "A subject, a blank line, and a body"
        await self.cockpit.open_dialog(
            Prompt("Land as one commit", land, hint=hint, draft="squash", verb="land")
        )

    async def action_pull_request(self) -> None:
        await self._propose(requests.Land(self._tip, pr=True))

    async def action_named_branch(self) -> None:
        def propose(name: str) -> object:
            return self._propose(requests.Land(self._tip, pr=True, branch=name))

        await self.cockpit.open_dialog(Prompt("The branch to push to", propose, single=True, verb="go on"))

    async def action_pull_requests(self) -> None:
        await self._publish("a pull request for each task", requests.Land(self._tip, pr=True, per_task=True))

    async def action_force_push(self) -> None:
        text = (
            f"The run's commits are made anew on {self.run.setup.base}, and replace those on the remote. "
            "If somebody else has pushed there since, nothing is replaced."
        )
        push = partial(self._land, requests.Land(self._tip, pr=True, force_push=True))
        await self.cockpit.open_dialog(Confirm("Force-push?", paragraphs(text), "force-push", push))

    async def action_decide(self) -> None:
        self._load()

    @property
    def _syncing(self) -> str:
        waits = self.sender.awaits(requests.Sync)
        return f"The run is being brought up to {self.run.setup.base}, and gated." if waits else ""

    def _load(self) -> None:
        self._tip = self.run.head.tip
        self.load(partial(self.handle.landing_diff, self.run))

    def _look_at_branches(self) -> tuple[bool, tuple[ForeignCommit, ...]]:
        return self.handle.base_has_moved(self.run), self.handle.foreign_commits(self.run)

    def _sync_if_needed(self, found: tuple[bool, tuple[ForeignCommit, ...]]) -> None:
        """A sync also gates the commits that others have added, and brings them into the diff."""
        self._moved, self._foreign = found
        if (self._moved or self._foreign) and not self._syncing:
            self.sender.send(requests.Sync(), then=self._synced)

    def _synced(self) -> None:
        self._moved, self._foreign = False, self.run.head.foreign
        if self.ready:
            self._load()

    async def _propose(self, request: requests.Land) -> None:
        squashed = ("push it as one commit", partial(self._land, replace(request, squash=True)))
        await self._publish("a pull request", request, squashed)

    async def _publish(self, what: str, request: requests.Land, other: Choice | None = None) -> None:
        """A push cannot be taken back, and on the main screen the same key only pauses."""
        text = paragraphs(f"The work is pushed to the remote, and proposed for {self.run.setup.base}.")
        await self.cockpit.open_dialog(
            Confirm(f"Open {what}?", text, "push", partial(self._land, request), other)
        )

    async def _land(self, request: requests.Land) -> None:
        """Each commit that dagmux did not publish is put to the operator first, one by one."""
        waiting = (one for one in self._foreign if one.commit not in request.accept_commits)
        if one := next(waiting, None):
            accept = partial(
                self._land, replace(request, accept_commits=(*request.accept_commits, one.commit))
            )
            drop = partial(self.sender.send, requests.Sync(drop_commits=(one.commit,)), then=self._synced)
            text = paragraphs(f"{one.commit[:12]} {one.description}\n\ndagmux did not publish or review it.")
            await self.cockpit.open_dialog(
                Confirm("Land this commit too?", text, "land it too", accept, ("take it out", drop))
            )
            return
        self.cockpit.close(self)
        self.send(request, settles=self.run.decisions.get("land"))
