"""Turning the options of `dagmux new` into its request. Bad input is found before anything is made."""

import re
import shutil
import unicodedata
from itertools import count
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dagmux.base.folders import existing
from dagmux.base.text import nearest, one_line, plain, size_text, slug
from dagmux.client import hosts, prepare
from dagmux.client.connection import Client
from dagmux.config.pins import with_settings
from dagmux.errors import Invalid, Refused, Usage
from dagmux.git import locate, refs
from dagmux.plan.model import RESERVED_IDS, Plan, Task
from dagmux.run.places import LOCAL
from dagmux.run.requests import Start
from dagmux.run.session import FORMAT, Session

MOST_PROMPT_BYTES = 100_000
"""The prompt is one argument of the agent's command line, and Linux takes 131,072 bytes for that."""
NAME_WORDS, NAME_CHARACTERS = 4, 32
APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
FILLERS = frozenset({
    "a", "an", "the", "this", "that", "these", "those", "to", "of", "in", "on", "for", "with", "and", "or",
    "is", "are", "it", "its", "my", "our", "me", "we", "i", "you", "can", "could", "would", "please",
})  # fmt: skip
FROM_THE_CHECKOUT = {"worktree.copy": (), "worktree.link": (), "worktree.include": False}
"""A stranger's code gets none of the user's untracked files, which is where secrets are."""


class Wanted(Struct, frozen=True):
    """The options of `dagmux new`."""

    prompt: str = ""
    name: str | None = None
    branch: str | None = None
    start: str | None = None
    pr: int | None = None
    worktree: Path | None = None
    onto: str | None = None
    agent: str | None = None
    model: str | None = None
    host: str | None = None
    copy: bool = False


class Proposal(NamedTuple):
    """A session that is ready to start, once the operator has agreed to what is not empty here."""

    start: Start
    commands: str
    """The repository's commands and the new hosts, in words. `--yes` agrees to these."""
    fork: str
    """What it means to run a fork's head commit, in words. Only a yes for that commit agrees to this."""


class Origin(NamedTuple):
    session: Session
    title: str = ""
    onto: str | None = None


def propose(client: Client, wanted: Wanted) -> Proposal:
    _check(wanted)
    root = client.repo.root
    known = locate.branches(root)
    name = _name(client, wanted, known)
    session, title, onto = _origin(client, wanted, name, known)
    onto = _onto(root, wanted.onto or onto, session, known)
    is_plain = not (wanted.start or wanted.branch or wanted.worktree or wanted.pr or wanted.onto)
    if is_plain or not locate.count_commits(client.repo.common, session.start, without=f"refs/heads/{onto}"):
        session = replace(session, began_on_base=True)
    task = Task(name, title or ("" if wanted.prompt.strip() else name), wanted.prompt, model=wanted.model)
    plan = Plan(name, f"{FORMAT}:{name}", FORMAT, (task,), base=onto)
    options = prepare.Options(agent=wanted.agent, hosts=(wanted.host,) if wanted.host else ())
    setup = prepare.setup_for(client, plan, options, name)
    is_fork = bool(session.pull_request and session.pull_request.is_fork)
    left_out = FROM_THE_CHECKOUT if is_fork and not wanted.copy else {}
    config = with_settings(setup.config, {"merge.history": "linear", **left_out})
    setup = replace(
        setup, config=config, pinned=tuple(left_out), subfolder="" if session.worktree else setup.subfolder
    )

    if not (session.worktree or (wanted.host and wanted.host != LOCAL)):
        _require_room(client, config.min_free_mb)

    asks = [finding.message for finding in hosts.first_use(client, setup)]
    if not prepare.has_agreed_to_commands(client, setup):
        asks.insert(
            0, f"Your settings and this repository's dagmux.toml set:{prepare.describe_commands(setup)}"
        )
    fork = ""
    if is_fork:
        fork = (
            f"Pull request {wanted.pr} is from a fork, so {session.start[:12]} is a stranger's code. "
            "Set-up, hooks, gates and the agent would run it with your rights. "
            f"`git diff {onto}...{session.start[:12]}` shows it."
        )
    return Proposal(Start(setup, (task,), 1, yes=True, session=session), "\n".join(asks), fork)


def names_commit(proposal: Proposal, given: str) -> bool:
    """Whether `given` is the fork's head commit, to seven digits or more."""
    session = proposal.start.session
    return session is not None and len(given) >= 7 and session.start.startswith(given.lower())


def _require_room(client: Client, megabytes: int) -> None:
    for folder in (client.repo.home, client.repo.common):
        if (free := shutil.disk_usage(existing(folder)).free) < megabytes * 10**6:
            raise Refused(
                f"Only {size_text(free)} is free for {folder}, so no session starts.",
                "Make room, as with `dagmux clean --all`, or lower `min_free_mb`.",
            )


