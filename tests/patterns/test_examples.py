"""Each plan in examples/, through the real engine. tests/rules has more on their caps."""

import json

import pytest


def test_fan_in_gets_every_result_and_only_it_merges(example, rig):
    example.run("fan-out.toml")
    assert sorted(rig.merged("docs/all").splitlines()) == [
        "end",
        "risk in src/lexer.py",
        "risk in src/parser.py",
    ]
    assert example.given("report").count("- Result: /") == 2
    assert rig.git("diff", "--name-only", "main", rig.peek()["integration_branch"]) == "docs/all"


def test_a_result_that_never_comes_fails_at_max_rework(example, rig):
    rig.configure(max_rework=1)
    example.script("audit:src/lexer.py) ;;")
    example.run("fan-out.toml", code=3)
    assert "Your result is missing" in rig.task("audit:src/lexer.py")["reason"]
    assert len(example.launches("audit:src/lexer.py")) == 2
    rig.dagmux("skip", "audit:src/lexer.py")
    rig.dagmux("wait")
    assert "audit:src/lexer.py was skipped" in example.given("report")


def test_lines_become_tasks_and_running_again_finds_no_edit(example, rig):
    (rig.out / "list").write_bytes(b"\xef\xbb\xbflexer\r\n\r\n parser \r\nlexer")
    example.run("fan-out-lines.toml")
    assert rig.states() == dict.fromkeys(["find", "cover:lexer", "cover:parser", "report"], "merged")
    assert rig.task("report")["deps"] == ["cover:lexer", "cover:parser"]
    assert "at most 3 lines" in example.given("find")
    assert "In the plan" not in example.run("fan-out-lines.toml")
    assert "cover:lexer (prompt)" in example.run("fan-out-lines.toml", edit=("Write tests", "Add tests"))


def test_an_empty_list_holds_nothing_up(example, rig):
    (rig.out / "list").touch()
    example.run("fan-out-lines.toml")
    assert rig.states() == {"find": "merged", "report": "merged"}
    assert "In the plan" not in example.run("fan-out-lines.toml")


def test_a_mechanical_change_asks_the_operator_twice(example, rig):
    example.run("mechanical.toml", review="human", code=3)
    for id in ("logging:decide", "logging"):
        assert example.asked() == [(id, "review")]
        rig.dagmux("approve", id)
        rig.dagmux("wait", code=0 if id == "logging" else 3)
    assert [rig.merged(f"src/{name}.py") for name in ("parser", "lexer")] == ["log(1)", "log(2)"]
    assert example.given("logging").count("- Merged as ") == 2


def test_a_mechanical_change_that_does_not_fit_is_blocked(example, rig):
    example.script('logging:apply:src/lexer.py) dagmux worker blocked -m "No logger here." ;;')
    example.run("mechanical.toml", code=3)
    assert [*rig.states().values()] == ["merged", "blocked", "merged", "pending"]


def test_only_the_best_candidates_go_on(example, rig):
    example.run("filter.toml")
    assert "Cheap is good." in example.given("ideas:try-1") and "Cheap is good." in example.given("ideas")
    assert "try-" not in example.given("ideas")
    passed_on = [line for line in rig.merged("docs/all").splitlines() if line.startswith("idea of")]
    assert sorted(passed_on) == ["idea of quality 3", "idea of quality 4"]
    assert [rig.states()[f"ideas:try-{n}"] for n in "1234"] == ["skipped", "skipped", "merged", "merged"]


def test_a_judge_that_keeps_too_many_is_asked_once_more_and_then_the_operator(example, rig):
    example.script("ideas) best 3 ;;")
    example.run("filter.toml", code=3)
    assert (example.asked(), len(example.launches("ideas"))) == ([("ideas", "review")], 2)
    assert "names 3 winners" in example.given("ideas")
    rig.dagmux("approve", "ideas", *(f"--winner=ideas:try-{n}" for n in "123"), code=4)
    rig.dagmux("approve", "ideas", "--winner", "ideas:try-1")
    rig.dagmux("wait")
    assert "idea of quality 1" in rig.merged("docs/all") and "quality 4" not in rig.merged("docs/all")


