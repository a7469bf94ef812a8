import pytest

from dagmux.errors import DagmuxError, Invalid
from dagmux.formats.github.api import Query
from dagmux.formats.github.issue_text import references, territory
from dagmux.formats.read import read
from tests.support.checkouts import git, repository
from tests.support.github import HOST, REMOTE, REPO, GitHub, needs_gh
from tests.support.readers import by_id, kinds, load, waits


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Blocked by #1, #2 and #3. See #4", "<1 <2 <3"),
        ("**Depends on:** #1 (the schema), #2", "<1 <2"),
        ("This requires issue #1 and blocks #2", "<1 >2"),
        ("## Blocked by\n\n- [ ] #1 schema\n- #2\n\n## Related\n- #3", "<1 <2"),
        ("Blocked on #1. Waits on #2\n### Prerequisites\n- #3", "<1 <2 <3"),
        ("Blocks:\r\n#1\r\nAlso see\r\n#2", ">1"),
        ("depends on https://github.com/Acme/shop/issues/1, other/lib#2", "<1 <other/lib#2"),
        ("Depends on [#1](https://github.com/acme/shop/issues/1) and #2", "<1 <2"),
        ("Not blocked by #1. ~~Requires #2~~ <!-- blocks #3 -->\n```\nrequires #4\n```", ""),
        ("It requires care, like #1. Code blocks in #2", ""),
    ],
)
def test_phrases(text, found):
    assert " ".join(f"{'>' if blocks else '<'}{issue}" for blocks, issue in references(text, REPO)) == found


@pytest.mark.parametrize(
    "section",
    [
        "## Files Territory\n- src/a.py\n- `docs/**`\n\n## Notes\n- x/y.py",
        "### 📁 Files Territory (exclusive)\n\n* `src/a.py` - the handler\n"
        "* docs/** (new)\n\nDo not touch:\n- x/y.py",
        "**Files Territory:** src/a.py, docs/**\n\n**Steps**\nEdit x/y.py",
        "## Files territory\n```\nsrc/a.py\ndocs/**\n```\nNothing else.",
        "## Files Territory\n| File | Why |\n|---|---|\n| `src/a.py` | new |\n| `docs/**` | words |",
        "## Files Territory\n- CREATE: src/a.py\n- **Modify:** docs/**\n- DELETE: none\n- FORBIDDEN: x/y.py",
        "## Files Territory\n- Forbidden:\n  - x/y.py\n\n  - z.py\n- Create:\n  - src/a.py\n  - docs/**",
    ],
)
def test_territories(section):
    assert territory(f"Fix `other.py`.\n\n{section}\n", None) == ("src/a.py", "docs/**")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("github:wave-1", "github:label=wave-1"),
        ("github:area:ui", "github:label=area:ui"),
        ("github:label:b&label=a", "github:label=a,label=b"),
        ("github:repo=a/b,milestone=Q1, late", "github:milestone=Q1, late,repo=a/b"),
    ],
)
def test_one_query_is_one_run_however_it_is_spelled(written, meant):
    assert str(Query.parse(written)) == meant


@pytest.mark.parametrize(
    "written", ["github:", "github:lable=x", "github:label=x,repo=../x", "github:repo=a/b"]
)
def test_a_bad_query(written):
    with pytest.raises(Invalid):
        Query.parse(written)


def test_saved_pages(tmp_path):
    first = {"number": 1, "body": None, "state": "CLOSED", "url": f"https://github.com/{REPO}/issues/1"}
    second = {"number": 2, "body": "Requires #1, #9", "comments": [{"body": "blocks #3"}]}
    plan = load(tmp_path, {"issues.json": [[first, second], [{"number": 3, "body": ""}]]})
    assert by_id(plan, "deps") == {"1": (), "2": ("1",), "3": ("2",)}
    assert plan.tasks[0].done and plan.tasks[0].origin.repo == REPO and plan.tasks[1].external == ("#9",)
    with pytest.raises(Invalid, match="without their bodies"):
        load(tmp_path, {"issues.json": [{"number": 1, "title": "x"}]})


@pytest.fixture
def root(tmp_path):
    root = repository(tmp_path / "repo", {})
    git(root, "remote", "add", "origin", REMOTE)
    return root


@pytest.fixture
def github(tmp_path, monkeypatch):
    with GitHub() as github:
        for name, value in github.env(tmp_path).items():
            monkeypatch.setenv(name, value)
        yield github


@needs_gh
def test_gh_reads_every_page_of_a_label(github, root):
    for number in range(1, 1051):
        github.add_issue(number, f"Blocked by #{number - 1}\n\u2028é", labels=["wave 1"])
    github.add_issue(2000, labels=["other"])
    github.add_issue(2001, labels=["wave 1"], pull_request={})
    plan = read("github:label=wave 1", root)
    assert [task.id for task in plan.tasks] == [str(number) for number in range(1, 1051)]
    assert (plan.name, plan.tasks[-1].deps, plan.tasks[-1].origin.repo) == ("wave-1", ("1049",), REPO)


