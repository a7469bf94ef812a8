"""Results, lists, judges and rounds in combinations that no example has."""

TRIES = {"id": "parser", "pattern": "tournament", "prompt": "Try.", "attempts": 2}


def lister(command):
    return {"id": "find", "run": f'{command} > "$DAGMUX_RESULT"', "result": "list"}


def test_a_judge_picks_from_a_list_and_its_winners_make_the_next(example, rig):
    example.script("ideas) best 1 ;;")
    ideas = {"id": "idea", "for_each": {"lines_of": "find"}, "result": "{item}.txt"}
    tasks = (
        lister("seq 3"),
        ideas | {"run": 'echo quality {item} > "$DAGMUX_RESULT"'},
        {"id": "ideas", "prompt": "Pick.", "pick": {"among": ["idea"]}},
        {"id": "use", "for_each": {"lines_of": "ideas"}, "run": "echo {item} > used"},
    )
    rig.run(*tasks)
    assert rig.merged("used") == "quality 3"
    assert "idea:" not in example.given("ideas") and "3.txt" not in example.given("ideas")
    assert "In the plan" not in rig.run(*tasks).stdout


def test_a_judge_of_an_empty_list_starts_no_agent(example, rig):
    ideas = {"id": "idea", "for_each": {"lines_of": "find"}, "prompt": "{item}", "result": "idea.md"}
    tasks = (lister("true"), ideas, {"id": "ideas", "prompt": "Pick.", "pick": {"among": ["idea"]}})
    rig.run(*tasks)
    assert (rig.states(), example.launches("ideas")) == ({"find": "merged", "ideas": "merged"}, [])
    assert "In the plan" not in rig.run(*tasks).stdout


def test_a_mechanical_change_over_the_lines_of_a_merged_file(example, rig):
    change = {"id": "logging", "pattern": "mechanical", "prompt": "Log.", "files": ["{item}"]}
    tasks = (
        {"id": "find", "run": "echo src/lexer.py > todo"},
        change | {"for_each": {"lines_of": "find", "file": "todo"}},
    )
    rig.run(*tasks)
    assert [rig.merged(f"src/{name}.py") for name in ("parser", "lexer")] == ["print(1)", "log(2)"]
    assert "In the plan" not in rig.run(*tasks).stdout


def test_an_entry_that_signs_itself_reaches_the_judge_unsigned(example, rig):
    example.script('parser:try-*) echo "quality $number by $DAGMUX_TASK in $PWD" > src/parser.py ;;')
    rig.run(TRIES)
    assert "try-" not in example.given("parser")
    assert "by parser:try-2" in rig.merged("src/parser.py")


def test_the_losers_outlast_landing_and_cleaning(example, rig):
    rig.run(TRIES)
    rig.dagmux("land", "--yes")
    rig.dagmux("clean", "--force")
    assert (rig.repo / "src/parser.py").read_text() == "quality 2\n"
    refs = rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/candidates").split()
    assert [rig.git("show", f"{ref}:src/parser.py") for ref in refs] == ["quality 1", "quality 2"]


def test_a_judge_that_stays_alive_is_asked_again_by_message(example, rig):
    script = """
        echo "B wins" > "$DAGMUX_RESULT"; dagmux worker done
        dagmux worker next > "$OUT/asked"
        echo '{"winners": ["B"]}' > "$DAGMUX_RESULT"; dagmux worker done
        exec cat
    """
    rig.agent(script, "stays", interactive=True)
    rig.run(TRIES | {"judge": "stays"})
    assert "cannot be read" in rig.wait_file("asked")
    assert sorted(rig.states().values()) == ["merged", "merged", "skipped"]


def test_each_round_starts_an_agent_that_stays_alive_anew(rig):
    rig.agent("echo $$ >> pids; dagmux worker done; exec cat", interactive=True)
    rig.run({"id": "loop", "prompt": "Go.", "until": "test $(wc -l < pids) = 2"})
    assert len(set(rig.merged("pids").split())) == 2
