"""What the checkout has for agents and tools, and a worktree would lack."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from dagmux.base.text import listing, one_line
from dagmux.config.model import Config
from dagmux.git.locate import ignored, tracks
from dagmux.plan.territory import covers
from dagmux.repo import Repo
from dagmux.setup.condition import Condition

AGENT_FILES = (
    *("CLAUDE.md", "CLAUDE.local.md", ".mcp.json", ".claude/settings.json", ".claude/settings.local.json"),
    *(".claude/agents", ".claude/commands", ".claude/hooks", ".claude/rules", ".claude/skills"),
    *("AGENTS.md", "AGENTS.override.md", ".agents/skills", ".codex/config.toml"),
    *("GEMINI.md", ".gemini/.env", ".gemini/commands", "opencode.json", "opencode.jsonc"),
)
"""Agents read these, and people often keep them out of git."""
MISE_FILES = ("mise.toml", ".mise.toml", "mise.local.toml", ".mise.local.toml")


def find(repo: Repo, config: Config, env: Mapping[str, str], subfolder: str) -> Iterator[Condition]:
    if subfolder and config.worktree.subfolder:
        yield Condition(
            "subfolder",
            f"Agents start in {one_line(subfolder)}. Commands and `files` stay relative to the root.",
            "`subfolder = false` under [worktree] starts agents at the root.",
            "info",
        )
    yield from _agent_files(repo.root, config, subfolder)
    yield from _direnv(repo.root, env)
    if " " in str(repo.home):
        yield Condition(
            "state_path",
            f"Worktrees lie under {repo.home}, and the space in that path breaks many build scripts.",
            f"Once every run is cleaned and the engine has left, delete {repo.data / 'home'}. dagmux then "
            "uses ~/.local/state. If that has a space too, set XDG_STATE_HOME to a folder that has none.",
        )


def subfolder_here(root: Path) -> str:
    """Return the current folder as a path from `root`, or "" where the last commit has no such folder."""
    here = Path.cwd()
    if here == root or not here.is_relative_to(root):
        return ""
    folder = here.relative_to(root)
    # From an ignored folder, such as build/debug, the nearest tracked one above it is meant.
    tracked = (one for one in (folder, *folder.parents[:-1]) if tracks(root, f":(literal){one}/"))
    return str(next(tracked, ""))


def ignored_files(root: Path, folders: Iterable[Path], names: Iterable[str]) -> list[str]:
    """Return those of the `names` in the `folders` that exist and that git ignores, as paths from `root`."""
    paths = (folder / name for name in names for folder in dict.fromkeys(folders))
    return sorted(ignored(root, [str(path.relative_to(root)) for path in paths if os.path.lexists(path)]))


def _agent_files(root: Path, config: Config, subfolder: str) -> Iterator[Condition]:
    found = ignored_files(root, [root, root / subfolder], AGENT_FILES)
    found = [path for path in found if not covers([*config.worktree.copy, *config.worktree.link], path)]
    if found and (root / ".worktreeinclude").is_file():
        included = ignored(root, found, root / ".worktreeinclude")
        found = [path for path in found if not any(covers([path], each) for each in included)]
    if found:
        message = f"Agents will not see {listing(found, 4)}, since git ignores that and no worktree gets it."
        yield Condition("agent_files", message, "List it under `copy` in [worktree].")


def _direnv(root: Path, env: Mapping[str, str]) -> Iterator[Condition]:
    """direnv sets DIRENV_DIR to a dash and the folder whose .envrc it has loaded."""
    loaded = env.get("DIRENV_DIR", "").removeprefix("-")
    if not loaded or not Path(loaded).resolve().is_relative_to(root):
        return
    names = [
        one_line(name, 40)
        for name, value in sorted(env.items())
        if not name.startswith("DIRENV_") and name not in ("PWD", "OLDPWD", "_")
        if f"{loaded}/" in value or loaded in value.split(os.pathsep)
    ]
    if names:
        yield Condition(
            "direnv",
            f"Workers inherit what direnv has loaded, and in {listing(names, 4)} that names your checkout.",
            "Add `direnv allow` to `[worktree] setup`, and start checks and gates with `direnv exec .`.",
        )
