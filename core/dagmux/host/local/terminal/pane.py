"""This module follows one launch of one worker, and works out what the worker is doing.

Hooks are believed first. The screen overrules them only once it has shown something else for a
while, so that a report which is still on its way is never undone.
"""

import time
from pathlib import Path

from dagmux.agents import registry
from dagmux.agents.activity import AtQuotaDialog, Interrupted, Retrying, Substate, Unattended, Untested
from dagmux.agents.screen import Screen, Sight
from dagmux.agents.transcript import Transcript
from dagmux.base import atomic
from dagmux.config.model import Config
from dagmux.host.local.terminal.keystrokes import PointerTypist
from dagmux.host.local.terminal.line_typist import LineTypist
from dagmux.host.local.terminal.version import VersionProbe
from dagmux.host.local.worktree import Site
from dagmux.host.model import Incoming, Watched
from dagmux.host.protocol import Listener
from dagmux.locks.survey import describe_use
from dagmux.run.reports import Observed
from dagmux.run.rules.gsd_markers import MARKER
from dagmux.run.state import Activity, Usage
from dagmux.storage import environment
from dagmux.tmux.session import Pane
from dagmux.worker.hooks import relay

SETTLE_SECONDS = 2
START_SECONDS = 30
"""An agent can show an empty input box for this long before it sends its first prompt."""
TURN_SECONDS = 8
"""An agent that has no hooks has ended its turn once it has printed nothing for this long."""
STUCK_SECONDS = 10
"""A working agent waits for a key if it has shown the same last lines and no input box for this long."""
BUSY_SECONDS = 4
"""The time between two captures of a pane that keeps printing."""


