"""The lines under the header: what happened while the operator was away, and how pull requests stand."""

from dagmux.base.text import duration, one_line
from dagmux.github.model import PullRequest
from dagmux.run.query import pull_requests
from dagmux.run.query.since import News
from dagmux.run.query.status import Status
from dagmux_tui.text.marks import pull_request_mark
from dagmux_tui.text.spans import Para, joined, line

MOST_PULL_REQUESTS = 3
_CELLS_FOR_NAMES = 120


def since_last_look(away: float, news: News, cells: int) -> list[Para]:
    facts = [line(one_line(fact)) for fact in news.facts(named=3 if cells >= _CELLS_FOR_NAMES else 0)]
    return [Para(joined(facts), line((f"In the last {duration(away)}: ", "bold accent")))] if facts else []


def pull_request_lines(status: Status, *, show_key: str, send_key: str, close_key: str) -> list[Para]:
    """One line for each pull request. Where there are many, those that need the operator come first."""
    run, paras = status.run, []
    newest_first = run.head.pull_requests[::-1]
    urls = sorted(newest_first, key=lambda url: not pull_requests.has_unsent(run, url))
    for url in urls[:MOST_PULL_REQUESTS]:
        seen = pull_requests.record(run, url).seen
        glyph, meaning = pull_request_mark(seen or PullRequest("open"))
        text = f"Pull request: {url}"
        if seen:
            text = f"Pull request {pull_requests.number(url)}: {pull_requests.describe(seen)}"
        keys = f"{show_key} shows it"
        if pull_requests.has_unsent(run, url):
            keys += f", {send_key} sends that to the agent"
        elif pull_requests.can_close(run) and url == pull_requests.of_task(run, run.name):
            keys = f"{close_key} closes the session"
        caveat = pull_requests.caveat(run, url, status.now)
        facts = [line((text, meaning)), line((caveat, "waiting")), line((keys, "muted"))]
        paras.append(Para(joined(facts), line((f"{glyph} ", meaning))))
    if len(urls) > MOST_PULL_REQUESTS:
        paras.append(Para(line((f"  and {len(urls) - MOST_PULL_REQUESTS} more", "muted"))))
    return paras
