"""Pull requests for the stand-in GitHub, on real bare repositories.

It refuses what GitHub's documentation says that GitHub refuses: a head or a base that is no branch, a fork's
head without its owner, no commits between the two, a second open pull request, a blank title, a body of over
65,536 characters, a connection without a `first` or `last` of 1 to 100, and an expired log.
"""

import re
import subprocess
import threading
from itertools import count

from tests.support.github import HOST, REMOTE, REPO, Raw

OWNER, NAME = REPO.split("/")
CONNECTIONS = ("pullRequests", "reviewThreads", "comments", "commits", "contexts", "latestOpinionatedReviews")

_moving_head = threading.Lock()


class Refusal(Exception):
    def __init__(self, message, kind="UNPROCESSABLE"):
        self.error = {"type": kind, "message": message}


def host_repository(rig, github):
    """Put the rig's repository on `github` as `origin`, with `main` pushed. Returns its `Pulls`."""
    pulls = Pulls(rig, github)
    rig.env |= github.env(rig.home)
    rig.git("init", "-q", "--bare", "-b", "main", pulls.remote)
    rig.git("remote", "add", "origin", REMOTE)
    rig.git("remote", "set-url", "--push", "origin", pulls.remote)
    rig.git("push", "-q", "origin", "main")
    return pulls


