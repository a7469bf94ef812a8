"""Asking the `gh` program for issues. It goes through `gh api`, as `gh issue list` stops at 1,000 matches."""

import json
import re
import subprocess
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import urlencode

from msgspec import Struct
from msgspec.structs import replace

from dagmux.base.text import listing, nearest, one_line
from dagmux.errors import DagmuxError, Invalid
from dagmux.formats.shared.fields import typed
from dagmux.formats.shared.tasks import within_limit

TIMEOUT = 300
MOST_LOOKUPS = 200
"""How many issues outside a query are asked for their state."""
_FORMS = (
    "Write `github:label=NAME` or `github:milestone=NAME`; add `,repo=OWNER/NAME` for another repository."
)
_DROPPED = {"not_planned": "closed as not planned", "duplicate": "closed as a duplicate"}
_REPO = re.compile(r"(?:(?:https?://)?(\w[\w.:-]*)/)?(\w[\w.-]*/(?!\.+$)[\w.-]+?)(?:\.git)?/?")
_TRUSTED = ("OWNER", "MEMBER", "COLLABORATOR", None)


class _NotShown(DagmuxError):
    """GitHub has no such thing, or hides it from this login."""


class Comment(Struct):
    body: str | None = None
    author_association: str | None = None
    authorAssociation: str | None = None


class Link(Struct):
    """An issue as another one names it."""

    number: int
    state: str | None = None
    url: str = ""
    html_url: str = ""

    @property
    def closed(self) -> bool:
        return (self.state or "").lower() in ("closed", "merged")

    @property
    def repo(self) -> str:
        match = re.search(r"([^/]+/[^/]+)/(?:issues|pull)/\d+$", (self.html_url or self.url)[-300:])
        return match[1] if match else ""

    def name_in(self, repo: str) -> str:
        """`12` for an issue of `repo`, and `owner/name#12` for another's."""
        is_elsewhere = self.repo and repo and self.repo.lower() != repo.lower()
        return f"{self.repo}#{self.number}" if is_elsewhere else str(self.number)


class Connection(Struct):
    nodes: list[Link] | None = None


Links = Connection | list[Link] | None
"""A relationship as `gh --json` saves it, or as a plain list."""


def linked(links: Links) -> list[Link]:
    return (links.nodes if isinstance(links, Connection) else links) or []


class Issue(Link):
    """An issue as either the REST API or `gh issue list --json` spells it."""

    title: str = ""
    body: str | None = None
    state_reason: str | None = None
    stateReason: str | None = None
    comments: list[Comment] | int | None = None
    pull_request: dict[str, Any] | None = None
    issue_dependencies_summary: dict[str, int] | None = None
    sub_issues_summary: dict[str, float] | None = None
    parent_issue_url: str | None = None
    parent: Link | None = None
    subIssues: Links = None
    blockedBy: Links = None
    blocking: Links = None

    @property
    def dropped(self) -> str:
        """Why it was closed without being done, if it was."""
        reason = (self.state_reason or self.stateReason or "").lower()
        return _DROPPED.get(reason, "") if self.closed else ""

    @property
    def parent_link(self) -> Link | None:
        url = self.parent_issue_url or ""
        number = re.search(r"/(\d{1,9})$", url)
        return self.parent or (Link(int(number[1]), url=url) if number else None)

    @property
    def trusted_comments(self) -> list[str]:
        """Anyone can comment on a public issue, and a comment here becomes an agent's instruction."""
        comments = self.comments if isinstance(self.comments, list) else []
        return [
            c.body for c in comments if c.body and (c.author_association or c.authorAssociation) in _TRUSTED
        ]


class Query(NamedTuple):
    labels: tuple[str, ...]
    milestone: str
    repo: str
    """`OWNER/NAME`; empty for the current repository."""
    host: str = ""

    @classmethod
    def parse(cls, source: str) -> Self:
        terms: dict[str, list[str]] = {"label": [], "milestone": [], "repo": []}
        for term in re.split(r"[,&](?=\s*\w+[=:])", source.removeprefix("github:")):
            named = re.fullmatch(r"\s*(?:(\w+)=|(label|milestone|repo):)(.*)", term)
            name, value = (named[1] or named[2], named[3]) if named else ("label", term)
            if name not in terms:
                raise Invalid(f"{source}: unknown filter `{name}`", nearest(name, terms) or _FORMS)
            terms[name] += [value.strip()] if value.strip() else []
        if not terms["label"] and not terms["milestone"]:
            raise Invalid(f"{source}: names no label or milestone", _FORMS)
        repo = _REPO.fullmatch(" ".join(terms["repo"]))
        if len(terms["milestone"]) > 1 or (terms["repo"] and not repo):
            message = f"{source}: takes one milestone at most, and one repository as [HOST/]OWNER/NAME"
            raise Invalid(message, _FORMS)
        host, name = repo.groups("") if repo else ("", "")
        return cls(tuple(sorted(terms["label"])), "".join(terms["milestone"]), name, host)

    @property
    def name(self) -> str:
        return "-".join(re.findall(r"\w+", self.milestone or " ".join(self.labels))).lower() or "issues"

    def __str__(self) -> str:
        terms = [
            *(("label", label) for label in self.labels),
            ("milestone", self.milestone),
            ("repo", f"{self.host}/{self.repo}" if self.host else self.repo),
        ]
        return "github:" + ",".join(f"{name}={value}" for name, value in terms if value)


