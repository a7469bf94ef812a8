"""Getting the checkout's hooks and filters to work in a worktree, around its set-up commands."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from dagmux.git import checkout
from dagmux.host.local import hook_guard
from dagmux.host.local.worktree import Worktree


def to_copy(tree: Worktree, folder: Path) -> tuple[str, ...]:
    """Return the hooks' folder, if it lies in the checkout and the worktree lacks files of it.

    husky's `.husky/_` is ignored, and git would run no hook at all without it.
    """
    if folder.is_absolute() or not folder.parts or {"..", ".git"} & {*folder.parts}:
        return ()
    root = tree.site.checkout
    files = (path.relative_to(root) for path in (root / folder).rglob("*"))
    return () if all((tree.path / file).exists() for file in files) else (str(folder),)


@contextmanager
def around_setup(tree: Worktree, folder: Path, *, has_commands: bool) -> Iterator[None]:
    """Run `post-checkout` before the set-up commands, which may need what it does.

    Where it fails, it may need what they install, and runs once more after them, as do filters that failed.
    """
    has_hook = (tree.path / folder / "post-checkout").exists()
    with hook_guard.for_this_worktree(tree) if has_commands else nullcontext():
        failure = checkout.run_post_checkout(tree.git) if has_hook else ""
        yield
    checkout.apply_filters(tree.git)
    if failure and has_commands:
        failure = checkout.run_post_checkout(tree.git)
    if failure:
        tree.notices.append(f"The post-checkout hook failed in its worktree, and the task goes on: {failure}")
