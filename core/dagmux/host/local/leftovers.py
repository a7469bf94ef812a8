"""What an interrupted or refused deletion has left of a run's worktrees."""

from dagmux.base import folders
from dagmux.host.local.copying import DRAFT_PREFIX
from dagmux.host.model import Swept
from dagmux.repo import RunPaths


def sweep(paths: RunPaths) -> Swept:
    """Delete those remains. A copy that is still on its way into a worktree stays."""
    parents = (paths.folder, paths.trees)
    drafts = (draft for parent in parents for draft in parent.glob(f"{DRAFT_PREFIX}*"))
    remains = [
        draft for draft in drafts if not draft.with_name(draft.name.removeprefix(DRAFT_PREFIX)).exists()
    ]
    remains += [trash for parent in parents for trash in parent.glob(".*.removed")]
    before = sum(map(folders.size, remains))
    problems = tuple(f"Could not remove {path}: {why}" for path in remains if (why := folders.remove(path)))
    left = sum(map(folders.size, remains)) if problems else 0
    return Swept(before - left, left, problems)
