"""Rules that answer an agent's request for a command, and requests that share one decision."""

import pytest

from dagmux.config.permissions import parse
from dagmux.errors import Invalid
from dagmux.run import reports, requests
from dagmux.run.query import permissions
from tests.support.story import Story


def agents(*ids, **config):
    tasks = ({"id": id, "prompt": "Do it", "verify": f"make {id} && make lint"} for id in ids)
    return Story(*tasks, agent="stays", gates={"all": "make  all"}, **config)


def asks(story, task, command, **fields):
    """The worker asks. Returns the answers that it has at once."""
    story.report(
        task, reports.Observed(None, "permission", command, relay=True, **{"command": command} | fields)
    )
    return answers(story, task)


def answers(story, task):
    found = [message for message in story.run.messages.values() if message.task == task]
    for message in found:
        story.report(task, reports.Received(message.id))
    return [message.ok for message in found]


@pytest.mark.parametrize(
    "command",
    ["npm test", "npm  'test'", "pytest", "pytest -k 'a or b'", "dagmux lock db -- npm test", "make all"],
)
def test_an_allowed_command_is_answered_and_logged(command):
    story = agents("a", permissions={"allow": ["npm test", "pytest *"]})
    assert (asks(story, "a", command), story.decisions()) == ([True], {})
    assert story.task("a")["activity"] == "working"
    assert sum(permissions.uses(story.log).values()) == 1
    assert not [entry for entry in story.log if entry.kind in ("decision", "activity") and entry.task]


@pytest.mark.parametrize(
    "command",
    [
        *("npm", "npm test x", "pytest3", "./pytest", "A=1 pytest", "make b && make lint", "make all x"),
        *(f"pytest {rest}" for rest in ("; rm x", "&& rm x", "| sh", "> x", "$(x)", "`x`", '"$X"', "\nrm x")),
        "dagmux lock db -- rm -- npm test",
    ],
)
def test_any_other_command_waits_for_the_operator(command):
    story = agents("a", "b", permissions={"allow": ["npm test", "pytest *"]})
    assert (asks(story, "a", command), story.decisions()) == ([], {"a": "attention"})


def test_a_title_matches_no_rule_and_makes_none():
    story = agents("a", permissions={"allow": ["npm test"]})
    story.report("a", reports.Observed(None, "permission", "npm test", relay=True))
    story.approve("a", always=True, code=3)
    assert (answers(story, "a"), story.decisions()) == ([], {"a": "attention"})


def test_a_tasks_own_check_is_allowed_inside_the_sandbox_unless_that_is_turned_off():
    check = "make a && make lint"
    assert asks(agents("a"), "a", check) == [True]
    assert asks(agents("a"), "a", check, leaves_sandbox=True) == []
    assert asks(agents("a", permissions={"checks": False}), "a", check) == []


@pytest.mark.parametrize("rule", ["", "*", "a && b", "A=1 b", "ls *.py", "npm run test:*", "a * b", "a 'b"])
def test_a_rule_that_could_never_match_is_refused(rule):
    with pytest.raises(Invalid, match="not one plain command"):
        parse(rule)


def test_identical_requests_are_one_decision_with_one_answer():
    story = agents("a", "b", "c")
    asks(story, "a", "rm x")
    rev = story.decision("a", "attention")["rev"]
    asks(story, "b", "rm x"), asks(story, "c", "rm y")
    shared = story.decision("a", "attention")
    assert (shared["others"], shared["rev"], [*story.decisions()]) == (["b"], rev, ["a", "c"])
    assert (story.run.state, story.task("b")["reason"].endswith("as a")) == ("waiting", True)
    story.reject("a", "No.")
    assert [answers(story, id) for id in "abc"] == [[False], [False], []]


def test_the_shared_decision_passes_on_when_its_worker_stops_asking():
    story = agents("a", "b")
    asks(story, "a", "rm x"), asks(story, "b", "rm x")
    story.report("a", reports.Observed(None, "working"))
    assert story.decisions() == {"b": "attention"}
    assert story.decision("b", "attention")["others"] == []


def test_always_holds_for_every_worker_until_it_is_revoked():
    story = agents("a", "b")
    asks(story, "a", "ls '*'"), asks(story, "b", 'ls "*"')
    story.approve("a", always=True)
    assert ([answers(story, id) for id in "ab"], story.decisions()) == ([[True], [True]], {})
    assert (asks(story, "b", "ls '*'"), asks(story, "a", "ls x")) == ([True], [])
    story.ask(requests.Revoke("ls"), code=4)
    story.ask(requests.Revoke("ls '*'"))
    assert asks(story, "b", "ls '*'") == []


def test_a_compound_command_and_a_review_cannot_be_approved_for_good():
    story = agents("a", "b")
    asks(story, "a", "ls | sh")
    story.finish("b")
    story.approve("a", always=True, code=3), story.approve("b", always=True, code=3)
    assert story.decisions() == {"a": "attention", "b": "review"}


def test_a_configured_rule_and_a_gate_can_be_revoked_for_the_run():
    story = agents("a", "b", permissions={"allow": ["npm *"]})
    story.ask(requests.Revoke("npm *")), story.ask(requests.Revoke("make  all"))
    assert (asks(story, "a", "npm test"), asks(story, "b", "make all")) == ([], [])


@pytest.mark.parametrize("command", ["dagmux lock db -- CI=1 make", r'ls "a\\"', "dagmux lock db -- ''x=y"])
def test_always_stores_no_rule_that_cannot_be_read_again(command):
    story = agents("a", "b")
    asks(story, "a", command)
    story.approve("a", always=True, code=3)
    assert asks(story, "b", "make all") == [True]


def test_a_rule_that_names_a_lock_allows_the_command_under_that_lock_alone():
    story = agents("a", "b", permissions={"allow": ["dagmux lock db -- make migrate *"]})
    assert asks(story, "a", "dagmux lock db -- make migrate up") == [True]
    assert (asks(story, "a", "make migrate"), asks(story, "b", "dagmux lock x -- make migrate")) == ([], [])


def test_revoking_names_the_rule_that_still_allows_the_command():
    story = agents("a", permissions={"allow": ["npm test", "npm *", "ls"]})
    assert "`npm *` still allows it." in story.ask(requests.Revoke("npm test"))
    assert "still allows" not in story.ask(requests.Revoke("ls"))
