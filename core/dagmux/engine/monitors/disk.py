"""Noticing that a disk runs low, while there is still room for the tasks in flight to finish."""

import shutil

from dagmux.engine.job import RunJob
from dagmux.run import jobs
from dagmux.run.causes import LowDisk

MARGIN = 1.1
"""A disk counts as low until it has this much of the minimum, so that the decision does not flicker."""


def shortage(job: RunJob) -> LowDisk | None:
    """The disk that has less than `min_free_mb` free: the worktrees', or the repository's."""
    run = job.run
    needed = run.config.min_free_mb * 10**6
    least = needed * MARGIN if run.head.low_disk else needed
    if needed and job.hosts.local.free_bytes() < least:
        return LowDisk(run.setup.trees, needed)
    if needed and shutil.disk_usage(job.repo.common).free < least:
        return LowDisk(str(job.repo.common), needed)
    return None


def check(job: RunJob, _: jobs.CheckDisk) -> jobs.DiskChecked:
    return jobs.DiskChecked(low=shortage(job))