def fetch(query: Query, root: Path | None) -> list[Issue]:
    """Every issue that matches, the open ones with their comments and relationships."""
    get = partial(_get, query.host, root)
    base = _base(query.repo)
    filters = {"state": "all", "labels": ",".join(query.labels)}
    if query.milestone:
        filters["milestone"] = _milestone(query, get(f"{base}/milestones", state="all"))
    listed = typed(get(f"{base}/issues", **filters), list[Issue], str(query))
    issues = [issue for issue in listed if issue.pull_request is None]
    within_limit(len(issues), str(query))

    def completed(issue: Issue) -> Issue:
        if issue.closed:
            return issue
        at, blockers = f"{base}/issues/{issue.number}", issue.issue_dependencies_summary or {}
        if issue.comments:
            issue = replace(issue, comments=typed(get(f"{at}/comments"), list[Comment], str(query)))
        if blockers.get("blocked_by") or blockers.get("total_blocked_by"):
            links = typed(get(f"{at}/dependencies/blocked_by"), list[Link], str(query))
            issue = replace(issue, blockedBy=links)
        if (issue.sub_issues_summary or {}).get("total"):
            issue = replace(issue, subIssues=typed(get(f"{at}/sub_issues"), list[Link], str(query)))
        return issue

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(completed, issues))


def look_up(query: Query, root: Path | None, names: Sequence[str]) -> dict[str, Link]:
    """The issues called `12` or `owner/name#12`. One that GitHub does not show is left out."""

    def one(name: str) -> Link | None:
        repo, _, number = name.rpartition("#")
        try:
            (record,) = _api(query.host, root, f"{_base(repo or query.repo)}/issues/{number}", "tojson")
        except _NotShown:
            return None
        return typed(record, Link, str(query))

    with ThreadPoolExecutor(4) as pool:
        links = pool.map(one, names[:MOST_LOOKUPS])
        return {name: link for name, link in zip(names, links, strict=False) if link}


def _base(repo: str) -> str:
    return f"repos/{repo or '{owner}/{repo}'}"


def _milestone(query: Query, milestones: list[dict[str, Any]]) -> str:
    titles = {str(one.get("title")): str(one.get("number")) for one in milestones}
    numbers = {number: number for number in titles.values()} | {
        title.lower(): titles[title] for title in titles
    }
    if query.milestone.lower() not in numbers:
        hint = nearest(query.milestone, titles) or f"Its milestones: {listing(list(titles)) or 'none'}."
        raise Invalid(f"{query}: the repository has no milestone `{query.milestone}`", hint)
    return numbers[query.milestone.lower()]


def _get(host: str, root: Path | None, endpoint: str, **filters: str) -> list[Any]:
    """The entries on all pages of `endpoint`."""
    given = urlencode({name: value for name, value in filters.items() if value} | {"per_page": 100})
    return _api(host, root, f"{endpoint}?{given}", ".[] | tojson")


def _api(host: str, root: Path | None, endpoint: str, selection: str) -> list[Any]:
    command = ["gh", "api", "--paginate", endpoint, "--jq", selection]
    if host:
        command += ["--hostname", host]
    try:
        done = subprocess.run(
            command, cwd=root, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT, check=False
        )
    except FileNotFoundError:
        hint = "Install it from https://cli.github.com, then run `gh auth login`."
        raise DagmuxError("GitHub issues are read through `gh`, which is not on PATH", hint) from None
    except subprocess.TimeoutExpired:
        raise DagmuxError(f"`gh` gave no answer within {TIMEOUT} seconds", "Check the network.") from None
    if done.returncode:
        cause = one_line(done.stderr.decode(errors="replace"), 400)
        hint = "Check `gh auth status` and the GitHub remote, or add `,repo=OWNER/NAME`."
        error = _NotShown if re.search(r"HTTP (?:403|404|410)", cause) else DagmuxError
        raise error(f"`gh` could not read the issues: {cause}", hint)
    return [json.loads(line) for line in done.stdout.splitlines() if line.strip()]
