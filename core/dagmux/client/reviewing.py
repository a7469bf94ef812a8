"""What helps a person to read a diff: which files are generated, which are viewed, and their own pager."""

import os
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from dagmux.base import atomic
from dagmux.git.command import Git
from dagmux.repo import Repo

GENERATED_NAMES = (
    *("*.lock", "*.lockb", "*.lockfile", "*-lock.json", "*-lock.yaml", "*.lock.json", "*.lock.hcl"),
    *("npm-shrinkwrap.json", "go.sum", "go.work.sum", "Package.resolved", "pylock.toml"),
    *("*.min.js", "*.min.css", "*.js.map", "*.css.map"),
    *("*.pb.go", "*.pb.cc", "*.pb.h", "*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py", "*.g.dart", "*.generated.*"),
)


def generated_files(repo: Repo, paths: Sequence[str]) -> set[str]:
    """The lock files and generated files among `paths`, by their names or by `linguist-generated`.

    The attribute is read from the operator's checkout, so a change cannot fold its own files away.
    """
    stdin = b"".join(os.fsencode(path) + b"\0" for path in paths)
    fields = (
        Git(repo.root).run("check-attr", "-z", "--stdin", "linguist-generated", stdin=stdin).text.split("\0")
    )
    said = dict(zip(fields[0::3], fields[2::3], strict=False))

    def is_generated(path: str) -> bool:
        if said.get(path, "unspecified") != "unspecified":
            return said[path] in ("set", "true")
        return any(fnmatchcase(path.rpartition("/")[2], name) for name in GENERATED_NAMES)

    return set(filter(is_generated, paths))


def diff_pager(repo: Repo) -> str:
    """The shell command through which `git diff` would show its output."""
    git = Git(repo.root)
    own = git.run("config", "--get", "pager.diff").text
    is_a_switch = own.lower() in ("", "true", "false", "yes", "no", "on", "off", "1", "0")
    return git.out("var", "GIT_PAGER") if is_a_switch or os.environ.get("GIT_PAGER") else own


def viewed_files(repo: Repo, run: str) -> set[str]:
    """The digests of the files' diffs that the operator has viewed in this run."""
    try:
        return set(_viewed_path(repo, run).read_text("ascii", "replace").split())
    except OSError:
        return set()


def save_viewed_files(repo: Repo, run: str, digests: Collection[str]) -> None:
    if (path := _viewed_path(repo, run)).parent.is_dir():  # `clean` may have removed the run's folder.
        atomic.write(str(path), "\n".join(digests).encode())


def _viewed_path(repo: Repo, run: str) -> Path:
    return repo.run(run).folder / "viewed"
