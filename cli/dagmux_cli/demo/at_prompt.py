"""The demo without the cockpit: progress lines, and each decision at a prompt or by the demo itself."""

from contextlib import closing

from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.client.new_session import Wanted, propose
from dagmux.errors import Refused
from dagmux.run.query import sessions
from dagmux.run.requests import Answer, AnyRequest, Approve, Land, Resume
from dagmux.run.state import Decision, Run
from dagmux_cli.demo import guide
from dagmux_cli.details import print_decision
from dagmux_cli.follow import print_entries, updates
from dagmux_cli.landing import land
from dagmux_cli.prompts import ask_for_decision, ask_to_start
from dagmux_cli.terminal import interactive, say
from dagmux_tui.tips import Tip


class AtPrompt:
    def __init__(self, client: Client, *, unattended: bool, guided: bool) -> None:
        self._client, self._unattended, self._guided = client, unattended, guided
        self._told: set[str] = set()

    def play(self, plan: RunHandle, after: int) -> None:
        """Take the plan to its landing, and then a session. `after` is the plan's last event so far."""
        self._follow_plan(plan, after)
        if plan.load().state == "landed" and not guide.has_landed_a_session(self._client):
            self._follow_session(self._start_session())

    def _follow_plan(self, handle: RunHandle, after: int) -> None:
        if handle.load().state == "proposed" and self._unattended:
            handle.request(Approve("start"))
        elif handle.load().state == "proposed":
            self._tell(guide.START)
            ask_to_start(handle)
        with closing(updates(handle, after)) as steps:
            for run, entries in steps:
                print_entries(run, entries)
                if run.state in ("landed", "aborted"):
                    return
                if not run.decisions:
                    self._tell(guide.about_plan(run, None))
                elif not _is_about_to_work_ahead(run, decision := run.queue()[0]):
                    self._tell(guide.about_plan(run, decision))
                    self._decide(handle, run, decision)

    def _start_session(self) -> RunHandle:
        """Start the session, or bring back that of a demo which was left."""
        self._tell(guide.NEW_SESSION)
        for name, head in self._client.heads().items():
            if head.session and not head.session.closed:
                say(self._client.request(name, Resume()))
                return self._client.run(name)
        say(f'$ dagmux new "{guide.SESSION_PROMPT}"', "magenta")
        start = propose(self._client, Wanted(guide.SESSION_PROMPT)).start
        say(self._client.request(start.setup.name, start))
        return self._client.run(start.setup.name)

    def _follow_session(self, handle: RunHandle) -> None:
        with closing(updates(handle, handle.last_event())) as steps:
            for run, entries in steps:
                print_entries(run, entries)
                if sessions.turn(run) != "working" or run.decisions:
                    break
        say(f"$ dagmux land --run {handle.name}", "magenta")
        land(handle, Land(), yes=self._unattended)

    def _decide(self, handle: RunHandle, run: Run, decision: Decision) -> None:
        if self._unattended and (action := _unattended_action(run, decision)):
            what, request = action
            say(f"Unattended, so the demo itself {what}.", "magenta")
            handle.request(request)
        elif decision.kind == "land":
            land(handle, Land(), yes=False)
        elif interactive():
            ask_for_decision(handle, run, decision)
        else:
            print_decision(handle, run, decision, with_commands=False)
            raise Refused("This decision is not in the script, and there is no terminal to ask on.")

    def _tell(self, tip: Tip) -> None:
        """Print a tip once, without the cockpit's keys."""
        if self._guided and tip.fact not in self._told:
            self._told.add(tip.fact)
            say(f"\n{tip.title}: {tip.fact}", "cyan")


def _is_about_to_work_ahead(run: Run, decision: Decision) -> bool:
    """Whether the first review should wait a moment, so that tasks are seen to start on its work."""
    is_first = not any(progress.built_on or progress.state == "merged" for progress in run.progress.values())
    return decision.kind == "review" and is_first and run.state == "running"


def _unattended_action(run: Run, decision: Decision) -> tuple[str, AnyRequest] | None:
    """What the demo does in the operator's place. Trouble is never waved through."""
    id = decision.id
    checkpoint = "the checkpoint " if id in run.tasks and run.tasks[id].checkpoint else ""
    actions: dict[str, tuple[str, AnyRequest]] = {
        "review": (f"approves {checkpoint}`{id}`", Approve(id, rev=decision.rev)),
        "split": (f"accepts the {decision.mode} split `{id}`", Approve(id)),
        "question": (f"answers `{id}` with: fire", Answer(id, "fire")),
        "land": (f"lands the result on {run.setup.base}", Land(run.head.tip)),
    }
    return actions.get(decision.kind)
