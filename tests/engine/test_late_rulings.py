"""Splits that are ruled on at awkward moments, or should need no ruling."""

import json

PROPOSE = "dagmux worker split --id p --prompt more --files p"


def test_a_no_after_the_parent_has_merged_says_that_nobody_does_the_work(rig):
    rig.agent(f"echo 1 > a; {PROPOSE}")
    rig.run({"id": "a", "prompt": "x", "files": ["a"]}, code=3)
    assert rig.states() == {"a": "merged"}
    assert "nobody" in rig.dagmux("reject", "p", "-m", "no").stdout.lower()
    rig.dagmux("wait")


def test_a_piece_outside_the_repository_gets_its_no_at_once(rig):
    rig.agent("echo 1 > a; dagmux worker split --id p --prompt x --files ../p --wait; echo $? > $OUT/code")
    rig.run({"id": "a", "prompt": "x"})
    assert rig.wait_file("code") == "3\n"


def test_pieces_accepted_after_the_parent_has_merged_keep_its_pane_and_hold_its_dependents(rig):
    rig.agent(
        """
        echo $DAGMUX_TASK >> a; echo $TMUX_PANE >> $OUT/panes
        [ $DAGMUX_TASK != a ] || for id in p q; do dagmux worker split --id $id --prompt x --files a; done
        """
    )
    last = {"id": "z", "run": "echo z >> a", "deps": ["a"]}
    rig.run({"id": "a", "prompt": "x", "files": ["a"]}, last, slots=1, code=3)
    for piece in "pq":
        rig.dagmux("approve", piece)
    rig.dagmux("wait")
    assert rig.merged("a").split() == ["a", "p", "q", "z"]
    assert len(set(rig.wait_file("panes").split())) == 1


def test_a_question_outlives_done_and_the_review_follows_its_answer(rig):
    rig.agent(
        "echo 1 > a; dagmux worker ask colour; dagmux worker done; dagmux worker next > $OUT/got; cat",
        interactive=True,
    )
    rig.start({"id": "a", "prompt": "x"})
    rig.wait_task("a", "review")
    assert [decision["kind"] for decision in rig.status()["decisions"]] == ["question"]
    rig.dagmux("answer", "a", "blue")
    assert [decision["kind"] for decision in rig.status()["decisions"]] == ["review"]
    assert "blue" in json.loads(rig.wait_file("got"))["text"]


def test_a_piece_that_has_become_invalid_is_refused_and_its_worker_is_not_left_waiting(rig):
    rig.agent(f"{PROPOSE} --outputs O --wait; echo $? > $OUT/code; cat", interactive=True)
    rig.start({"id": "a", "prompt": "x"}, slots=1)
    rig.wait_decision("p", "split")
    rig.dagmux("add", "--id", "rival", "--outputs", "O", "--command", "true")
    assert "2 producers" in rig.dagmux("approve", "p", code=3).stderr
    assert set(rig.states()) == {"a", "rival"}
    rig.dagmux("reject", "p", "-m", "taken")
    assert rig.wait_file("code") == "3\n"
