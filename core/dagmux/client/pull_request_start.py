"""Finding and fetching the pull request that a session is to continue. Nothing of it is run here."""

import re
from pathlib import Path

import msgspec

from dagmux.errors import DagmuxError, Refused
from dagmux.git.command import Git
from dagmux.github.gh import Gh
from dagmux.run.session import PullRequestHead, Session


class Owner(msgspec.Struct):
    login: str = ""


class Repository(msgspec.Struct):
    name: str = ""


class PullRequest(msgspec.Struct, rename="camel"):
    url: str
    title: str
    state: str
    base_ref_name: str
    head_ref_name: str
    head_ref_oid: str
    is_cross_repository: bool
    head_repository_owner: Owner | None = None
    head_repository: Repository | None = None


def find(root: Path, number: int, branch: str | None, name: str) -> tuple[Session, str, str]:
    """Return the session, the pull request's title, and the branch that it is to be merged into."""
    fields = ",".join(PullRequest.__struct_encode_fields__)
    answer = Gh(root).out(
        "pr", "view", str(number), "--json", fields, hint="`gh pr list` shows the open ones."
    )
    try:
        pull = msgspec.json.decode(answer, type=PullRequest)
    except msgspec.DecodeError as error:
        raise DagmuxError(f"gh's answer cannot be read: {error}.", "Install a newer gh.") from None
    if pull.state != "OPEN":
        hint = "Reopen it, or start with --from REF."
        if pull.state == "MERGED":
            hint = "Pull its base branch, and start a session there without --pr."
        raise Refused(f"Pull request {number} is {pull.state.lower()}.", hint)
    git, head = Git(root), pull.head_ref_oid
    home = pull.url.rsplit("/pull/", 1)[0]
    remote, address = _remote_of(git, home)
    if not git.resolve(f"{head}^{{commit}}"):
        git.out(
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-recurse-submodules",
            "--",
            remote,
            f"refs/pull/{number}/head",
        )
    if not git.resolve(f"{head}^{{commit}}"):
        raise Refused(f"Pull request {number} has changed just now.", "Run the command again.")
    if pull.is_cross_repository:
        remote = _fork_address(pull, address)
    # A stranger chooses the name of a fork's branch, and it is often `main`.
    branch = branch or (name if pull.is_cross_repository else pull.head_ref_name)
    local = git.resolve(f"refs/heads/{branch}")
    if local and not (git.contains(local, head) or git.contains(head, local)):
        message = f"The branch {branch} and pull request {number} each have commits that the other lacks."
        raise Refused(message, "Give --branch another name.")
    continued = PullRequestHead(pull.url, remote, pull.head_ref_name, pull.is_cross_repository)
    return Session(head, branch, pull_request=continued), pull.title, pull.base_ref_name


def _remote_of(git: Git, home: str) -> tuple[str, str]:
    """Return the remote of the repository at the address `home`, and that remote's own address."""
    rows = git.run("config", "--get-regexp", r"^remote\..*\.url$").text.splitlines()
    urls = {
        key.removeprefix("remote.").removesuffix(".url"): url
        for key, _, url in (r.partition(" ") for r in rows)
    }
    path = re.escape("/".join(home.split("/")[-2:]))
    for name, url in urls.items():
        if re.search(rf"(?i)[/:]{path}(\.git)?/?$", url):
            return name, url
    return ("origin" if "origin" in urls else f"{home}.git"), f"{home}.git"


def _fork_address(pull: PullRequest, address: str) -> str:
    """The fork is reached as the repository itself is, by ssh or by https."""
    owner, repository = pull.head_repository_owner, pull.head_repository
    if not (owner and owner.login and repository and repository.name):
        raise Refused("The fork of that pull request has been deleted.", "Start with --from REF instead.")
    return re.sub(r"[^/:]+/[^/:]+/?$", lambda _: f"{owner.login}/{repository.name}.git", address)
