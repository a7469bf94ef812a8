"""The items of a `for_each` over a glob."""

from pathlib import Path, PurePosixPath


def matches(pattern: str, folder: Path) -> list[str]:
    """The paths under `folder` that match `pattern`, in which only `*` and `**` are wild.

    What git ignores is left out, since no worktree will have it.
    """
    from wcmatch import glob

    from dagmux.git.command import Git

    escaped = "*".join(map(glob.escape, pattern.removeprefix("./").split("*")))
    found = map(PurePosixPath, glob.glob(escaped, root_dir=folder, flags=glob.GLOBSTAR | glob.CASE))
    # Outside a repository this fails, and lists nothing.
    listed = Git(folder).run("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    ignored = {PurePosixPath(path) for path in listed.text.split("\0") if path}
    return sorted(str(path) for path in found if ignored.isdisjoint([path, *path.parents]))