class PaneWatch:
    pane: Pane
    has_mail = False

    def __init__(self, site: Site, config: Config, worker: Watched, listener: Listener) -> None:
        self.config, self.worker = config, worker
        self.server = server = site.tmux.server
        self.locks = site.repo.locks
        self.mailbox = site.paths.mailbox(worker.id)
        known = worker.agent and registry.is_built_in(worker.agent, config)
        self.adapter = registry.adapter(worker.agent, config) if worker.agent and known else None
        self.pointer = PointerTypist(server, self.mailbox)
        self.line = LineTypist(server, self.mailbox)
        self.screen, self.sight = Screen([], []), Sight()
        self.captured = 0.0
        self.seen_since = time.time()
        self.transcript: Transcript | None = None
        self._conversation: str | None = None
        self._read_at = 0.0
        self._tokens = 0
        self._final = ""
        self._said: tuple[Activity, float, float] | None = None
        self._listener = listener
        self._env_file = site.paths.env
        self._ending: tuple[list[str], float] = ([], 0)
        """The last words on the screen, and since when they have stood there."""
        self._hook_due = time.time() + START_SECONDS if worker.has_prompt else None
        """By this time one of the agent's hooks should have run."""
        self._is_heard = worker.launch == 1 and bool(worker.conversation)
        self._probe: VersionProbe | None = None
        self._pause_awaited: float | None = None
        """Since when a restack has waited for the agent, with no message on its way."""

    def update(self, config: Config, worker: Watched, pane: Pane) -> None:
        self.config, self.worker, self.pane = config, worker, pane
        # The prompt of a resume can lie in the inbox without being one of the run's messages.
        self.has_mail = worker.has_mail or (
            worker.launch > 1 and bool(atomic.names(str(self.mailbox / "inbox")))
        )

    def is_lively(self, now: float) -> bool:
        recent = max(self.pane.active_at, self.worker.since) > now - 2 * BUSY_SECONDS
        return self.worker.interactive and (
            recent or self.worker.activity == "starting" or self._has_printed()
        )

    def wants_capture(self, now: float) -> bool:
        if not (self.worker.interactive and self._has_printed()):
            return False
        if now - self.pane.active_at >= SETTLE_SECONDS:
            return True
        doubtful = self.sight.activity != self.worker.activity or self.worker.activity == "permission"
        return self.adapter is not None and now - self.captured >= (1 if doubtful else BUSY_SECONDS)

    def capture(self) -> None:
        self.captured = time.time()
        self.screen = Screen.parse(self.server.capture(self.pane.id, colour=True))
        sight, before = self.adapter.read(self.screen) if self.adapter else Sight(), self.sight
        is_still = self.captured - self.pane.active_at >= SETTLE_SECONDS
        if sight.activity == "working" and self.worker.activity == "idle" and is_still:
            sight = sight._replace(activity="idle")  # Its last words only look like a spinner.
        if sight.activity != before.activity or (sight.activity == "idle" and sight.above != before.above):
            self.seen_since = self.captured
        self.sight = sight
        if (ending := self.screen.words(14))[-6:] != self._ending[0][-6:]:
            self._ending = (ending, self.captured)

    def report(self) -> None:
        """Tell the engine whatever has changed."""
        now = time.time()
        self._count_tokens(now)
        if self.adapter is None:
            self._find_marker()
            self._find_pause(now)
        elif self.worker.permission and self.adapter.hides_dialog and relay.is_asking(str(self.mailbox)):
            self._yield_to_visitor()
            return
        activity = self.worker.activity
        if (untested := self._untested(now)) and self.sight.activity not in (
            "dialog",
            "permission",
            "limited",
        ):
            if activity != "unknown":
                self._say("unknown", substate=untested)
        elif activity in ("starting", "working", "silent") and self._is_silent(now):
            if activity != "silent":
                self._say("silent")
        elif activity == "silent" or (activity == "unknown" and self._is_heard):
            self._say("working")
        elif self._shows_news() and self._has_settled(now):
            self._believe_screen(now)
        elif activity == "working" and self._is_at_strange_dialog(now):
            self._say("dialog", "\n".join(self._ending[0]))

    def offer(self) -> bool:
        """Type what makes the worker take its messages, where that is safe. True if Enter is still owed."""
        worker, now = self.worker, time.time()
        if not worker.interactive or worker.activity in ("permission", "dialog", "limited"):
            return False
        if self.adapter is None:
            return self.line.offer(self.pane, at_rest=worker.activity == "idle", since=worker.since)
        # A first prompt that was an argument is yet to come, and takes the messages with it.
        if not self.adapter.typed or (worker.activity == "starting" and not worker.conversation):
            return False
        if worker.activity != "idle" and not (self.sight.activity == "idle" and self._has_settled(now)):
            return False
        if not self.pointer.has_work(now):
            return False
        if self._has_printed():
            self.capture()
        return self.sight.activity == "idle" and self.pointer.offer(self.pane.id, self.sight.draft, now)

    def _has_printed(self) -> bool:
        """Since the last capture, as far as tmux's whole seconds tell."""
        return self.pane.active_at >= int(self.captured)

    def _has_settled(self, now: float) -> bool:
        return self._seconds_shown(self.seen_since, now) >= SETTLE_SECONDS

    def _seconds_shown(self, since: float, now: float) -> float:
        """How long the screen is known to have shown something, since the worker's state last changed."""
        shown_until = self.captured if self._has_printed() else now
        return shown_until - max(since, self.worker.since)

    def _shows_news(self) -> bool:
        if isinstance(self.sight.substate, AtQuotaDialog):
            return not isinstance(self.worker.substate, AtQuotaDialog)
        return self.sight.activity not in (None, self.worker.activity)

    def _is_at_strange_dialog(self, now: float) -> bool:
        """Whether it stands at a dialog whose words no adapter knows. At work, its spinner would move."""
        words, since = self._ending
        is_unread = self.adapter is not None and self.sight.activity is None and bool(words)
        return is_unread and self._seconds_shown(since, now) >= STUCK_SECONDS

    def _untested(self, now: float) -> Untested | None:
        """Why the agent's state is unknown, if it is. Its version is asked once its hooks are late."""
        if self._is_heard or self.adapter is None:
            return None
        self._is_heard = relay.noted(str(self.mailbox), "heard") == str(self.worker.launch)
        if self._hook_due is None and self.sight.activity == "working":
            self._hook_due = now + START_SECONDS
        # A program that is given a wrapper must not be started outside it.
        if self._is_heard or self._hook_due is None or now < self._hook_due or self.adapter.config.wrap:
            return None
        if self._probe is None:
            program = self.adapter.config.command or (self.adapter.name,)
            self._probe = VersionProbe(program, environment.load(self._env_file))
            self._probe.start()
        is_newer = self._probe.is_newer_than(self.adapter.tested)
        return Untested(self._probe.version, self.adapter.tested) if is_newer else None

    def _believe_screen(self, now: float) -> None:
        seen, detail, worker = self.sight.activity, self.sight.detail, self.worker
        substate = self.sight.substate
        if seen == "permission" and relay.is_asking(str(self.mailbox)):
            return
        if (seen, worker.activity) == ("dialog", "permission"):
            return  # The hook knew better what the dialog is for.
        if seen == "idle":
            if worker.activity == "limited" and not isinstance(worker.substate, Retrying):
                return
            if worker.activity == "starting" and worker.has_prompt and now - self.seen_since < START_SECONDS:
                return
            if self.transcript and self.transcript.limit and worker.activity == "working":
                seen, detail = "limited", self.transcript.limit
            elif self._is_occupied():
                if not isinstance(worker.substate, Unattended):
                    self._say("working", substate=Unattended())
                return
            elif worker.activity == "dialog" and worker.has_prompt and not worker.conversation:
                seen = "starting"
            elif self.sight.draft:
                substate = Interrupted()
        if worker.permission:
            relay.release(str(self.mailbox))
        if seen:
            self._say(seen, detail, substate)

    def _is_silent(self, now: float) -> bool:
        """A spinner prints for ever, so an agent's transcript is the better sign of life."""
        sign = self.transcript.changed if self.transcript and self.transcript.changed else self.pane.active_at
        if self.worker.activity != "silent":
            sign = max(sign, self.worker.since)
        patience = self.config.silence_minutes * 60
        if (
            self.worker.is_session
            and self.worker.interactive
            and not (self.adapter or self.worker.conversation)
        ):
            patience = min(patience, TURN_SECONDS)
        return now - sign > patience and not self._is_occupied()

    def _is_occupied(self) -> bool:
        """Whether a command of its own waits for a lock or holds one."""
        return bool(describe_use(self.locks, self.mailbox))

    def _count_tokens(self, now: float) -> None:
        conversation = self.worker.conversation
        if not (self.adapter and self.adapter.marks):
            return
        if self.pane.active_at < self._read_at - SETTLE_SECONDS and conversation == self._conversation:
            return
        self._read_at = now
        named = Path(relay.noted(str(self.mailbox), "transcript"))
        if self.transcript is None or conversation != self._conversation:
            self.transcript = Transcript(self.adapter.digest, self.adapter.marks)
            self._conversation, self._tokens = conversation, 0
        if not named.name or (conversation or "")[:8] not in named.name:
            return
        self.transcript.catch_up(self.adapter.transcripts(named))
        if conversation and (tokens := sum(self.transcript.tokens.values())) > self._tokens:
            self._tokens = tokens
            self._tell(Observed(self.worker.launch, usage=Usage(tokens)))

    def _find_marker(self) -> None:
        """A configured program has no hook to pass on its last words, so they are read off its screen."""
        if self._has_printed() or not MARKER.search("\n".join(self.screen.words(3))):
            return
        final = "\n".join(self.screen.words(40))
        upto = final[: list(MARKER.finditer(final))[-1].end()]
        if upto != self._final and self.pane.active_at >= int(self.worker.task_since):
            self._final = upto
            self._tell(Observed(self.worker.launch, final=final))

    def _find_pause(self, now: float) -> None:
        """A configured program has no hook to say that it has dealt with a message, so its silence has to."""
        if not self.worker.holds_up_restack or self.has_mail or self.worker.conversation:
            self._pause_awaited = None
        elif self._pause_awaited is None:
            self._pause_awaited = now
        elif now - max(self._pause_awaited, self.pane.active_at) > TURN_SECONDS and not self._is_occupied():
            self._pause_awaited = None
            self._tell(Observed(self.worker.launch, paused=True))

    def _yield_to_visitor(self) -> None:
        """Let the agent show its own dialog to an operator who has attached."""
        if self.server.cmd("display-message", "-p", "-t", self.pane.id, "#{window_active_clients}") != ["0"]:
            relay.release(str(self.mailbox))
            self._say("permission", self.worker.detail)

    def _say(self, activity: Activity, detail: str = "", substate: Substate | None = None) -> None:
        """Report a change once, and again only if the engine has long not taken it."""
        now = time.time()
        if self._said and self._said[:2] == (activity, self.worker.since) and now - self._said[2] < 30:
            return
        self._said = (activity, self.worker.since, now)
        self._tell(Observed(self.worker.launch, activity, detail, substate=substate))

    def _tell(self, report: Observed) -> None:
        self._listener(Incoming(self.worker.id, "", report))
