"""The rule for the paths and globs under `[worktree]`: each stays inside the checkout."""

from pathlib import PurePosixPath

from dagmux.config.model import WorktreeConfig
from dagmux.errors import Invalid

PATH_HINTS = {
    "copy": 'Give it from the repository\'s root, like ".env". A `setup` command can fetch others.',
    "link": 'Give it from the repository\'s root, like "data". A `setup` command can link others.',
    "caches": 'Give it from the repository\'s root, like "target". Files elsewhere are never removed.',
    "setup_inputs": 'Give it from the repository\'s root, like "package-lock.json".',
}
"""These keys hold paths. Each has the remedy for a wrong path."""


def check_paths(config: WorktreeConfig) -> None:
    """Raise `Invalid` for an entry that could lead out of the checkout."""
    for key in PATH_HINTS:
        check_path_key(config, key)


def check_path_key(config: WorktreeConfig, key: str) -> None:
    """Do as `check_paths` does, for one key."""
    for pattern in getattr(config, key):
        parts = PurePosixPath(pattern).parts
        if not parts or pattern.startswith(("/", "~/")) or ".." in parts or ".git" in parts:
            message = f"[worktree] {key}: {pattern!r} is not a path inside the checkout."
            raise Invalid(message, PATH_HINTS[key])
