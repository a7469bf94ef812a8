"""Which issues wait for which, by GitHub's own relationships and by what the issues say."""

from collections.abc import Sequence

from dagmux.formats.github import issue_text
from dagmux.formats.github.api import Issue, Link, linked


class Relations:
    """An issue's name here is `12`, or `owner/name#12` where it belongs to another repository."""

    def __init__(self, issues: Sequence[Issue]) -> None:
        self.issues = {str(issue.number): issue for issue in issues}
        self.outside: dict[str, Link] = {}
        """The issues outside the plan whose state is known."""
        self.blockers: dict[str, dict[str, None]] = {id: {} for id in self.issues}
        self._sub_issues: dict[str, dict[str, None]] = {id: {} for id in self.issues}
        for id, issue in self.issues.items():
            self._add_stated(id, issue)
            self._add_linked(id, issue)
        self.children = {
            id: own
            for id, names in self._sub_issues.items()
            if (own := [n for n in names if n in self.issues])
        }
        """For each epic, its sub-issues in the plan."""

    def unknown(self) -> list[str]:
        """The issues outside the plan that an open one waits for, and whose state is not known."""
        waiting = (id for id, issue in self.issues.items() if not issue.closed)
        return list(dict.fromkeys(name for id in waiting for name in self.unknown_for(id)))

    def unknown_for(self, id: str) -> list[str]:
        return [name for name in self._awaited_outside(id) if name not in self.outside]

    def open_outside(self, id: str) -> list[str]:
        """The blockers and sub-issues of an open issue that are open too, and that the plan will not do."""
        names = () if self.issues[id].closed else self._awaited_outside(id)
        return [name for name in names if name in self.outside and not self.outside[name].closed]

    def _awaited_outside(self, id: str) -> list[str]:
        return [name for name in self.blockers[id] | self._sub_issues[id] if name not in self.issues]

    def _add_stated(self, id: str, issue: Issue) -> None:
        body = issue.body or ""
        for text in (body, *issue.trusted_comments):
            for blocks, other in issue_text.references(text, issue.repo):
                if blocks:
                    _relate(self.blockers, other, id)
                else:
                    _relate(self.blockers, id, other)
        for child in issue_text.sub_issues(body, issue.repo):
            _relate(self._sub_issues, id, child)
        for parent in issue_text.parents(body, issue.repo):
            _relate(self._sub_issues, parent, id)

    def _add_linked(self, id: str, issue: Issue) -> None:
        for relation, links in ((self.blockers, issue.blockedBy), (self._sub_issues, issue.subIssues)):
            for link in linked(links):
                name = link.name_in(issue.repo)
                _relate(relation, id, name)
                if link.state and name not in self.issues:
                    self.outside[name] = link
        for link in linked(issue.blocking):
            _relate(self.blockers, link.name_in(issue.repo), id)
        if parent := issue.parent_link:
            _relate(self._sub_issues, parent.name_in(issue.repo), id)


def _relate(relation: dict[str, dict[str, None]], later: str, earlier: str) -> None:
    if later in relation and later != earlier:
        relation[later][earlier] = None
