"""Merging two commits without anyone's help: by git, then by structure, then by regenerating lock files."""

from dagmux.engine.job import RunJob
from dagmux.git.trees import commit_tree, with_files
from dagmux.merge.commits import MergedCommits, merge_commits, regenerate_command


def combine(job: RunJob, ours: str, theirs: str, base: str | None = None) -> MergedCommits:
    """Merge two commits, or with a `base`, apply the difference from that to `theirs` to `ours`."""
    config, merged = job.run.config.merge, without_commands(job, ours, theirs, base)
    if merged.conflicts and all(regenerate_command(config, path) for path in merged.conflicts):
        return _regenerate(job, ours, merged._replace(resolver="regenerate"))
    return merged


def without_commands(job: RunJob, ours: str, theirs: str, base: str | None = None) -> MergedCommits:
    """As `combine`, but a lock file stays in conflict."""
    return merge_commits(job.git, job.run.config.merge, job.paths.folder / "drivers", ours, theirs, base)


def predict(job: RunJob, ours: str, theirs: str, base: str | None = None) -> tuple[str, ...]:
    """The files in which `combine` would leave conflicts, found without running any command."""
    config, merged = job.run.config.merge, without_commands(job, ours, theirs, base)
    return tuple(path for path in merged.conflicts if not regenerate_command(config, path))


def _regenerate(job: RunJob, ours: str, merged: MergedCommits) -> MergedCommits:
    """Start from the integration branch's lock files, and have their own tool bring them up to date."""
    git, host, config = job.git, job.hosts.gates, job.run.config.merge
    tree = with_files(git, merged.tree, {path: git.read(ours, path) or b"" for path in merged.conflicts})
    host.prepare_gates(job.run_spec, commit_tree(git, tree, "Regenerate", ours, sign=False), set_up=False)
    for command in dict.fromkeys(regenerate_command(config, path) or "" for path in merged.conflicts):
        if not (result := host.run_command(job.run_spec, command)).passed:
            return merged._replace(detail=f"`{command}` could not regenerate it:\n{result.output}")
    files = {path: host.read_file(job.run_spec, path) for path in merged.conflicts}
    return merged._replace(tree=with_files(git, tree, files), conflicts=())