def _require_free(client: Client, branch: str) -> None:
    """A branch can be checked out in one worktree only, which may be on another host."""
    for name, head in client.heads().items():
        if head.session and not head.session.closed and client.load(name).progress[name].branch == branch:
            hint = f"`dagmux --run {name}` opens it, and `--from {branch}` starts another from its commits."
            raise Refused(f"The session `{name}` works on the branch {branch}.", hint)
    if (folder := locate.checkouts(client.repo.root).get(branch)) is None:
        return
    if folder.is_relative_to(client.repo.home):
        hint = f"That worktree is a task's. Start a new branch from it with `--from {branch}`."
    elif (folder / ".git").is_dir():
        hint = f"Switch that checkout to another branch, or start a new one with `--from {branch}`."
    else:
        hint = f"Work there with `dagmux new --worktree {folder}`, or switch that worktree to another branch."
    raise Refused(f"The branch {branch} is checked out in {folder}.", hint)


def name_for(prompt: str) -> str:
    """Return the first words of the prompt that say something, as a name."""
    letters = unicodedata.normalize("NFKD", plain(prompt[:500]).casefold())
    text = "".join(one for one in letters if not unicodedata.combining(one) and one not in APOSTROPHES)
    words = [word for word in re.findall(r"[a-z0-9]+", text) if word not in FILLERS]
    name = "-".join(words[:NAME_WORDS])
    while len(name) > NAME_CHARACTERS and "-" in name:
        name = name.rpartition("-")[0]
    return name[:NAME_CHARACTERS] or "session"


def _check(wanted: Wanted) -> None:
    if sum(one is not None for one in (wanted.start, wanted.pr, wanted.worktree)) > 1:
        raise Usage("--from, --pr and --worktree each say where the session starts.", "Give one of them.")
    if wanted.worktree and wanted.branch:
        raise Usage("--worktree continues the branch that is checked out there.", "Leave out --branch.")
    if wanted.worktree and wanted.host not in (None, LOCAL):
        raise Usage("--worktree names a folder of this machine.", "Leave out --host.")
    if (size := len(wanted.prompt.encode())) > MOST_PROMPT_BYTES:
        message = f"The prompt has {size:,} bytes, and the limit is {MOST_PROMPT_BYTES:,}."
        raise Invalid(message, "Put it in a file, and name that file in the prompt.")
    if "\0" in wanted.prompt:
        raise Invalid("The prompt holds a NUL character, which no command line can.", "Type it again.")


def _name(client: Client, wanted: Wanted, known: dict[str, bool]) -> str:
    heads = client.heads()

    def is_taken(name: str) -> bool:
        return name in heads or name in RESERVED_IDS or client.repo.run(name).folder.exists()

    if (name := wanted.name) is not None:
        if slug(name) != name:
            message = f"`{one_line(name, 60)}` cannot name a session."
            raise Usage(message, "Use up to 40 small letters, digits, `_` and `-`, such as `fix-login`.")
        if is_taken(name):
            session = heads[name].session if name in heads else None
            hint = "Choose another with --name."
            if session:
                command = f"resume --run {name}" if session.closed else f"--run {name}"
                hint += f" `dagmux {command}` goes on with that session."
            raise Refused(f"The name `{name}` is in use.", hint)
        return name
    if wanted.pr is not None:
        stem = f"pr-{wanted.pr}"
    elif wanted.worktree and not wanted.prompt:
        stem = name_for(wanted.worktree.resolve().name)
    else:
        stem = name_for(wanted.prompt or wanted.branch or "")
    makes_branch = not (wanted.branch or wanted.worktree or wanted.pr)
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return next(one for one in names if not (is_taken(one) or (makes_branch and _in_the_way(one, known))))


def _origin(client: Client, wanted: Wanted, name: str, known: dict[str, bool]) -> Origin:
    root = client.repo.root
    if wanted.worktree:
        return _in_worktree(client, wanted.worktree)
    if wanted.pr is not None:
        from dagmux.client.pull_request_start import find

        session, title, base = find(root, wanted.pr, wanted.branch, name)
        _require_usable(client, session.branch, known)
        return Origin(session, one_line(title, 200), base if base in known else None)
    branch = wanted.branch or name
    if branch in known and (wanted.start or not wanted.branch):
        hint = f"Continue it with `--branch {branch}` and no --from, or choose another name."
        raise Refused(f"There is already a branch {branch}.", hint)
    _require_usable(client, branch, known)
    if branch in known:
        start = _commit(root, f"refs/heads/{branch}")
        # The files that `close` committed have met no hook and no review, so they count as this one's work.
        query = ("log", "-1", "-z", "--no-show-signature", "--format=%s", start, "--not", "--remotes", "--")
        if any(map(refs.is_uncommitted_subject, locate.output_of(root, *query))):
            start = _commit(root, f"{start}^")
        return Origin(Session(start, branch))
    if wanted.start is not None:
        is_local = wanted.start in known
        start = _commit(root, f"refs/heads/{wanted.start}" if is_local else wanted.start, known)
        return Origin(Session(start, branch), onto=wanted.start if is_local else None)
    on_remotes = locate.commits_of(root, f"refs/remotes/*/{branch}") if wanted.branch else []
    if len(set(on_remotes)) == 1:  # `git switch` would continue that branch too.
        return Origin(Session(on_remotes[0], branch))
    if on_remotes:
        hint = f"Say which to continue, by adding `--from REMOTE/{branch}`."
        raise Refused(f"The branch {branch} differs between your remotes.", hint)
    if not known:
        raise Invalid(
            f"{root} has no commit yet, so there is nothing to branch from.", "Make a first commit."
        )
    return Origin(Session(_commit(root, "HEAD"), branch))


