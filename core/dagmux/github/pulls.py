"""Reading a pull request: its state, its checks and its unresolved comments, in one query."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from dagmux.base.text import one_line, plain
from dagmux.errors import DagmuxError, Invalid
from dagmux.github.gh import Gh
from dagmux.github.model import Comment, FailedCheck, PullRequest

Json = dict[str, Any]

MOST_PAGES = 5
"""Checks and threads come a hundred to a page."""
LONGEST_TEXT = 4000
ADDRESS = re.compile(r"https?://(?P<host>[^/\s]+)/(?P<owner>[^/\s]+)/(?P<name>[^/\s]+)/pull/(?P<number>\d+)")
_MEMBERS = ("OWNER", "MEMBER", "COLLABORATOR")
_PASSED = ("SUCCESS", "NEUTRAL", "SKIPPED")
_PENDING = (None, "PENDING", "EXPECTED", "STALE")
QUERY = """
query Follow($owner: String!, $name: String!, $number: Int!, $checks: String, $threads: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    state isDraft headRefOid mergeable reviewDecision mergeCommit { oid }
    latestOpinionatedReviews(first: 50) { nodes { id state body authorAssociation author { login } } }
    reviewThreads(first: 100, after: $threads) {
      pageInfo { hasNextPage endCursor }
      nodes {
        isResolved isOutdated path line originalLine
        comments(last: 20) { nodes { id body isMinimized authorAssociation author { login } } }
      }
    }
    commits(last: 1) { nodes { commit { statusCheckRollup { contexts(first: 100, after: $checks) {
      pageInfo { hasNextPage endCursor }
      nodes {
        ... on CheckRun {
          id databaseId name conclusion detailsUrl title summary
          checkSuite { app { slug } workflowRun { event workflow { name } } }
        }
        ... on StatusContext { id context state targetUrl description }
      }
    } } } } }
  } }
}"""


class Address(NamedTuple):
    host: str
    owner: str
    name: str
    number: str

    @classmethod
    def of(cls, url: str) -> "Address":
        if not (found := ADDRESS.fullmatch(url)):
            raise Invalid(f"{one_line(url)} is not the address of a pull request.")
        return cls(**found.groupdict())

    @property
    def repository(self) -> str:
        """The repository's path in the REST API."""
        return f"repos/{self.owner}/{self.name}"


class Look(NamedTuple):
    pull: PullRequest
    not_before: float
    """When the next look is in order, where little of the rate limit is left; else 0."""


def look(gh: Gh, url: str) -> Look:
    at = Address.of(url)
    found: dict[str, list[Json]] = {"checks": [], "threads": []}
    variables = {"query": QUERY, "owner": at.owner, "name": at.name}
    for _ in range(MOST_PAGES):
        fields = (f"--raw-field={name}={value}" for name, value in variables.items())
        response = gh.api(at.host, "graphql", f"--field=number={at.number}", *fields)
        pull = _dig(parse(response.body), "data", "repository", "pullRequest")
        if not pull:
            raise DagmuxError(f"GitHub shows no pull request {url}.", "Check `gh auth status`.")
        commit = next(iter(_nodes(pull["commits"])), {})
        pages = {
            "checks": _dig(commit, "commit", "statusCheckRollup", "contexts"),
            "threads": pull["reviewThreads"],
        }
        for name, page in pages.items():
            found[name] += _nodes(page)
            if cursor := _dig(page, "pageInfo", "endCursor"):
                variables[name] = cursor
        if not any(_dig(page, "pageInfo", "hasNextPage") for page in pages.values()):
            break
    return Look(_pull_request(pull, found["checks"], found["threads"]), response.not_before)


def parse(body: str) -> Any:
    try:
        return json.loads(body)
    except ValueError:
        raise DagmuxError(f"GitHub's answer is not JSON: {one_line(body)}", "Check the network.") from None


def _dig(value: Any, *keys: str) -> Any:
    """GraphQL gives null for whatever is deleted, or hidden from this login."""
    for key in keys:
        value = value and value.get(key)
    return value


def _nodes(connection: Json | None) -> list[Json]:
    return [node for node in _dig(connection, "nodes") or () if node]


def _pull_request(pull: Json, checks: Sequence[Json], threads: Sequence[Json]) -> PullRequest:
    # A check that ran again on the same commit is listed each time, and only its last run counts.
    in_order = sorted(checks, key=lambda check: check.get("databaseId") or 0)
    latest = {(_name(check), _dig(check, "checkSuite", "workflowRun", "event")): check for check in in_order}
    results = [(check.get("conclusion") or check.get("state"), check) for check in latest.values()]
    review = pull["reviewDecision"]
    return PullRequest(
        state=pull["state"].lower(),
        head=pull["headRefOid"],
        draft=pull["isDraft"],
        conflicts=pull["mergeable"] == "CONFLICTING",
        review=review and review.lower().replace("_", " "),
        passed=sum(result in _PASSED for result, _ in results),
        pending=sum(result in _PENDING for result, _ in results),
        failed=tuple(_failed(check) for result, check in results if result not in (*_PASSED, *_PENDING)),
        comments=tuple(_comments(_nodes(pull["latestOpinionatedReviews"]), threads)),
        merged_as=_dig(pull, "mergeCommit", "oid") or "",
    )


def _name(check: Json) -> str:
    workflow = _dig(check, "checkSuite", "workflowRun", "workflow", "name")
    return " / ".join(filter(None, [workflow, check.get("name") or check.get("context")]))


def _failed(check: Json) -> FailedCheck:
    said = "\n".join(filter(None, [check.get("title"), check.get("summary"), check.get("description")]))
    return FailedCheck(
        id=check["id"],
        name=one_line(_name(check), 100),
        url=one_line(check.get("detailsUrl") or check.get("targetUrl") or "", 300),
        text=_visible(said),
        job=check["databaseId"] if _dig(check, "checkSuite", "app", "slug") == "github-actions" else None,
    )


def _comments(reviews: Sequence[Json], threads: Sequence[Json]) -> Iterator[Comment]:
    for review in reviews:
        if review["state"] == "CHANGES_REQUESTED" and review["body"].strip():
            yield _comment([review], "")
    for thread in threads:
        shown = [comment for comment in _nodes(thread["comments"]) if not comment["isMinimized"]]
        if shown and not thread["isResolved"]:
            line = thread["line"] or thread["originalLine"]
            place = one_line(f"{thread['path']}:{line}" if line else thread["path"], 300)
            yield _comment(shown, f"{place} (outdated)" if thread["isOutdated"] else place)


def _comment(thread: Sequence[Json], place: str) -> Comment:
    authors = [one_line(_dig(comment, "author", "login") or "ghost", 60) for comment in thread]
    texts = [_visible(comment["body"]) for comment in thread]
    replies = (f"{author} replies: {text}" for author, text in zip(authors[1:], texts[1:], strict=True))
    by_members = all(comment["authorAssociation"] in _MEMBERS for comment in thread)
    return Comment(thread[-1]["id"], authors[0], "\n\n".join([texts[0], *replies]), place, by_members)


def _visible(markdown: str) -> str:
    """The text without its HTML comments, which an agent would read and GitHub shows to no person."""
    text = plain(re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", markdown)).strip()
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}…"
