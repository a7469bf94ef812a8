"""The integration branch. It moves only here, by compare-and-swap, to what the gates have passed."""

from dagmux.engine import lineage
from dagmux.engine.context import Context
from dagmux.errors import DagmuxError, Refused
from dagmux.git import worktrees
from dagmux.git.trees import commit_tree
from dagmux.run import jobs


def open_branch(context: Context, _: jobs.Open) -> jobs.AtCommit:
    """Begin at the base. A run that has landed and is given more work begins there again."""
    git, base = context.git, context.git.base_commit(context.run.setup.base)
    old, new = git.resolve(_ref(context)), base
    if old and not git.contains(base, old):
        shared = git.run("merge-base", base, old).text
        if shared in ("", base) or git.run("diff-tree", "--quiet", shared, old).code:
            return jobs.AtCommit(commit=old)
        # It was squashed: the base has its content, and only its history is to be kept.
        new = commit_tree(git, f"{base}^{{tree}}", f"Begin again at {context.run.setup.base}", old, base)
    lineage.note(context, lineage.Meeting(base, new))
    move(context, old or "", new)
    return jobs.AtCommit(commit=new)


def tip(context: Context) -> str:
    """The branch's commit. A deleted branch is put back, and commits that the operator added are kept."""
    run = context.run
    known, found = run.head.tip or "", context.git.resolve(_ref(context))
    if found is None:
        move(context, "", known)
    elif not context.git.contains(found, known):
        raise Refused(
            f"The branch {run.integration} has been moved, and no longer holds what was merged.",
            f"Put it back with `git branch -f {run.integration} {known}`.",
        )
    return found or known


def publish(context: Context, work: jobs.Publish) -> jobs.Outcome:
    if work.built.old != work.built.new:
        move(context, work.built.old, work.built.new)
    return jobs.Outcome()


def move(context: Context, old: str, new: str) -> None:
    branch = context.run.integration
    if old and (folder := worktrees.checkout_of(context.repo.common, branch)):
        raise Refused(
            f"{branch} is checked out in {folder}, where moving it would look like your own changes.",
            "Switch to another branch there, or use `git switch --detach`.",
        )
    done = context.git.run("update-ref", "--create-reflog", "-m", "dagmux", _ref(context), new, old)
    if done.code and context.git.resolve(_ref(context)) != new:
        raise DagmuxError(f"{branch} could not be moved: {done.stderr}")


def _ref(context: Context) -> str:
    return f"refs/heads/{context.run.integration}"
