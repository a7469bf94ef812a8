"""`step` refuses a request exactly when `why_unavailable` says so, and in the same words."""

from hypothesis import settings
from hypothesis.stateful import rule

from dagmux.plan.model import Task
from dagmux.run import events, reports, requests
from dagmux.run.query.availability import why_unavailable
from dagmux.run.query.counts import Counts, counts
from dagmux.run.requests import Reply
from dagmux.run.step import step
from tests.support.world import World


def every_request(run):
    yield from (requests.Pause(), requests.Resume(), requests.Abort(), requests.Sync(), requests.Land())
    yield from (requests.Clean(), requests.Slots(0), requests.Slots(2), requests.Land(per_task=True))
    yield requests.Add(Task("added", prompt="p"))
    for id in (*run.tasks, "unknown"):
        yield from (requests.Retry(id), requests.Retry(id, fresh=True), requests.Stop(id))
        yield from (requests.Skip(id), requests.Skip(id, cascade=True), requests.Revert(id))
        yield from (requests.Send(id, "words"), requests.Edit(run.tasks.get(id, Task(id))))
    for id in (*run.decisions, "unknown"):
        yield from (requests.Approve(id), requests.Reject(id, "words"), requests.Answer(id, "words"))
        yield from (requests.Approve(id, rev=-1), requests.Approve(id, winners=("t0",)))


class AskingWorld(World):
    @rule()
    def the_step_agrees(self):
        for request in every_request(self.run):
            refusal = why_unavailable(self.run, request)
            reply = step(self.run, events.Asked("id", request), self.now).replies.get("id", Reply())
            if refusal:
                assert reply == Reply(refusal.message, refusal.exit_code, refusal.hint), request
            else:
                assert reply.code == 0, (request, reply)

    def teardown(self):
        if hasattr(self, "run"):
            self.the_step_agrees()


TestAgreement = AskingWorld.TestCase
TestAgreement.settings = settings(stateful_step_count=40)


def test_a_blocked_worker_can_be_sent_a_message():
    world = World()
    world.start((Task("t", prompt="p"),), 1, "ask")
    world.say(world.run.workers["t"], reports.Blocked("stuck"))
    assert why_unavailable(world.run, requests.Send("t", "")) is None
    assert world.apply(events.Asked("empty", requests.Send("t", " "))).code == 2
    world.ask(requests.Send("t", "look again"))
    assert [message.text for message in world.run.messages.values()] == ["look again"]


def test_a_skipped_task_counts_in_the_total_and_not_as_merged():
    world = World()
    tasks = (Task("a", run="x", done=True), Task("b", run="x", skip="no"), Task("c", run="x"))
    world.start(tasks, 2, "ask")
    assert counts(world.run) == Counts(1, total=3, skipped=1, stuck=0, slots_used=1, slots=2, decisions=0)
