"""Split proposals, through the real engine."""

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
        case $message in *'"assignment"'*) work "$(cat "$DAGMUX_MAILBOX/task")";; esac
    done
"""
PARENT = {"id": "parent", "prompt": "p", "files": ["parent/**", "docs/**"], "outputs": ["api"]}


def splitter(rig, *proposals):
    calls = [
        f'dagmux worker split --prompt more --wait {p} >> "$OUT/replies"; echo $? >> "$OUT/codes"'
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


def test_a_handover_gives_the_piece_files_and_outputs(rig):
    splitter(rig, "--id piece --files 'docs/**' 'piece/**' --outputs api --handover")
    rig.start(PARENT, review="auto")
    assert rig.wait_decision("piece", "split")["mode"] == "parallel"
    rig.dagmux("approve", "piece")
    rig.wait_run("complete")
    assert rig.task("parent")["files"] == ["parent/**"]


def test_a_parent_that_dies_while_it_waits_gets_the_ruling_after_its_restart(rig):
    splitter(rig, "--id piece --files 'piece/**'")
    rig.start(PARENT, review="auto")
    rig.wait_decision("piece", "split")
    rig.kill_all()
    rig.dagmux("approve", "piece")
    rig.wait_run("complete")
    assert rig.wait_file("codes") == "0\n"


def test_a_worker_that_waits_hears_each_no_and_exits_with_3(rig):
    splitter(rig, "--id parent --files x", "--id p --files x --outputs api", "--id piece --files 'piece/**'")
    rig.start(PARENT, review="auto")
    rig.wait_decision("piece", "split")
    rig.dagmux("reject", "piece", "-m", "rival has it")
    rig.wait_run("complete")
    assert (rig.wait_file("codes"), list(rig.states())) == ("3\n" * 3, ["parent"])
    duplicate, output, rejected = rig.wait_file("replies").splitlines()
    assert "Duplicate id" in duplicate and "api" in output and "rival has it" in rejected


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
