"""`clean` beside the last jobs of a run."""

from dagmux.run import jobs, requests
from tests.support.story import Story


def test_a_clean_that_waits_for_the_last_jobs_finds_the_run_finished():
    story = Story({"id": "a", "prompt": "p"}, review="auto")
    for kind in (jobs.Retire, jobs.Remember, jobs.Clean):
        story.hold(kind)
    story.finish("a")
    story.ask(requests.Clean(False))
    story.release(jobs.Retire)
    assert story.run.state == "running"
    assert all(job.after for job in story.run.jobs.values() if isinstance(job.work, jobs.Clean))
    story.release(jobs.Remember)
    assert story.run.state == "complete"
    assert [type(job.work) for job in story.run.jobs.values()] == [jobs.Clean]
