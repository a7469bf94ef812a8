"""Opening a pull request, in the repository itself or from a fork of it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from dagmux.base.text import one_line
from dagmux.errors import DagmuxError
from dagmux.github.gh import Gh
from dagmux.github.pulls import ADDRESS, Address, parse

AFTER_PUSH = "The work is pushed. Mend that, and land again."
_OWNER = re.compile(r"(?:(?:https?|ssh|git)://[^/]+/|[^/:]+:(?!//)/?)(?P<owner>[\w.-]+)/[^/]+/?")


class Target(NamedTuple):
    """The repository in which pull requests are opened."""

    url: str
    default_branch: str
    fork_owner: str
    """The owner of the fork that holds the branches; empty where the repository itself does."""


def find_target(gh: Gh, remote_urls: Sequence[str]) -> Target:
    """The repository that `gh` takes for this checkout's. `remote_urls` say where the branches are pushed."""
    named = [gh.env["GH_REPO"]] if gh.env.get("GH_REPO") else []
    hint = "Nothing was pushed. `gh repo set-default` names the repository."
    found = parse(gh.out("repo", "view", "--json", "url,owner,defaultBranchRef", "--", *named, hint=hint))
    owner = next((match["owner"] for url in remote_urls if (match := _OWNER.fullmatch(url))), "")
    is_fork = owner.lower() != found["owner"]["login"].lower()
    return Target(found["url"], found["defaultBranchRef"]["name"], owner if is_fork else "")


def open_pull_request(
    gh: Gh, target: Target, branch: str, base: str, title: str, body: str, closing: Sequence[str] = ()
) -> str:
    """Return the address of the branch's pull request. One that is open only gains the `closing` lines."""
    head = f"{target.fork_owner}:{branch}" if target.fork_owner else branch
    options = ("--repo", target.url, "--head", head, "--base", base, "--title", one_line(title, 200))
    body = "\n\n".join(filter(None, [body, "\n".join(closing)]))
    try:
        return gh.out("pr", "create", *options, "--body", body, hint=AFTER_PUSH).rpartition("\n")[2]
    except DagmuxError as error:
        found = ADDRESS.search(error.message)
        if not found or "already exists" not in error.message:
            raise
    if closing:
        # Somebody may have edited the description since, so it is only added to.
        at = Address.of(found[0])
        call = ("api", "--hostname", at.host, f"{at.repository}/pulls/{at.number}")
        body = gh.out(*call, "--jq", '.body // ""', hint=AFTER_PUSH)
        if new := [line for line in closing if line not in body.splitlines()]:
            gh.out(*call, "--method=PATCH", "--raw-field=body=" + "\n".join([body, *new]), hint=AFTER_PUSH)
    return found[0]
