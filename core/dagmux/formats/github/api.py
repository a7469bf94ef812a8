"""Asking the `gh` program for issues. It goes through `gh api`, as `gh issue list` stops at 1,000 matches."""

import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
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
_FORMS = (
    "Write `github:label=NAME` or `github:milestone=NAME`; add `,repo=OWNER/NAME` for another repository."
)
_TRUSTED = ("OWNER", "MEMBER", "COLLABORATOR", None)


class Comment(Struct):
    body: str | None = None
    author_association: str | None = None
    authorAssociation: str | None = None


class Issue(Struct):
    """An issue as either the REST API or `gh issue list --json` spells it."""

    number: int
    title: str = ""
    body: str | None = None
    state: str = "OPEN"
    url: str = ""
    html_url: str = ""
    comments: list[Comment] | int | None = None
    pull_request: dict[str, Any] | None = None
    issue_dependencies_summary: dict[str, int] | None = None
    links: list[str] = []
    """GitHub's own "blocked by" relationships, as the phrases that say the same."""

    @property
    def closed(self) -> bool:
        return self.state.lower() == "closed"

    @property
    def repo(self) -> str:
        match = re.search(r"([^/]+/[^/]+)/issues/\d+$", (self.html_url or self.url)[-300:])
        return match[1] if match else ""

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
        if len(terms["milestone"]) > 1 or not re.fullmatch(
            r"(?:\w[\w.-]*/[\w.-]+)?", " ".join(terms["repo"])
        ):
            raise Invalid(f"{source}: takes one milestone at most, and one repository as OWNER/NAME", _FORMS)
        return cls(tuple(sorted(terms["label"])), "".join(terms["milestone"]), "".join(terms["repo"]))

    @property
    def name(self) -> str:
        return "-".join(re.findall(r"\w+", self.milestone or " ".join(self.labels))).lower() or "issues"

    def __str__(self) -> str:
        terms = [
            *(("label", label) for label in self.labels),
            ("milestone", self.milestone),
            ("repo", self.repo),
        ]
        return "github:" + ",".join(f"{name}={value}" for name, value in terms if value)


def fetch(query: Query, root: Path | None) -> list[Issue]:
    """Every issue that matches, the open ones with their comments and relationships."""
    base = f"repos/{query.repo or '{owner}/{repo}'}"
    filters = {"state": "all", "labels": ",".join(query.labels)}
    if query.milestone:
        filters["milestone"] = _milestone(query, _get(f"{base}/milestones", root, state="all"))
    listed = typed(_get(f"{base}/issues", root, **filters), list[Issue], str(query))
    issues = [issue for issue in listed if issue.pull_request is None]
    within_limit(len(issues), str(query))

    def completed(issue: Issue) -> Issue:
        at = f"{base}/issues/{issue.number}"
        if issue.comments and not issue.closed:
            issue = replace(issue, comments=typed(_get(f"{at}/comments", root), list[Comment], str(query)))
        if (issue.issue_dependencies_summary or {}).get("blocked_by") and not issue.closed:
            blockers = typed(_get(f"{at}/dependencies/blocked_by", root), list[Issue], str(query))
            links = [f"blocked by {one.repo}#{one.number}" for one in blockers if not one.closed]
            issue = replace(issue, links=links)
        return issue

    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(completed, issues))


def _milestone(query: Query, milestones: list[dict[str, Any]]) -> str:
    titles = {str(one.get("title")): str(one.get("number")) for one in milestones}
    numbers = {number: number for number in titles.values()} | {
        title.lower(): titles[title] for title in titles
    }
    if query.milestone.lower() not in numbers:
        hint = nearest(query.milestone, titles) or f"Its milestones: {listing(list(titles)) or 'none'}."
        raise Invalid(f"{query}: the repository has no milestone `{query.milestone}`", hint)
    return numbers[query.milestone.lower()]


def _get(endpoint: str, root: Path | None, **filters: str) -> list[Any]:
    """The entries on all pages of `endpoint`."""
    given = urlencode({name: value for name, value in filters.items() if value} | {"per_page": 100})
    command = ["gh", "api", "--paginate", f"{endpoint}?{given}", "--jq", ".[] | tojson"]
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
        raise DagmuxError(f"`gh` could not read the issues: {cause}", hint)
    return [json.loads(line) for line in done.stdout.splitlines() if line.strip()]