def test_a_tournament_on_one_slot_is_blind_and_merges_its_winner_alone(example, rig):
    agent = (rig.folder / "agent-script.sh").read_text()
    for name in ("alice", "bobby"):
        rig.agent(agent, name)
    attempts = ("attempts = 3", 'attempts = ["alice", "bobby", "alice"]')
    example.run("tournament.toml", "--slots", "1", edit=attempts)
    assert rig.merged("src/parser.py") == "quality 3"
    for judge in ("parser:match-1", "parser"):
        given = example.given(judge)
        assert given.count("+quality") == 2
        assert not [word for word in ("try-", "alice", "bobby") if word in given]
    refs = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/candidates").split()
    assert [rig.git("show", f"{ref}:src/parser.py") for ref in refs] == [f"quality {n}" for n in "123"]
    bracket = example.result("parser", "bracket.md")
    assert "won: parser:try-2 by bobby" in bracket and "out: parser:try-2" in bracket
    assert all(ref in bracket for ref in refs)
    assert "In the plan" not in example.run("tournament.toml", edit=attempts)


def test_the_operator_sees_only_the_final_and_may_bring_back_an_early_loser(example, rig):
    example.run("tournament.toml", review="human", code=3)
    assert example.asked() == [("parser", "review")]
    assert "+quality 3" in rig.dagmux("diff", "parser").stdout
    rig.dagmux("approve", "parser", "--winner", "parser:try-1")
    rig.dagmux("wait")
    assert rig.merged("src/parser.py") == "quality 1"
    assert [rig.states()[f"parser:try-{n}"] for n in "123"] == ["merged", "skipped", "skipped"]
    verdict = json.loads(example.result("parser", "verdict.json"))
    assert (verdict["winners"], verdict["by"]) == (["parser:try-1"], "operator")
    assert example.result("parser", "bracket.md").count("picked parser:try-3. Better. (A is") == 1


def test_a_skipped_attempt_is_a_walkover_and_a_dead_judge_can_be_overruled(example, rig):
    example.script("parser:try-2|parser) exit 1 ;;")
    example.run("tournament.toml", code=3)
    rig.dagmux("skip", "parser:try-2")
    rig.wait_decision("parser", "failure")
    assert example.launches("parser:match-1") == []
    rig.dagmux("approve", "parser", "--winner", "parser:try-2", code=4)
    rig.dagmux("approve", "parser", "--winner", "parser:try-1")
    rig.dagmux("wait")
    assert rig.merged("src/parser.py") == "quality 1"


def test_a_tournament_without_any_attempt_does_not_count_as_merged(example, rig):
    example.script("parser:try-*) exit 1 ;;")
    example.run("tournament.toml", code=3, edit=("attempts = 3", "attempts = 2"))
    for number in "12":
        rig.dagmux("skip", f"parser:try-{number}")
    assert "No attempt is left" in rig.wait_task("parser", "failed")["reason"]


@pytest.mark.parametrize("survivors", [["cause:form:the logs"], []])
def test_the_hypotheses_that_survive_are_the_result(example, rig, survivors):
    if not survivors:
        example.script("""cause:refute:*) echo '{"winners": []}' > "$DAGMUX_RESULT" ;;""")
    example.run("hypotheses.toml", review="human", code=3)
    assert (example.asked(), example.launches("cause")) == ([("cause", "review")], [])
    assert "git history" not in example.given("cause:form:the logs")
    rig.dagmux("reject", "cause", "-m", "No.", code=3)
    rig.dagmux("approve", "cause")
    rig.wait_decision("report", "review")
    assert json.loads(example.result("cause", "verdict.json"))["winners"] == survivors
    given = example.given("report")
    assert ("It is in the logs." in given, "It is in the git history." in given) == (bool(survivors), False)


def test_a_loop_ends_when_its_command_succeeds(example, rig):
    rig.configure(max_rework=0)
    (rig.out / "rounds").write_text("3")
    example.run("loop.toml")
    assert rig.merged("mended").splitlines() == ["round 1", "round 2", "round 3"]
    assert "This is round 3 of at most 3" in example.given("lint")
    assert "2 warnings remain" in example.given("lint")
    assert example.launches("lint") == ["1", "2", "3"]


def test_a_checklist_is_ticked_as_it_merges(example, rig):
    example.commit("checklist.md")
    rig.dagmux("run", "checklist.md", "--yes", "--no-tui", "--review", "auto")
    assert rig.merged("checklist.md").count("- [x]") == 4
    assert len(rig.merged("docs/usage.md").splitlines()) == 2


def test_a_checklist_item_that_fails_stays_unticked(example, rig):
    example.commit("checklist.md")
    example.script("""*) grep -q '^- CHANGES.md' "$DAGMUX_BRIEF" || exit 1; echo x > CHANGES.md ;;""")
    rig.dagmux("run", "checklist.md", "--yes", "--no-tui", "--review", "auto", code=3)
    assert rig.merged("checklist.md").count("- [ ]") == 2
