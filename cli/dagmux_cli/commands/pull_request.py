"""`dagmux pr`: how a run's pull requests stand, and sending their feedback to the agent."""

import click

from dagmux.base.text import listing
from dagmux.client.connection import Client
from dagmux.errors import Refused, Usage
from dagmux.github.model import PullRequest
from dagmux.run.query import pull_requests
from dagmux.run.state import Head
from dagmux_cli.lookup import find_run
from dagmux_cli.options import ChangingCommand, json_option, run_option
from dagmux_cli.overview import pull_request_next_step
from dagmux_cli.terminal import heading, indented, print_json, say


@click.command("pr", cls=ChangingCommand)
@click.argument("number", required=False)
@click.option(
    "--send",
    "part",
    type=click.Choice(["new", "checks", "comments"]),
    is_flag=False,
    flag_value="new",
    help="Send the agent what it has not had yet, the failed checks' logs, or the unresolved comments.",
)
@json_option
@run_option
def pr_command(number: str | None, part: pull_requests.Part | None, as_json: bool, name: str | None) -> None:
    """Show a pull request's checks and comments, or send them.

    This asks GitHub now. Strangers write that text, so read it before you send it to an agent.
    """
    if part and as_json:
        raise Usage("--json shows a pull request, and --send acts on it.", "Leave one out.")
    handle = find_run(name or _only_run_with_one(number))
    if part:
        say(handle.send_feedback(part, handle.look_at_pull_requests(number)))
        return
    seen = handle.look_at_pull_requests(number)
    run = handle.load()
    if as_json:
        print_json([pull_requests.as_json(run, url, pull) for url, pull in seen.items()])
        return
    for url, pull in seen.items():
        say(f"{url}: {pull_requests.describe(pull)}")
        if pull.state == "open":
            _print_feedback(pull, pull_requests.record(run, url).sent)
        if step := pull_request_next_step(handle, run, url):
            say(f"\n{step}", dim=True)


def _only_run_with_one(number: str | None) -> str | None:
    """The run that has this pull request, or with no number an open one, if just one run does."""

    def has_one(head: Head) -> bool:
        if number:
            return any(number in (url, pull_requests.number(url)) for url in head.pull_requests)
        return any(url not in head.followed or head.followed[url].is_open for url in head.pull_requests)

    names = [name for name, head in Client.open().heads().items() if has_one(head)]
    if len(names) > 1:
        raise Refused(
            f"Several runs have a pull request: {listing(names, 20)}.", "Name one with `--run NAME`."
        )
    return next(iter(names), None)


def _print_feedback(pull: PullRequest, sent: tuple[str, ...]) -> None:
    for check in pull.failed:
        heading(f"Failed: {check.name}" + (" (sent)" if check.id in sent else ""))
        indented(f"{check.url}\n{check.text}")
    for comment in pull.comments:
        place = comment.place or "the whole change"
        heading(f"{comment.author} on {place}" + (" (sent)" if comment.id in sent else ""))
        indented(comment.text)