class Pulls(list):
    """The repository's pull requests, as dictionaries with GraphQL's field names. Numbers begin at 100."""

    def __init__(self, rig, github):
        super().__init__()
        self.remote = rig.folder / "remote"
        self.default_branch = "main"
        self._rig, self._logs, self._ids = rig, {}, count(1000)
        github.routes |= {
            ("POST", "/graphql"): self._graphql,
            ("GET", rf"/repos/{REPO}/pulls/(\d+)"): self._rest,
            ("PATCH", rf"/repos/{REPO}/pulls/(\d+)"): self._rest,
            ("GET", rf"/repos/{REPO}/actions/jobs/(\d+)/logs"): self._log_link,
            ("GET", r"/blobs/(\d+)"): self._log,
            ("GET", rf"/([\w-]+)/{NAME}\.git/info/refs"): self._upload_pack,
            ("POST", rf"/([\w-]+)/{NAME}\.git/git-upload-pack"): self._upload_pack,
        }

    # What people and CI do

    def fork(self, owner, remote=None):
        """The bare repository of `owner`'s fork. With `remote`, the rig gets a remote of that name for it."""
        folder = self._folder(owner)
        if not folder.exists():
            self._rig.git("clone", "-q", "--bare", self.remote, folder)
        if remote:
            self._rig.git("remote", "add", remote, f"http://{HOST}/{owner}/{NAME}.git")
            self._rig.git("remote", "set-url", "--push", remote, folder)
        return folder

    def open(self, branch, fork=None, base="main", title="A change"):
        """Push a local branch, to a fork if one is named, and open its pull request."""
        self._rig.git("push", "-q", self.fork(fork) if fork else self.remote, branch)
        return self._create({"headRefName": f"{fork or OWNER}:{branch}", "baseRefName": base, "title": title})

    def set_check(self, pull, name, conclusion, log="", app="github-actions", **fields):
        """Run a check on the head. A `conclusion` of None still runs, and a `log` of None has expired."""
        job = next(self._ids)
        self._logs[job] = log
        workflow = {"event": "pull_request", "workflow": {"name": "CI"}} if app == "github-actions" else None
        check = {
            "id": f"CR{job}",
            "databaseId": job,
            "name": name,
            "conclusion": conclusion,
            "detailsUrl": f"http://{HOST}/{REPO}/actions/runs/1/job/{job}",
            "checkSuite": {"app": {"slug": app}, "workflowRun": workflow},
            **fields,
        }
        pull["checks"].setdefault(self._follow_branch(pull), []).append(check)

    def comment(self, pull, body, thread=None, author="ada", association="MEMBER", path="a.txt", line=1):
        """Begin a review thread, or reply in one. Returns the thread."""
        if thread is None:
            thread = {"isResolved": False, "isOutdated": False, "path": path, "line": line}
            thread |= {"originalLine": line, "comments": {"nodes": []}}
            pull["threads"].append(thread)
        said = {"id": f"C{next(self._ids)}", "body": body, "isMinimized": False}
        who = {"author": author and {"login": author}, "authorAssociation": association}
        thread["comments"]["nodes"].append(said | who)
        return thread

    def squash(self, pull):
        """Merge by squash, and delete the branch."""
        head, base = self._follow_branch(pull), pull["baseRefName"]
        tree = self._git("merge-tree", "--write-tree", base, head)
        author = ("-c", "user.name=GitHub", "-c", "user.email=noreply@example.invalid")
        commit = self._git(*author, "commit-tree", "-p", base, "-m", pull["title"], tree)
        self._git("update-ref", f"refs/heads/{base}", commit)
        pull |= {"state": "MERGED", "mergeCommit": {"oid": commit}}
        self._git("update-ref", "-d", f"refs/heads/{pull['headRefName']}", owner=_head_owner(pull))

    # The API

    def _graphql(self, query, body):
        text, variables = body["query"], body.get("variables") or {}
        try:
            _check_connections(text)
            return {"data": self._data(text, variables)}
        except Refusal as refusal:
            return {"data": {"repository": None}, "errors": [refusal.error]}

    def _data(self, text, variables):
        if "createPullRequest" in text:
            pull = self._create(variables["input"])
            return {"createPullRequest": {"pullRequest": {"id": pull["id"], "url": pull["url"]}}}
        if number := re.search(r"pullRequest\(number: *\$(\w+)", text):
            return {
                "repository": {"pullRequest": self._view(self._numbered(variables[number[1]]), variables)}
            }
        if "pullRequests(" in text:
            wanted = variables.get("states") or ("OPEN", "CLOSED", "MERGED")
            same = (p for p in self if p["headRefName"] == variables["headRefName"] and p["state"] in wanted)
            return {"repository": {"pullRequests": {"nodes": [self._view(pull, {}) for pull in same]}}}
        owners = dict(re.findall(r'(repo_\d+): repository\(owner: "([^"]+)"', text))
        if owners:
            return {"viewer": {"login": OWNER}} | {key: self._repository(one) for key, one in owners.items()}
        return {"repository": self._repository(variables.get("owner", OWNER))}

    def _repository(self, owner):
        if not self._folder(owner).exists():
            raise Refusal(f"Could not resolve to a Repository with the name '{owner}/{NAME}'.", "NOT_FOUND")
        return {
            "id": f"R-{owner}",
            "name": NAME,
            "nameWithOwner": f"{owner}/{NAME}",
            "url": f"http://{HOST}/{owner}/{NAME}",
            "owner": {"login": owner},
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": self.default_branch},
        }

    def _create(self, given):
        owner, _, branch = given["headRefName"].rpartition(":")
        owner, base = owner or OWNER, given["baseRefName"]
        head = self._tip(owner, branch)
        if not given.get("title", "").strip():
            raise Refusal("Title can't be blank")
        if len(given.get("body", "")) > 65_536:
            raise Refusal("Body is too long (maximum is 65536 characters)")
        if not head:
            raise Refusal("Head sha can't be blank, Head ref must be a branch")
        if not self._tip(OWNER, base):
            raise Refusal("Base sha can't be blank, Base ref must be a branch")
        self._git("fetch", "-q", self._folder(owner), head)
        if not self._git("rev-list", f"{base}..{head}"):
            raise Refusal(f"No commits between {base} and {branch}")
        taken = [(_head_owner(p), p["headRefName"], p["baseRefName"]) for p in self if p["state"] == "OPEN"]
        if (owner, branch, base) in taken:
            raise Refusal(f"A pull request already exists for {owner}:{branch}.")
        number = 100 + len(self)
        pull = {"body": "", **given, "id": f"PR{number}", "number": number, "state": "OPEN", "isDraft": False}
        pull |= {"url": f"http://{HOST}/{REPO}/pull/{number}", "author": {"login": owner}}
        pull |= {"headRefName": branch, "headRefOid": "", "headRepositoryOwner": {"login": owner}}
        pull |= {"headRepository": {"name": NAME, "nameWithOwner": f"{owner}/{NAME}"}}
        pull |= {"isCrossRepository": owner != OWNER, "maintainerCanModify": owner != OWNER}
        pull |= {"mergeable": "MERGEABLE", "reviewDecision": None, "checks": {}, "threads": [], "reviews": []}
        self._follow_branch(pull)
        self.append(pull)
        return pull

    def _numbered(self, number):
        if not 100 <= int(number) < 100 + len(self):
            raise Refusal(f"Could not resolve to a PullRequest with the number of {number}.", "NOT_FOUND")
        return self[int(number) - 100]

    def _view(self, pull, variables):
        checks = pull["checks"].get(self._follow_branch(pull))
        rollup = checks and {"contexts": _page(checks, variables.get("checks"))}
        return {key: value for key, value in pull.items() if key not in ("checks", "threads", "reviews")} | {
            "commits": {"nodes": [{"commit": {"oid": pull["headRefOid"], "statusCheckRollup": rollup}}]},
            "reviewThreads": _page(pull["threads"], variables.get("threads")),
            "latestOpinionatedReviews": {"nodes": pull["reviews"]},
        }

    def _rest(self, query, body, number):
        if len((body or {}).get("body", "")) > 65_536:
            return Raw(422, b'{"message": "Validation Failed"}')
        self._numbered(number).update(body or {})
        return self._numbered(number)

    def _log_link(self, query, body, job):
        if self._logs.get(int(job)) is None:
            return Raw(410, b'{"message": "Gone"}')
        return Raw(302, b"", {"Location": f"http://blobs.{HOST}/blobs/{job}"})

    def _log(self, query, body, job):
        return Raw(200, self._logs[int(job)].encode(), {"Content-Type": "text/plain"})

    # The repositories

    def _upload_pack(self, query, body, owner):
        command = ["git", "upload-pack", "--stateless-rpc", self._folder(owner)]
        if body is None:
            refs = subprocess.check_output([*command, "--advertise-refs"])
            kind = {"Content-Type": "application/x-git-upload-pack-advertisement"}
            return Raw(200, b"001e# service=git-upload-pack\n0000" + refs, kind)
        pack = subprocess.run(command, input=body, capture_output=True).stdout
        return Raw(200, pack, {"Content-Type": "application/x-git-upload-pack-result"})

    def _follow_branch(self, pull):
        """An open pull request's head, and its `refs/pull/N/head`, move with its branch."""
        owner = _head_owner(pull)
        tip = pull["state"] == "OPEN" and self._tip(owner, pull["headRefName"])
        if tip and tip != pull["headRefOid"]:
            with _moving_head:  # The engine and a command may ask at once, each on a thread of its own.
                self._git("fetch", "-q", self._folder(owner), f"+{tip}:refs/pull/{pull['number']}/head")
            pull["headRefOid"] = tip
        return pull["headRefOid"]

    def _tip(self, owner, branch):
        if not self._folder(owner).exists():
            return ""
        return self._git("rev-parse", "-q", "--verify", f"refs/heads/{branch}", owner=owner, check=False)

    def _folder(self, owner):
        return self.remote if owner == OWNER else self.remote.with_name(f"fork-{owner}")

    def _git(self, *args, owner=OWNER, check=True):
        return self._rig.git(*args, cwd=self._folder(owner), check=check)


def _head_owner(pull):
    return pull["headRepositoryOwner"]["login"]


def _page(nodes, after):
    start = int(after or 0)
    shown = nodes[start : start + 100]
    end = str(start + len(shown)) if shown else None
    return {"nodes": shown, "pageInfo": {"hasNextPage": start + 100 < len(nodes), "endCursor": end}}


def _check_connections(text):
    for name, arguments in re.findall(
        rf"\b({'|'.join(CONNECTIONS)})\s*(\([^)]*\))?\s*{{(?!\s*totalCount)", text
    ):
        size = re.search(r"(?:first|last): *(\d+|\$)", arguments)
        if not size:
            raise Refusal(f"You must provide a `first` or `last` value for `{name}`.", "MISSING_PAGINATION")
        if size[1] != "$" and not 1 <= int(size[1]) <= 100:
            raise Refusal(f"Requesting {size[1]} records on `{name}` exceeds 100.", "EXCESSIVE_PAGINATION")