def _in_worktree(client: Client, given: Path) -> Origin:
    if not given.is_dir():
        raise Invalid(f"--worktree: {given} is not a folder.", "`git worktree list` shows the worktrees.")
    folder, common = locate.locate(given)
    if common != client.repo.common or folder == common:
        raise Invalid(f"--worktree: {given} is no worktree of this repository.", "See `git worktree list`.")
    if (folder / ".git").is_dir() or folder.is_relative_to(client.repo.home):
        whose = "the repository's own checkout" if (folder / ".git").is_dir() else "one of dagmux's own"
        raise Refused(f"{folder} is {whose}.", "Make one with `git worktree add`, or leave out --worktree.")
    branch = next((name for name, current in locate.branches(folder).items() if current), None)
    if branch is None:
        raise Invalid(f"{folder} is not on a branch.", "Run `git switch -c NAME` there first.")
    for name, head in client.heads().items():
        if head.session and head.session.worktree == str(folder) and not head.session.closed:
            raise Refused(f"The session `{name}` works in {folder}.", f"`dagmux --run {name}` opens it.")
    dirty = tuple(one_line(path, 300) for path in locate.uncommitted(folder))
    return Origin(Session(_commit(folder, "HEAD"), branch, str(folder), dirty))


def _onto(root: Path, wanted: str | None, session: Session, known: dict[str, bool]) -> str:
    onto = wanted or next((name for name, current in known.items() if current), None)
    if wanted is None and onto == session.branch:  # The command was typed in the session's own worktree.
        onto = next(iter(locate.checkouts(root)))
    if onto is None:
        raise Invalid(
            f"{root} is not on a branch, so the session has none to land on.", "Give --onto BRANCH."
        )
    if onto not in known:
        hint = _only_on_a_remote(root, onto) or nearest(onto, known) or "Create it first."
        raise Invalid(f"--onto: there is no local branch `{onto}`.", hint)
    if onto == session.branch:
        raise Invalid(f"The session cannot land on {onto}, its own branch.", "Give --onto another branch.")
    return onto


def _require_usable(client: Client, branch: str, known: dict[str, bool]) -> None:
    root = client.repo.root
    if branch in known:
        _require_free(client, branch)
    elif not locate.is_branch_name(root, branch) or branch.partition("/")[0] == "dagmux":
        raise Invalid(f"`{one_line(branch, 80)}` cannot name a branch.", "Give --branch another name.")
    elif own_name := locate.without_remote(root, branch):
        raise Invalid(f"{branch} is the name of a remote's branch.", f"`--branch {own_name}` continues it.")
    elif other := _in_the_way(branch, known):
        raise Refused(f"The branch {other} keeps git from making {branch}.", "Give --branch another name.")


def _in_the_way(branch: str, known: dict[str, bool]) -> str | None:
    """git keeps branches as files, so neither of `a` and `a/b` leaves room for the other."""
    clash = (one for one in known if f"{one}/".startswith(f"{branch}/") or branch.startswith(f"{one}/"))
    return "dagmux" if branch == "dagmux" else next(clash, None)


def _commit(root: Path, ref: str, known: dict[str, bool] | None = None) -> str:
    if commit := locate.commit_of(root, ref):
        return commit
    hint = _only_on_a_remote(root, ref) or nearest(ref, known or ())
    hint = hint or "Give a branch, a tag or a commit; `git fetch` brings new ones."
    raise Invalid(f"--from: `{one_line(ref, 80)}` names no commit.", hint)


def _only_on_a_remote(root: Path, given: str) -> str:
    """Return the remedy for a branch such as `stable` or `origin/stable` that was fetched and has no copy."""
    name = locate.without_remote(root, given) or given
    if name in locate.branches(root) or not locate.commits_of(root, f"refs/remotes/*/{name}"):
        return ""
    return f"Only a remote has {name}. `git switch {name}` makes a local branch of it; then give `{name}`."
