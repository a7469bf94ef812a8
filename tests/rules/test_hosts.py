"""Placing tasks on hosts, and what follows when a place is queued, silent or ended."""

from dagmux.run import events, jobs, places, reports, requests
from tests.support.story import Story

SILENT = places.Unreachable("No route to host")


def story_on(*tables, on=("box", "spare"), review="auto", **box):
    hosts = {
        "box": {"kind": "ssh", "target": "box", "slots": 1, **box},
        "spare": {"kind": "ssh", "target": "spare", "slots": 1},
        "pods": {"kind": "kubernetes", "image": "image"},
    }
    return Story(*(tables or [{"id": "a", "prompt": "p"}]), hosts=hosts, on=on, review=review)


def test_a_task_whose_host_is_full_holds_up_no_other():
    story = story_on(*({"id": id, "prompt": "p", "host": "box"} for id in "ab"), {"id": "c", "prompt": "p"})
    assert story.states() == {"a": "running", "b": "pending", "c": "running"}
    assert (story.task("b")["reason"], story.task("c")["host"]) == ("waits for a slot on box", "spare")


def test_silence_restarts_nothing_and_asks_only_after_lost_minutes_awake():
    story = story_on()
    story.happen(events.PlaceChanged("box", SILENT))
    story.wait(500)
    story.happen(events.Woke())
    story.wait(500)
    assert (story.task("a")["activity"], story.decisions()) == ("unreachable", {})
    story.wait(101)
    assert story.decision("a", "attention")["cause"] == "unreachable"
    story.reject("a", "")
    assert story.decisions() == {}
    story.wait(601)
    assert story.decisions() == {"a": "attention"}
    story.happen(events.PlaceChanged("box", None))
    assert (story.task("a")["activity"], story.decisions(), story.worker("a").launch) == (
        "working",
        {},
        1,
    )


def test_a_pinned_task_is_promised_no_other_host():
    story = story_on({"id": "a", "prompt": "p", "host": "box"})
    story.happen(events.PlaceChanged("box", SILENT))
    story.wait(601)
    detail = story.run.decisions["a"].detail
    assert "take `host` out of the plan" in detail and "wherever there is room" not in detail


def test_a_task_moves_unasked_and_its_old_worker_is_refused_and_removed_on_its_return():
    story = story_on(on_lost="move")
    story.script(jobs.Retire, jobs.Postponed())
    story.happen(events.PlaceChanged("box", SILENT))
    story.wait(601)
    assert (story.task("a")["state"], story.task("a")["host"]) == ("running", "spare")
    story.happen(events.Reported("late", "a", reports.Done()))
    assert (story.replies["late"].code, story.task("a")["state"]) == (3, "running")
    story.finish("a")
    assert (story.run.state, [*story.run.workers]) == ("complete", ["a"])
    story.happen(events.PlaceChanged("box", None))
    assert story.run.workers == {}


def test_nothing_moves_while_every_host_is_silent():
    story = story_on(on_lost="move")
    for host in ("box", "spare"):
        story.happen(events.PlaceChanged(host, SILENT))
    story.wait(601)
    assert (story.task("a")["host"], story.decisions()) == ("box", {"a": "attention"})


def test_a_task_in_review_merges_without_its_host():
    story = story_on(review="human")
    story.finish("a")
    story.script(jobs.Retire, jobs.Postponed())
    story.happen(events.PlaceChanged("box", SILENT))
    story.wait(601)
    story.approve("a")
    assert story.run.state == "complete"


def test_an_ended_pod_is_named_and_replaced_up_to_max_restarts():
    story = story_on(on=("pods",))
    story.happen(events.PlaceChanged("pods/a", places.Queued("Insufficient memory")))
    assert (story.task("a")["activity"], story.task("a")["reason"]) == (
        "queued",
        "is queued on pods: Insufficient memory",
    )
    for _ in range(4):
        assert story.task("a")["state"] == "running"
        story.happen(events.PlaceChanged(story.worker("a").place, places.Ended("evicted")))
    assert story.task("a")["state"] == "failed"
    assert "evicted" in story.task("a")["reason"]
    story.ask(requests.Retry("a"))
    story.finish("a")
    assert (story.run.state, story.run.workers, story.run.head.absent) == ("complete", {}, {})


def test_a_pod_whose_work_cannot_be_saved_stays_with_a_decision_even_after_an_abort():
    story = story_on(on=("pods",))
    story.script(jobs.Retire, jobs.Failed("No space left on device"))
    story.ask(requests.Abort())
    assert "No space left" in story.decision("a", "attention")["detail"]
    story.approve("a")
    assert (story.run.workers, story.decisions()) == ({}, {})


def test_what_would_wait_for_a_silent_host_is_refused_and_the_review_stays_open():
    story = story_on(review="human")
    story.finish("a")
    story.happen(events.PlaceChanged("box", SILENT))
    for request in (requests.Drop("a", ("a.txt",)), requests.Shell("a")):
        assert "on box, which cannot be used now: No route to host" in story.ask(request, code=3)
    assert story.decisions() == {"a": "review"}
    story.happen(events.PlaceChanged("box", None))
    story.ask(requests.Shell("a"))


def test_a_postponed_clean_up_that_fails_is_not_repeated_unasked():
    story = story_on()
    story.script(jobs.Tidy, jobs.Tidied(unclosed=("box",)), jobs.Failed("The disk is read-only."))
    story.ask(requests.Abort())
    for _ in range(3):
        story.happen(events.PlaceChanged("box", None))
    assert len(story.jobs(jobs.Tidy)) == 2
    assert story.run.head.unclosed == ()


def test_gates_that_could_not_run_for_a_review_run_once_their_host_is_back():
    hosts = {name: {"kind": "ssh", "target": name} for name in ("box", "spare")}
    story = Story(
        {"id": "a", "prompt": "p"}, hosts=hosts, on=("spare",), gates_host="box", gates={"t": "true"}
    )
    for place in hosts:
        story.happen(events.PlaceChanged(place, SILENT))
    story.script(jobs.Premerge, jobs.Failed("The gates' host box has not answered."))
    story.finish("a")
    story.happen(events.PlaceChanged("spare", None))
    assert story.task("a")["gates"] == "unknown"
    story.happen(events.PlaceChanged("box", None))
    assert story.task("a")["gates"] == "passed"


def test_a_queued_pod_can_be_used_as_soon_as_it_has_prepared_a_worktree():
    story = story_on({"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p", "deps": ["a"]}, on=("pods",))
    story.hold(jobs.Prepare)
    story.finish("a")
    story.happen(events.PlaceChanged("pods/b", places.Queued("its pod has just been asked for")))
    story.ask(requests.Shell("b"), code=3)
    story.release(jobs.Prepare)
    assert story.task("b")["activity"] == "working"
    story.ask(requests.Shell("b"))


def test_a_message_that_a_lost_worker_never_read_moves_with_its_task():
    story = story_on({"id": "a", "prompt": "p", "agent": "stays"}, on_lost="move")
    story.happen(events.PlaceChanged("box", SILENT))
    story.ask(requests.Send("a", "Use UTC."))
    story.wait(601)
    assert story.task("a")["host"] == "spare" and "Use UTC." in story.run.progress["a"].feedback[-1]
