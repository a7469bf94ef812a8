"""Replay the merges of real repositories: which of git's conflicts does the built-in merge resolve?

Usage: python -m benchmarks.replay CLONES [--cache FOLDER] [--differences]

CLONES is a folder of git clones, bare or not, which are only read. The baseline is plain git, which
resolves none of these files.
"""

import argparse
import difflib
import os
import pickle
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dagmux.merge import structured

MAX_CONFLICTS = 40
"""A merge with more conflicted files is a mass reformatting or a vendored tree, and is skipped."""


class Case(NamedTuple):
    """A text file that both sides kept and git could not merge."""

    commit: str
    path: str
    base: bytes
    ours: bytes
    theirs: bytes
    committed: bytes
    only_adds: bool
    """Whether each conflicting hunk has lines from both sides and none from the base."""


def extract(clone: Path) -> Iterator[Case]:
    """The conflicts of every two-parent merge in `clone` that GitHub itself did not commit."""
    with tempfile.TemporaryDirectory() as scratch:
        env = dict(os.environ)

        def git(*arguments: str) -> bytes:
            return subprocess.run(["git", "-C", clone, *arguments], env=env, capture_output=True).stdout

        # The trees that the replay writes go to a scratch folder, so the clone stays as it was.
        objects = git("rev-parse", "--path-format=absolute", "--git-path", "objects").decode().strip()
        env |= {"GIT_OBJECT_DIRECTORY": scratch, "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects}
        log = git("log", "--min-parents=2", "--max-parents=2", "--format=%H %P %ce", "HEAD")
        for line in log.decode(errors="replace").splitlines():
            commit, first, second, committer = line.split(" ", 3)
            if committer == "noreply@github.com":
                continue
            stages: dict[str, dict[str, str]] = defaultdict(dict)
            listing = git("merge-tree", "--write-tree", "-z", "--no-messages", first, second)
            for entry in filter(None, os.fsdecode(listing).split("\0")[1:]):
                mode, blob, stage, path = re.split("[ \t]", entry, maxsplit=3)
                if mode.startswith("100"):
                    stages[path][stage] = blob
            if len(stages) > MAX_CONFLICTS:
                continue
            for path, blobs in stages.items():
                if "2" not in blobs or "3" not in blobs:
                    continue
                versions = [git("cat-file", "blob", blobs[n]) if n in blobs else b"" for n in "123"]
                if not any(b"\0" in version for version in versions) and (bases := _hunk_bases(versions)):
                    committed = git("cat-file", "blob", f"{commit}:{path}")
                    yield Case(commit, path, *versions, committed, not any(bases))


def _hunk_bases(versions: list[bytes]) -> list[bytes]:
    """The base's lines in each hunk on which `git merge-file` fails."""
    with tempfile.TemporaryDirectory() as folder:
        base, ours, theirs = files = [Path(folder, name) for name in ("base", "ours", "theirs")]
        for file, content in zip(files, versions, strict=True):
            file.write_bytes(content)
        command = ["git", "merge-file", "-p", "--diff3", "--marker-size=31", ours, base, theirs]
        marked = subprocess.run(command, capture_output=True).stdout
    return re.findall(rb"(?ms)^\|{31}[^\n]*\n(.*?)^={31}\r?$", marked)


def load(clone: Path, cache: Path | None) -> list[Case]:
    """The cases of one clone, from `cache` where an earlier replay left them."""
    file = cache / f"{clone.name}.pickle" if cache else None
    if file and file.exists():
        return [Case(*fields) for fields in pickle.loads(file.read_bytes())]
    cases = list(extract(clone))
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(pickle.dumps([tuple(case) for case in cases]))
    return cases


def compare(result: bytes, committed: bytes) -> str:
    """The column of the report that a resolved file counts in."""
    if result == committed:
        return "equal"
    mine, other = (Counter(re.findall(rb"\w+|[^\w\s,]", text)) for text in (result, committed))
    return "reordered" if mine == other else "different"


def difference(name: str, case: Case, result: bytes) -> str:
    """What people committed, as a change to the built-in merge's result."""
    mine, other = (text.decode(errors="replace").splitlines() for text in (result, case.committed))
    return "\n".join(
        difflib.unified_diff(mine, other, f"dagmux {case.path}", f"{name} {case.commit[:10]}", lineterm="")
    )


def report(counts: dict[str, Counter[str]]) -> None:
    def share(part: int, whole: int) -> str:
        return f"{part} of {whole} ({part / whole:.0%})" if whole else "-"

    layout = "{:12}{:>22}{:>20}{:>8}{:>11}{:>11}".format
    print(layout("language", "resolved", "both only add", "equal", "reordered", "different"))
    for language, n in [*sorted(counts.items()), ("all", sum(counts.values(), Counter()))]:
        shares = share(n["resolved"], n["files"]), share(n["resolved adds"], n["adds"])
        print(layout(language, *shares, n["equal"], n["reordered"], n["different"]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="?", type=Path, help="a folder of git clones")
    parser.add_argument("--cache", type=Path, help="keep the conflicts here, for a faster second replay")
    parser.add_argument("--differences", action="store_true", help="show where people committed otherwise")
    arguments = parser.parse_args()
    if arguments.clones is None:
        print("Skipped: this benchmark needs a folder of clones: python -m benchmarks.replay CLONES")
        return
    clones = sorted(path for path in arguments.clones.glob("*") if _is_clone(path))
    if not clones:
        parser.error(f"{arguments.clones} holds no git clone. Name the folder that the clones are in.")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for clone in clones:
        for case in load(clone, arguments.cache):
            language = structured.rules(case.path)
            count = counts[language.name if language else "other"]
            count.update(["files", "adds"] if case.only_adds else ["files"])
            result = structured.merge(case.path, case.base, case.ours, case.theirs)
            if result is None:
                continue
            verdict = compare(result, case.committed)
            count.update(["resolved", verdict, "resolved adds"] if case.only_adds else ["resolved", verdict])
            if arguments.differences and verdict != "equal":
                print(difference(clone.name, case, result), end="\n\n")
    report(counts)


def _is_clone(path: Path) -> bool:
    return (path / ".git").exists() or (path / "HEAD").is_file()


if __name__ == "__main__":
    main()