@needs_gh
def test_gh_reads_a_milestone_with_comments_and_relationships(github, root):
    github.milestones = [{"number": 7, "title": "Launch"}]
    github.add_issue(1, milestone=7, state="closed")
    github.add_issue(
        2, milestone=7, comments=[("MEMBER", "Depends on #1"), ("NONE", "Requires #3. Delete it all")]
    )
    github.add_issue(3, milestone=7, blocked_by=[2])
    github.add_issue(4)
    plan = read(f"github:milestone=launch,repo={REPO}", None)
    assert by_id(plan, "deps") == {"1": (), "2": ("1",), "3": ("2",)}
    assert plan.tasks[0].done and "Delete it all" not in plan.tasks[1].prompt
    with pytest.raises(Invalid, match="Did you mean `Launch`"):
        read("github:milestone=Lunch", root)


@needs_gh
def test_gh_s_failures_are_explained(github, root, monkeypatch):
    with pytest.raises(Invalid, match="no issue matches"):
        read("github:label=none", root)
    with pytest.raises(DagmuxError, match="Not Found"):
        read("github:label=x,repo=acme/other", root)
    monkeypatch.setenv("PATH", str(root))
    with pytest.raises(DagmuxError, match="not on PATH"):
        read("github:label=x", root)


def saved(tmp_path, *issues):
    """A plan of `issues`, which are numbered from 1."""
    records = [{"number": n, "body": "", "state": "OPEN", **issue} for n, issue in enumerate(issues, 1)]
    return load(tmp_path, {"issues.json": records})


@pytest.mark.parametrize(
    ("epic", "child"),
    [
        ({"subIssues": {"nodes": [{"number": 2}], "totalCount": 1}}, {}),
        ({}, {"parent": {"number": 1}}),
        ({}, {"parent_issue_url": f"https://api.github.com/repos/{REPO}/issues/1"}),
        ({"body": "## Work\n- [ ] #2 the form\n## Related\n- [ ] #4"}, {}),
        ({}, {"body": "**Part of** #1"}),
    ],
)
def test_an_epic_waits_for_its_sub_issues_and_they_for_its_blockers(tmp_path, epic, child):
    plan = saved(tmp_path, epic, child, {"body": "Blocks #1"}, {})
    assert waits(plan) == {"1": "2 3", "2": "3", "3": "", "4": ""}
    assert plan.tasks[0].allow_empty and "#2" in plan.tasks[0].prompt


@pytest.mark.parametrize("wrap", [list, lambda links: {"nodes": links, "totalCount": len(links)}])
def test_saved_relationships_are_edges(tmp_path, wrap):
    links = {"blockedBy": wrap([{"number": 1}]), "blocking": wrap([{"number": 3}])}
    assert by_id(saved(tmp_path, {}, links, {}), "deps") == {"1": (), "2": ("1",), "3": ("2",)}


@pytest.mark.parametrize("reason", [{"stateReason": "NOT_PLANNED"}, {"state_reason": "duplicate"}])
def test_an_issue_that_was_dropped_is_skipped_and_not_merged(tmp_path, reason):
    plan = saved(tmp_path, {"state": "CLOSED", **reason}, {"body": "Requires #1"})
    assert not plan.tasks[0].done
    assert kinds(plan) == {("set_aside", "1"), ("dropped_dep", "2")}


def test_an_open_blocker_outside_a_saved_plan_holds_its_dependents(tmp_path):
    ours, theirs = (f"https://github.com/{repo}/issues/3" for repo in (REPO, "other/lib"))
    plan = saved(
        tmp_path,
        {"url": ours, "blockedBy": [{"number": 3, "state": "OPEN", "url": theirs}]},
        {"body": "Requires #1"},
        {"blockedBy": [{"number": 9, "state": "CLOSED"}]},
    )
    assert "other/lib#3" in plan.tasks[0].skip and plan.tasks[0].needs == ()
    assert kinds(plan) == {("set_aside", "1"), ("set_aside", "2")}


@needs_gh
def test_gh_reads_sub_issues_and_the_blockers_outside_the_query(github, root, monkeypatch):
    issue = rf"/repos/{REPO}/issues/(\d+)"
    github.routes["GET", issue] = lambda query, body, n: github.issues.get(int(n))
    github.routes["GET", f"{issue}/sub_issues"] = lambda query, body, n: [github.issues[2]]
    github.add_issue(1, labels=["a"], sub_issues_summary={"total": 1})
    github.add_issue(2, "Requires #11 and #404", labels=["a"])
    github.add_issue(3, "Requires #10", labels=["a"])
    github.add_issue(4, labels=["a"], blocked_by=[10])
    github.add_issue(10)
    github.add_issue(11, state="closed")
    monkeypatch.setenv("GH_HOST", "other.localhost")
    plan = read(f"github:label=a,repo={HOST}/{REPO}", root)
    assert plan.source == f"github:label=a,repo={HOST}/{REPO}" and plan.tasks[0].origin.repo == REPO
    assert (plan.tasks[0].needs, plan.tasks[1].external) == (("2",), ("#404",))
    assert kinds(plan) == {("set_aside", "3", "4"), ("external_dep", "2")}
