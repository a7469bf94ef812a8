import re

from markdown_it import MarkdownIt

from dagmux.plan.model import Task
from dagmux.report.chart import row
from dagmux.report.figures import Stretch, measure
from dagmux.report.markdown import markdown
from dagmux.report.words import summary
from dagmux.run.state import Entry, Progress, Usage
from tests.support.runs import NOW, auth, auth_events, run_of, tasks_of


def life(task, **times):
    return [Entry(time, "task", "", task, {"state": state}) for state, time in times.items()]


def report_of(run, *lives):
    entries = [Entry(0, "run", "", None, {"state": "running"}), *(e for life in lives for e in life)]
    return measure(run, sorted(entries, key=lambda entry: entry.time), 1000)


def test_the_speed_up_leaves_out_the_time_in_which_all_waited_for_the_operator():
    done = {
        "a": Progress("merged", rung="git", usage={"one": Usage(100, 0.5)}),
        "b": Progress("merged", rung="structural", usage={"two": Usage(20)}),
    }
    report = report_of(
        run_of(tasks_of("a b"), done),
        life("a", running=0, checking=8, review=10, approved=110, merged=112),
        life("b", running=0, checking=8, review=10, approved=110, merged=112),
    )
    assert (report.elapsed, report.active, report.serial, report.speedup) == (112, 12, 22, 1.83)
    assert report.waiting == {"slot": 0, "lock": 0, "operator": 200, "limit": 0}
    assert report.merges_by_rung == {"git": 1, "structural": 1}
    assert (report.merged, report.total, report.tokens, report.cost) == (2, 2, 120, 0.5)


def test_rates_are_of_the_tasks_that_started():
    report = measure(auth().run, auth_events(), NOW)
    assert (report.total, report.started, report.merged) == (9, 6, 2)
    assert (report.failure_rate, report.rework_rate, report.sent_back) == (0.1667, 0.1667, {"check": 1})
    assert report.waiting["lock"] == 240


def test_a_round_of_a_loop_is_not_rework():
    again = Entry(1, "sent_back", "", "a", {"cause": "round"})
    assert report_of(run_of(tasks_of("a")), life("a", running=0), [again]).rework_rate == 0


def test_a_run_that_has_not_started_has_no_speed_up():
    report = measure(run_of(tasks_of("a")), [], 5)
    assert report.speedup is None
    assert summary(report)["Speed-up"] == "nothing has run yet"
    assert "gantt" not in markdown(report)


def test_a_column_shows_what_fills_most_of_it_and_a_brief_task_still_shows():
    long = [Stretch(0, 1.2, "working"), Stretch(1.2, 3, "lock")]
    assert row(long, 4, 4) == ["working", "lock", "lock", None]
    assert row([Stretch(3.9, 4, "working")], 4, 4) == [None, None, None, "working"]


def test_an_id_stays_text_in_markdown_and_mermaid():
    id = 'a|b"] --> <img src=x> `c` :d; [e](f) %%'
    text = markdown(report_of(run_of([Task(id)]), life(id, running=0)))
    tokens = MarkdownIt("commonmark").enable("table").parse(text)
    cells = [token.children for token in tokens if token.type == "inline"]
    assert [id] in [[child.content for child in cell] for cell in cells]
    graph, gantt = (token.content for token in tokens if token.info == "mermaid")
    assert re.fullmatch(r'flowchart LR\n  t0\["[^"<>\]%]*<br>pending"\]\n', graph)
    assert re.search(
        r"section [\w -]+\n  working :active, 2000-01-01 00:00:00.000, 2000-01-01 00:16:40.000", gantt
    )
