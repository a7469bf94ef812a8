"""Split proposals, through the real engine."""

import json

import pytest

# Proposes $PIECES, then works through whatever it is given, noting where and as which process.
SPLITTER = """
    work() {
        echo "$$ $TMUX_PANE $PWD" > "$OUT/$1.where"; mkdir -p "$1"; echo "$1" > "$1/made"
        dagmux worker done
    }
    if [ "$DAGMUX_TASK" = parent ]; then
        %s
    fi
    work "$DAGMUX_TASK"
    while message=$(dagmux worker next); do
        printf "%%s\\n" "$message" >> "$OUT/messages"
        case $message in *'"assignment"'*) work "$(cat "$DAGMUX_MAILBOX/task")";; esac
    done
"""
PARENT = {"id": "parent", "prompt": "p", "files": ["parent/**", "docs/**"], "outputs": ["api"]}


def splitter(rig, *proposals, wait="--wait"):
    calls = [
        f'dagmux worker split --prompt more {wait} {p} >> "$OUT/replies"; echo $? >> "$OUT/codes"'
        for p in proposals
    ]
    rig.agent(SPLITTER % "; ".join(calls), interactive=True)


def test_a_piece_that_overlaps_nothing_runs_in_parallel(rig):
    splitter(rig, "--id piece --files 'piece/**'")
    rig.start(
        PARENT, {"id": "after", "deps": ["parent"], "run": "test -f piece/made"}, review="auto", slots=2
    )
    decision = rig.wait_decision("piece", "split")
    assert (decision["task"], decision["mode"], decision["overlap"]) == ("parent", "parallel", [])
    rig.dagmux("approve", "piece")
    rig.wait_run("complete")
    assert rig.task("piece")["split_of"] == "parent"
    assert rig.task("after")["deps"] == ["parent", "piece"]
    assert rig.wait_file("piece.where") != rig.wait_file("parent.where")


def test_overlapping_pieces_run_next_in_the_same_process_and_slot(rig):
    splitter(rig, "--id one --files 'one/**' docs/a", "--id two --files 'two/**' --files docs/b")
    other = {"id": "other", "run": 'test -e "$OUT/one.where" -a -e "$OUT/two.where"', "minutes": 1}
    rig.run(PARENT | {"minutes": 9}, other, slots=1, splits="accept")
    assert rig.wait_file("parent.where") == rig.wait_file("one.where") == rig.wait_file("two.where")
    assert len({rig.task(id)["branch"] for id in ("parent", "one", "two")}) == 3
    assert rig.merged("two/made") == "two"


def test_a_piece_waits_for_an_overlapping_third_task_and_has_its_own_review(rig):
    splitter(rig, "--id piece --files 'piece/**' shared.txt")
    third = {"id": "third", "run": "echo 3 > shared.txt", "files": ["shared.txt"]}
    rig.start(PARENT, third, slots=2)
    assert rig.wait_decision("piece", "split")["owners"] == [{"path": "shared.txt", "task": "third"}]
    rig.dagmux("approve", "piece")
    rig.wait_decision("parent", "review")
    rig.dagmux("approve", "parent")
    rig.wait_task("parent", "merged")
    assert "overlaps third" in rig.task("piece")["reason"]
    assert rig.status()["slots"]["used"] == 2
    rig.wait_decision("third", "review")
    rig.dagmux("approve", "third")
    assert rig.wait_task("piece", "review")["pane"] == rig.task("parent")["pane"]
    assert rig.wait_file("parent.where") == rig.wait_file("piece.where")


def test_a_handover_gives_the_piece_files_and_outputs(rig):
    splitter(rig, "--id piece --files 'docs/**' 'piece/**' --outputs api --handover")
    rig.start(PARENT, review="auto")
    assert rig.wait_decision("piece", "split")["mode"] == "parallel"
    rig.dagmux("approve", "piece")
    rig.wait_run("complete")
    assert rig.task("parent")["files"] == ["parent/**"]


@pytest.mark.parametrize(
    ("proposal", "words"),
    [("--id parent --files x", "Duplicate id"), ("--id p --files x --outputs api", "api")],
)
def test_an_invalid_proposal_gets_its_no_at_once(rig, proposal, words):
    splitter(rig, proposal)
    rig.run(PARENT)
    assert (rig.wait_file("codes"), list(rig.states())) == ("3\n", ["parent"])
    assert words in rig.wait_file("replies")


def test_a_piece_cannot_be_split(rig):
    rig.agent('dagmux worker split --id "$DAGMUX_TASK+" --prompt p --files x --wait > "$DAGMUX_TASK"; true')
    rig.run({"id": "a", "prompt": "p", "files": ["a"]}, splits="accept")
    assert list(rig.states()) == ["a", "a+"]
    assert "cannot be split again" in rig.merged("a+")


def test_acceptance_validates_again_and_a_refusal_changes_nothing(rig):
    splitter(rig, "--id piece --files 'piece/**' --outputs thing")
    rig.start(PARENT, review="auto")
    rig.wait_decision("piece", "split")
    rig.dagmux("pause")
    rig.dagmux("add", "--id", "rival", "--prompt", "p", "--outputs", "thing")
    before = rig.status()
    assert "thing" in rig.dagmux("approve", "piece", code=3).stderr
    assert rig.status() == before
    rig.dagmux("reject", "piece", "-m", "rival has it")
    assert "rival has it" in rig.wait_file("replies")


def test_a_parent_that_finishes_first_keeps_its_worker_and_its_dependents_waiting(rig):
    splitter(rig, "--id piece --files 'piece/**' docs/a", wait="")
    rig.run(PARENT, {"id": "after", "deps": ["parent"], "run": "test -f piece/made"}, code=3)
    rig.wait_task("parent", "merged")
    assert "ruling" in rig.task("after")["reason"]
    rig.dagmux("approve", "piece")
    rig.wait_run("complete")
    kinds = [json.loads(line)["kind"] for line in rig.wait_file("messages").splitlines()]
    assert kinds == ["split", "assignment"]


def test_the_piece_of_a_skipped_parent_becomes_an_ordinary_task(rig):
    rig.agent(
        "[ $DAGMUX_TASK = piece ] && exec touch made; "
        "dagmux worker split --id piece --prompt p --files docs/a; exit 1"
    )
    rig.start(PARENT, review="auto")
    rig.wait_task("parent", "failed")
    rig.dagmux("approve", "piece")
    assert rig.task("piece")["reason"] == "waits for parent"
    rig.dagmux("skip", "parent")
    rig.wait_run("complete")
    assert rig.task("piece")["worktree"] != rig.task("parent")["worktree"]


def test_a_parent_that_dies_while_it_waits_gets_the_ruling_after_its_restart(rig):
    splitter(rig, "--id piece --files 'piece/**'")
    rig.start(PARENT, review="auto")
    rig.wait_decision("piece", "split")
    rig.kill_all()
    rig.dagmux("approve", "piece")
    rig.wait_run("complete")
    assert rig.wait_file("codes") == "0\n"
