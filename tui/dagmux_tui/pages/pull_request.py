"""A run's pull requests as GitHub shows them now. What is sent from here is what was on the screen."""

from functools import partial

from textual.app import ComposeResult

from dagmux.github.model import PullRequest
from dagmux.run.query import pull_requests
from dagmux.run.query.status import Status
from dagmux_tui.framework.run_page import RunPage
from dagmux_tui.keys import actions
from dagmux_tui.keys.actions import Action, ActionSet
from dagmux_tui.live.run import LiveRun
from dagmux_tui.text.marks import pull_request_mark
from dagmux_tui.text.spans import DOT, Para, line, paragraphs
from dagmux_tui.widgets.canvas import Direction
from dagmux_tui.widgets.text_views import FixedRows, Row, TextView

_PARTS: dict[str, pull_requests.Part] = {
    "send_feedback": "new",
    "send_checks": "checks",
    "send_comments": "comments",
}


class PullRequestPage(RunPage):
    ACTIONS = ActionSet(
        "A pull request",
        (
            actions.SEND_FEEDBACK.reworded("send new"),
            Action("send_checks", "f", "send checks", "Send the agent the failed checks' logs", footer=True),
            Action("send_comments", "c", "send comments", "Send it the unresolved comments", footer=True),
            Action("look_again", "r", "refresh", "Ask GitHub again", footer=True),
            actions.BACK,
            *actions.SCROLLING,
        ),
    )

    def __init__(self, live: LiveRun) -> None:
        super().__init__(live)
        self._heading, self._text_view = FixedRows(), TextView(classes="panel")
        self._seen: dict[str, PullRequest] = {}

    def body(self) -> ComposeResult:
        yield from (self._heading, self._text_view)

    def on_mount(self) -> None:
        self.action_look_again()

    def show(self, status: Status) -> None:
        title = line(("Pull request", "bold accent"), DOT, (self.run.name, "bold text"))
        self._heading.show([Row(title, line(("asking GitHub…" if self.is_fetching else "", "muted")))])
        self._text_view.show([para for url in self.run.head.pull_requests for para in self._about(url)])

    def move(self, direction: Direction) -> None:
        self._text_view.move(direction)

    def why_unavailable(self, action: str) -> str:
        if action not in _PARTS:
            return super().why_unavailable(action)
        if refusal := pull_requests.why_no_agent(self.run):
            return refusal.message
        if self.is_fetching or not self._seen:
            return "GitHub has not answered yet."
        chosen = (
            pull_requests.items(self.run, url, pull, _PARTS[action]) for url, pull in self._seen.items()
        )
        return "" if any(map(any, chosen)) else "There is nothing of that to send."

    def action_look_again(self) -> None:
        self.fetch(self.handle.look_at_pull_requests, self._take, "look")
        self.redraw()

    def action_send_feedback(self) -> None:
        self._send("new")

    def action_send_checks(self) -> None:
        self._send("checks")

    def action_send_comments(self) -> None:
        self._send("comments")

    def _take(self, seen: dict[str, PullRequest]) -> None:
        self._seen = seen
        self.redraw()

    def _send(self, part: pull_requests.Part) -> None:
        self.fetch(partial(self.handle.send_feedback, part, self._seen), self._sent, "send")
        self.redraw()

    def _sent(self, reply: str) -> None:
        self.cockpit.close(self)
        self.cockpit.toast(reply)

    def _about(self, url: str) -> list[Para]:
        record = pull_requests.record(self.run, url)
        pull = self._seen.get(url) or record.seen or PullRequest("open")
        glyph, meaning = pull_request_mark(pull)
        paras = [
            *paragraphs(url, "bold text"),
            *paragraphs(pull_requests.describe(pull), meaning, line((f"{glyph} ", meaning))),
            *paragraphs(pull_requests.caveat(self.run, url, self.status.now), "waiting"),
            Para(),
        ]
        if pull.state != "open":
            return paras
        parts = [(one.id, f"Failed: {one.name}", "failed", f"{one.url}\n{one.text}") for one in pull.failed]
        for one in pull.comments:
            parts.append((one.id, f"{one.author} on {one.place or 'the whole change'}", "accent", one.text))
        for id, heading, style, text in parts:
            paras.append(
                Para(line((heading, f"bold {style}"), ("  sent" if id in record.sent else "", "muted")))
            )
            paras += [*paragraphs(text, lead=line("  ")), Para()]
        return paras
