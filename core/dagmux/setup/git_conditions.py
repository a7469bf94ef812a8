"""The git set-ups in which a worktree behaves otherwise than the checkout. Nothing here runs a hook."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from dagmux.base.text import listing, one_line
from dagmux.config.model import Config
from dagmux.git.locate import branches, output_of, settings, tracks
from dagmux.repo import Repo
from dagmux.setup.condition import Condition

TASK_HOOKS = ("pre-commit", "prepare-commit-msg", "commit-msg", "post-commit", "post-checkout")
INSTALL = "Let `[worktree] setup` install that; `dagmux init` proposes a command."


def find(repo: Repo, config: Config, env: Mapping[str, str]) -> Iterator[Condition]:
    of_checkout = settings(repo.root)
    yield from _hooks(repo, config, of_checkout)
    yield from _filters(repo, config, of_checkout, env)


def blocking_branch(root: Path) -> Condition | None:
    """git keeps branches as files, so a branch `dagmux` leaves no room for `dagmux/RUN/integration`."""
    if "dagmux" not in branches(root):
        return None
    message = "The branch `dagmux` keeps git from making the run's branches, under `dagmux/`."
    return Condition("branch_name", message, "Rename it: `git branch -m dagmux dagmux-work`.", "error")


def _hooks(repo: Repo, config: Config, of_checkout: Mapping[str, str]) -> Iterator[Condition]:
    named = of_checkout.get("core.hookspath")
    folder = repo.root / os.path.expanduser(named) if named else repo.common / "hooks"
    if stale := [file.name for file in sorted(folder.glob("*")) if _names(file, repo.home)]:
        yield Condition(
            "hook_names_worktree",
            f"The git hook {listing(stale)} in {folder} calls a program in one of dagmux's worktrees, so "
            "your own commits fail once that is removed.",
            "Install the hook again from your checkout.",
        )
    # husky has a file for every hook, which does nothing unless the folder above has one of that name.
    scripts = folder.parent if (folder / "h").is_file() else folder
    active = [name for name in TASK_HOOKS if os.access(folder / name, os.X_OK) and (scripts / name).exists()]
    if not active:
        return
    will_not = f"Your git hooks ({listing(active)}) will not run for tasks, since"
    if named and not named.startswith(("/", "~")) and {"..", ".git"} & {*Path(named).parts}:
        why = f"core.hooksPath is `{one_line(named, 80)}`, which leads nowhere from a worktree."
        yield Condition("hooks_skipped", f"{will_not} {why}", "Make that path absolute.")
    elif named != settings(repo.common).get("core.hookspath"):
        why = "core.hooksPath is set for this checkout alone."
        yield Condition(
            "hooks_skipped", f"{will_not} {why}", "Set it for the whole repository with `git config`."
        )
    elif named and (condition := _narrow_include(repo, of_checkout)):
        why = f"core.hooksPath is set under `includeIf {one_line(condition, 80)}`, which no worktree meets."
        yield Condition("hooks_skipped", f"{will_not} {why}", "Use a `gitdir:` condition that ends in `/`.")
    elif _supplies_nothing(repo, config) and any(_uses_node(scripts / name) for name in active):
        message = f"Your git hooks ({listing(active)}) run for each task, whose worktree has no node_modules."
        yield Condition("hooks_need_install", message, INSTALL)


def _narrow_include(repo: Repo, of_checkout: Mapping[str, str]) -> str:
    """Return the condition under which `core.hooksPath` is included, if that holds for the checkout alone."""
    origin = output_of(repo.root, "config", "-z", "--show-origin", "core.hooksPath")[:1]
    conditions = [
        match[1]
        for key, path in of_checkout.items()
        if (match := re.fullmatch(r"includeif\.(.*)\.path", key))
        and origin
        and Path(origin[0].removeprefix("file:")).name == Path(path).name
    ]
    is_narrow = re.compile(r"onbranch:.*|gitdir(/i)?:.*\.git").fullmatch
    return conditions[0] if conditions and all(map(is_narrow, conditions)) else ""


def _filters(
    repo: Repo, config: Config, of_checkout: Mapping[str, str], env: Mapping[str, str]
) -> Iterator[Condition]:
    if "filter.git-crypt.smudge" not in of_checkout and b"filter=git-crypt\n" in re.sub(
        rb"\s", b"\n", _content(repo.root / ".gitattributes") + b"\n"
    ):
        message = (
            "git-crypt is locked here, so workers see its files encrypted, and new ones are not encrypted."
        )
        yield Condition("filter_locked", message, "Run `git-crypt unlock` in your checkout.")
    programs = {
        found[1]: next(iter(command.split()), "").strip("\"'")
        for key, command in of_checkout.items()
        if (found := re.fullmatch(r"filter\.([\w-]+)\.(?:clean|smudge|process)", key))
    }
    for name, program in programs.items():
        if not re.fullmatch(r"[\w./-]+", program):
            continue  # The command opens with shell syntax, and only running it would tell more.
        if "/" in program and not program.startswith("/"):
            is_missing = _supplies_nothing(repo, config) and not tracks(repo.root, program)
        else:
            is_missing = not shutil.which(program, path=env.get("PATH"))
        if is_missing and tracks(repo.root, f":(attr:filter={name})"):
            message = (
                f"The git filter `{name}` needs the program `{program}`, which a worktree does not have."
            )
            yield Condition("filter_missing", message, "Install it, or let `[worktree] setup` do so.")


def _supplies_nothing(repo: Repo, config: Config) -> bool:
    worktree = config.worktree
    brought = (*worktree.copy, *worktree.link, os.fsdecode(_content(repo.root / ".worktreeinclude")))
    return not worktree.setup and not re.search(r"node_modules|venv|bin\b|\*\*", " ".join(brought))


def _uses_node(hook: Path) -> bool:
    return bool(
        re.search(rb"\b(npm|npx|pnpm|yarn|bunx?|node_modules|lint-staged|commitlint)\b", _content(hook))
    )


def _names(hook: Path, folder: Path) -> bool:
    return bytes(folder) in _content(hook) or Path(os.path.realpath(hook)).is_relative_to(folder)


def _content(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and os.access(path, os.R_OK) else b""
