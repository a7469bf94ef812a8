"""What a brief and a message tell a worker that knows nothing else."""

import msgspec
import pytest

from dagmux.engine.briefs import text
from dagmux.plan.model import BaseConflict
from dagmux.run import reports, requests
from dagmux.worker.hooks import relay
from tests.support.story import Story

API = {
    "id": "api",
    "title": "Add the API",
    "prompt": "Write it.",
    "files": ["api/**"],
    "verify": ["make api"],
}
UI = {"id": "ui", "prompt": "p", "files": ["ui/**"]}
LATER = {"id": "later", "prompt": "p", "files": ["docs/**"], "deps": ["api"]}


def brief(story, task, interactive=True):
    return text.for_maker(story.run, task, interactive, text.Extras({}, "", [], [], {}))


def heard(story):
    (message,) = story.run.messages.values()
    return relay.wording("/mailbox", msgspec.structs.asdict(message))


def test_a_brief_begins_with_the_task_and_says_what_judges_and_surrounds_it():
    story = Story(API, UI, LATER, gates={"lint": "ruff check"}, worktree={"setup": ["npm ci"]})
    words = brief(story, "api")
    assert words.startswith("## Task api: Add the API\n\nWrite it.")
    told = (
        "`make api`",
        "`ruff check`",
        "dagmux worker check",
        "`npm ci` has been run",
        "$DAGMUX_PORT",
        "`ui`: ui/**",
    )
    assert [one for one in (*told, "scratch", "reviewer reads the summary") if one not in words] == []
    assert "docs/**" not in words


def test_a_task_without_files_is_not_told_that_it_may_change_only_the_shared_ones():
    words = brief(Story({"id": "any", "prompt": "p"}, merge={"shared": ["NEWS"]}), "any")
    assert "may change\n\nAny that the task needs, within these limits.\n\nAll tasks share NEWS" in words


def test_a_task_is_not_told_to_leave_its_own_files_alone():
    wide = {"id": "wide", "prompt": "p", "files": ["api/**", "ui/form.ts", "lib/**"]}
    story = Story(API, UI, wide, overlap="optimistic")
    assert "leave them alone:\n\n- `ui`: ui/**\n- `wide`: ui/form.ts, lib/**\n" in brief(story, "api")
    assert "leave them alone, apart from your own:" in brief(story, "ui")


def test_a_resolver_is_not_told_to_leave_its_conflict_alone():
    story = Story(API, UI | {"files": ["NEWS", "ui/**"]}, {"id": "sync", "prompt": "p"})
    conflict = BaseConflict("onto", "start", "commit", ("NEWS", "api/routes.py"))
    story.run.tasks["sync"] = msgspec.structs.replace(story.run.tasks["sync"], resolves=conflict)
    assert "apart from what you must resolve:\n\n- `api`: api/**\n- `ui`: ui/**\n" in brief(story, "sync")


def test_an_isolated_task_learns_of_no_other():
    assert "ui/**" not in brief(Story(API | {"isolated": True}, UI), "api")


@pytest.mark.parametrize(
    ("interactive", "own", "other"),
    [(True, "end your turn", "exits with"), (False, "exits with", "end your turn")],
)
def test_a_brief_gives_only_this_agents_way_to_report(interactive, own, other):
    words = brief(Story(API | {"plan_first": True}), "api", interactive)
    assert own in words and other not in words and "worker next" not in words


def test_a_second_attempt_reads_its_feedback_next_to_the_task_and_is_not_asked_for_a_first_message():
    story = Story(API)
    story.finish("api")
    story.reject("api", "Name it better.")
    story.run.progress["api"] = msgspec.structs.replace(story.run.progress["api"], summary="Add it")
    words = text.for_maker(story.run, "api", False, text.Extras({}, "", [], [], {}, ["Fix names"]))
    assert "worked on before" in words.split("\n## ")[1] and "Name it better." in words.split("\n## ")[1]
    assert "earlier report:\n\nAdd it" in words and "your first" not in words


def test_an_agent_that_stops_after_its_plan_is_started_again_as_its_brief_says():
    story = Story(API | {"plan_first": True})
    assert "You are started again" in brief(story, "api", interactive=False)
    story.report("api", reports.Plan("One file."))
    story.exit("api")
    story.decision("api", "plan")
    story.approve("api")
    assert story.launches("api") == 2 and "One file." in brief(story, "api")


def test_a_checker_learns_its_role_before_it_reads_the_task_and_has_ports():
    words = text.for_checker(Story(API).run, "api", {})
    assert words.index("Do not do the task") < words.index("Write it.") < words.index("$DAGMUX_PORT")


def test_a_task_that_hands_in_a_result_is_told_of_no_empty_checks_and_no_files():
    words = brief(Story({"id": "survey", "prompt": "List them.", "result": "out.json"}), "survey")
    assert [one for one in ("will be checked", "worker split", "lands in") if one in words] == []


def test_feedback_names_its_task_and_brief_and_an_answer_quotes_its_question():
    story = Story(API, agent="stays")
    story.report("api", reports.Ask("Which port?"))
    story.ask(requests.Answer("api", "8080"))
    assert "You asked: Which port?\nThe operator answers:\n8080" in heard(story)
    story.read("api")
    story.finish("api")
    story.reject("api", "Name it better.")
    assert heard(story).endswith(
        'Name it better.\nYour task is "Add the API". Its brief is in /mailbox/brief.md.'
    )
