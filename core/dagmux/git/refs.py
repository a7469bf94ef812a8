"""The refs under which a run keeps its workers' work."""

from pathlib import Path

from dagmux.base.text import slug
from dagmux.git.command import Git

UNCOMMITTED = "Uncommitted work of"


def task_branches(run: str) -> str:
    return f"refs/heads/dagmux/{slug(run)}/task/"


def snapshots(run: str) -> str:
    return f"refs/dagmux/snapshots/{slug(run)}/"


def snapshot(run: str, worker: str) -> str:
    return f"{snapshots(run)}{worker}"


def rescued(run: str) -> str:
    return f"refs/dagmux/rescue/{slug(run)}/"


def needed(run: str) -> str:
    return f"refs/dagmux/needed/{slug(run)}/"


def session_target(run: str) -> str:
    """This ref holds the commit on which a session's work would land."""
    return f"refs/dagmux/sessions/{slug(run)}/target"


def fetched(run: str) -> str:
    return f"refs/dagmux/sessions/{slug(run)}/fetched"


def uncommitted_subject(worker: str) -> str:
    """The subject of a commit that only keeps a worker's files, as opposed to one that it made."""
    return f"{UNCOMMITTED} {worker}"


def is_uncommitted_subject(subject: str) -> bool:
    return subject.rpartition(" ")[0] == UNCOMMITTED


def of_workers(run: str) -> tuple[str, ...]:
    """How every ref begins that holds a worker's work."""
    return task_branches(run), snapshots(run), rescued(run)


def of_worker(run: str, worker: str, branch: str | None) -> tuple[str, str, str]:
    """A worker's snapshot ref, its branch, and the glob of its rescue refs."""
    own = snapshot(run, worker)
    return (
        own,
        f"refs/heads/{branch}" if branch else own,
        f"{rescued(run)}{worker}-{'[0-9a-f]' * 8}",
    )


def rescue(git: Git, run: str, name: str, commit: str) -> str:
    """Give the commit a rescue ref, and return that. None is overwritten: its name ends in the commit's."""
    ref = f"{rescued(run)}{name}-{commit[:8]}"
    git.out("update-ref", ref, commit)
    return ref


def keep(git: Git, run: str, commit: str) -> None:
    """Keep `git gc` from pruning a commit that the run's records name and no branch holds."""
    git.out("update-ref", f"{needed(run)}{commit}", commit)


def release(git: Git, run: str) -> None:
    """Delete the refs that `keep` or a fetch has made."""
    if deletions := git.out("for-each-ref", "--format=delete %(refname)", needed(run), fetched(run)):
        git.out("update-ref", "--stdin", stdin=f"{deletions}\n".encode())


def last_rescue(git: Git, run: str, name: str, base: str) -> str | None:
    """Return the latest commit on top of `base` that was rescued under this name, if there is one."""
    options = ("--sort=-committerdate", "--format=%(objectname)", f"--contains={base}")
    commits = git.run("for-each-ref", *options, f"{rescued(run)}{name}-{'?' * 8}").text.split()
    # A branch and the uncommitted work on top of it may be of the same second.
    tips = git.out("merge-base", "--independent", *commits).split() if commits else []
    return next((commit for commit in commits if commit in tips), None)


def is_loose_at(common: Path, ref: str, commit: str) -> bool:
    """Whether the ref's own file names `commit`, which spares asking git. A packed ref has no such file."""
    try:
        return (common / ref).read_bytes() == f"{commit}\n".encode()
    except OSError:
        return False
