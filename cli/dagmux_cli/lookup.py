"""Finding the run that a command means, and sending it a request."""

from dagmux.base.text import listing
from dagmux.client.choice import Purpose, live_runs
from dagmux.client.connection import Client
from dagmux.client.handle import RunHandle
from dagmux.run.requests import AnyRequest
from dagmux_cli.terminal import say


def find_run(name: str | None, purpose: Purpose = "read", subject: str | None = None) -> RunHandle:
    """The run that a command means. `subject` is the task or decision that the command names."""
    client = Client.open()
    handle = client.find(name, purpose, subject)
    if name is None:
        explain_default(client, handle.name)
    return handle


def explain_default(client: Client, chosen: str) -> None:
    """Where the newest run is finished and another is live, say on stderr which of them was taken."""
    heads = client.heads()
    if heads[chosen].session:
        return
    heads = {name: head for name, head in heads.items() if not head.session}
    newest, live = [*heads][-1], live_runs(heads)
    if not live or newest in live:
        return
    if chosen == newest:
        choice = f"This is `{chosen}`, the newest run. Also live: {listing(live)}"
    else:
        choice = f"This is `{chosen}`, the live run. The newest, `{newest}`, is {heads[newest].state}"
    say(f"{choice}; name one with --run.", "yellow", err=True)


def send_request(
    name: str | None, request: AnyRequest, subject: str | None = None, *, purpose: Purpose = "steer"
) -> None:
    """Send a request to the run that is meant, and print the reply."""
    say(find_run(name, purpose, subject).request(request))
