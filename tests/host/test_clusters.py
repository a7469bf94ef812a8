"""What is particular to Slurm and Kubernetes. `make test-hosts` runs these on the real ones."""

import json
import os
import shlex
import signal
import time

import psutil
import pytest

from dagmux.host.remote.places.cluster import LISTING_SECONDS
from tests.clusters.hosts import NODES
from tests.support.rig import until

pytestmark = [pytest.mark.clusters, pytest.mark.timeout(600)]

WORKS_ON = "if test -e f; then cp f found; else echo early > f; dagmux worker note x; sleep 600; fi"


def start(rig, cluster, script, *flags, **keys):
    rig.start({"id": "a", "run": script}, review="auto", flags=("--host", cluster.name, *flags), **keys)


def wait_for_note(rig):
    until(lambda: any(entry.kind == "note" for entry in rig.handle().events()), lambda: events(rig))


def wait_for_words(rig, words):
    until(lambda: any(words in entry.text for entry in rig.handle().events()), lambda: events(rig))


def wait_until_queued(rig, words):
    until(lambda: words in json.dumps(rig.peek()), rig.status)
    assert rig.task("a")["activity"] == "queued"
    assert words in " ".join(rig.dagmux("status").stdout.split())


def events(rig):
    return rig.dagmux("events").stdout


def rescued(rig, name):
    refs = until(
        lambda: rig.git("for-each-ref", "--format=%(refname)", "refs/dagmux/rescue"), lambda: events(rig)
    )
    return [rig.git("show", f"{ref}:{name}") for ref in refs.split()]


def test_a_run_with_its_gates_there_leaves_nothing_and_sends_only_named_variables(rig, cluster):
    rig.env |= {"NPM_TOKEN": "named", "OTHER_SECRET": "private"}
    cluster.define(env=["NPM_TOKEN"])
    rig.configure(gates={"tests": "true"}, gates_host=cluster.name)
    rig.run({"id": "a", "run": 'echo "$NPM_TOKEN/$OTHER_SECRET" > f'}, flags=("--host", cluster.name))
    assert rig.merged("f") == "named/"
    rig.dagmux("land", "--yes")
    cluster.wait_until_nothing_is_left()
    assert "unreachable" not in events(rig)


def test_an_abort_saves_the_work_and_leaves_nothing(rig, cluster):
    start(rig, cluster, f"setsid sleep 601 & {WORKS_ON}")
    wait_for_note(rig)
    assert "Worktrees stay" not in rig.dagmux("abort").stdout
    assert rescued(rig, "f") == ["early"]
    cluster.wait_until_nothing_is_left()


def test_queued_places_say_why_share_one_listing_and_go_with_an_abort(rig, cluster):
    words = cluster.ask_for_too_much()
    tasks = [{"id": id, "run": "true"} for id in ("a", *(f"t{n}" for n in range(19)))]
    began = time.monotonic()
    rig.start(*tasks, flags=("--host", cluster.name, "--slots", "20"))
    until(lambda: len(cluster.places()) == 20, rig.status)
    wait_until_queued(rig, words)
    assert 1 <= len(cluster.calls(cluster.listing_words)) <= 1 + (time.monotonic() - began) / LISTING_SECONDS
    assert len(cluster.calls(cluster.request_words)) == 20
    rig.dagmux("abort")
    cluster.wait_until_nothing_is_left()


@pytest.mark.parametrize("then", ["resume", "abort"])
def test_an_engine_killed_between_a_request_and_its_record_makes_no_second_place(rig, cluster, then):
    cluster.intercept(f'case "$*" in *"{cluster.request_words}"*) real "$@"; exec sleep 600 ;; esac')
    start(rig, cluster, WORKS_ON)
    first = until(cluster.places, rig.status)
    os.kill(rig.peek()["engine_pid"], signal.SIGKILL)
    rig.until(lambda status: status["engine_pid"] is None)
    cluster.intercept("")
    if then == "resume":
        rig.dagmux("resume")
        wait_for_note(rig)
        assert cluster.places() == first
    rig.dagmux("abort")
    cluster.wait_until_nothing_is_left()


def test_a_dropped_link_stops_no_worker(rig, cluster):
    start(rig, cluster, "dagmux worker note x; dagmux worker next > f")
    wait_for_note(rig)
    first = cluster.places()
    cluster.intercept("echo 'No route to host' >&2; exit 255")
    for process in psutil.Process(rig.peek()["engine_pid"]).children():
        process.kill()
    rig.wait_task("a", "running", activity="unreachable")
    cluster.intercept("")
    wait_for_words(rig, "answers again")
    assert cluster.places() == first
    rig.dagmux("send", "a", "still there")
    rig.wait_run("complete")
    assert "still there" in rig.merged("f")
    assert [entry.kind for entry in rig.handle().events()].count("note") == 1


def test_an_abort_finishes_once_the_cluster_answers(rig, cluster):
    start(rig, cluster, WORKS_ON)
    wait_for_note(rig)
    cluster.intercept("echo 'No route to host' >&2; exit 255")
    for process in psutil.Process(rig.peek()["engine_pid"]).children():
        process.kill()
    assert "as soon as" in rig.dagmux("abort").stdout
    cluster.intercept("")
    cluster.wait_until_nothing_is_left()
    assert rescued(rig, "f") == ["early"]
    rig.until(lambda status: status["engine_pid"] is None)


def test_a_place_that_is_ended_is_named_its_work_is_saved_and_its_task_moves(rig, cluster):
    rig.configure(worktree={"snapshot_seconds": 1})
    rig.commit({".gitignore": "*.local\n"})
    start(rig, cluster, f"echo unfetched > n.local; {WORKS_ON}")
    until(lambda: rig.git("show", "refs/dagmux/snapshots/plan/a:f", check=False), rig.status)
    wait_for_words(rig, cluster.end())
    rig.wait_run("complete")
    assert rig.merged("found") == "early"
    cluster.wait_until_nothing_is_left()
    assert [path.read_text() for path in rig.home.glob("**/ignored/a/n.local")] == ["unfetched\n"]


def test_a_place_whose_work_cannot_be_saved_stays_and_a_decision_says_so(rig, cluster):
    nested = "git init -q inner; git -C inner -c user.name=a -c user.email=a@b commit -q --allow-empty -m x"
    start(rig, cluster, f"{nested}; {WORKS_ON}")
    wait_for_note(rig)
    first = cluster.places()
    rig.dagmux("skip", "a")
    rig.wait_decision("a", "attention", cause="kept")
    assert set(first) <= set(cluster.places())


def test_the_gates_get_a_new_place_when_theirs_has_ended(rig, cluster):
    rig.commit({".gitignore": "built\n"})
    rig.configure(
        gates={"tests": "test -f built"}, worktree={"setup": ["touch built"]}, gates_host=cluster.name
    )
    rig.start({"id": "a", "run": "touch a"}, {"id": "b", "run": "touch b", "deps": ["a"]})
    rig.wait_decision("a", "review")
    rig.dagmux("approve", "a")
    rig.wait_decision("b", "review")
    cluster.end()
    rig.dagmux("approve", "b")
    rig.wait_run("complete")
    cluster.wait_until_nothing_is_left()


def test_a_task_in_review_merges_although_its_place_has_ended(rig, cluster):
    rig.start({"id": "a", "run": "echo work > f"}, flags=("--host", cluster.name))
    rig.wait_decision("a", "review")
    wait_for_words(rig, cluster.end())
    rig.dagmux("approve", "a")
    rig.wait_run("complete")
    assert rig.merged("f") == "work"
    cluster.wait_until_nothing_is_left()


def test_the_operator_can_type_into_an_attached_pane(rig, cluster):
    start(rig, cluster, 'echo "say a word"; dagmux worker note x; read -r line </dev/tty; echo "$line" > f')
    wait_for_note(rig)
    rig.tmux("new-session", "-d", "-s", "desk", "-c", str(rig.repo), "dagmux attach a; sleep 600")
    screen = lambda: rig.tmux("capture-pane", "-p", "-t", "desk")  # noqa: E731
    until(lambda: "say a word" in screen(), screen)
    rig.tmux("send-keys", "-t", "desk", "typed", "Enter")
    rig.wait_run("complete")
    assert rig.merged("f") == "typed"


def test_doctor_checks_a_real_place_and_gives_it_back(rig, cluster):
    checks = json.loads(rig.dagmux("doctor", "--json").stdout)["checks"]
    found = {one["name"]: one["level"] for one in checks if one["subject"] == f"host {cluster.name}"}
    assert found == dict.fromkeys(["reachable", "git", "tmux", "dagmux", "script"], "ok")
    cluster.wait_until_nothing_is_left()


@pytest.mark.parametrize("user", ["dev", "solo"])
def test_a_pre_empted_jobs_folder_is_rescued_through_a_new_job(rig, slurm, user):
    """`solo` has no shared home, so the new job must wait for the same node."""
    slurm.define(target=f"{user}@h4")
    rig.configure(max_restarts=0)
    start(rig, slurm, WORKS_ON)
    wait_for_note(rig)
    node = slurm.admin("squeue", "--noheader", "--format=%B")
    urgent = ("--partition=urgent", f"--nodelist={node}", "--exclusive", "--output=/dev/null")
    other = slurm.admin("sbatch", "--parsable", *urgent, "--wrap=sleep 600")
    wait_for_words(rig, "was pre-empted")
    if user == "solo":
        until(lambda: node in slurm.admin("squeue", "--noheader", "--states=PD", "--format=%n"), rig.status)
        slurm.admin("scancel", other)
    assert rescued(rig, "f") == ["early"]
    slurm.admin("scancel", "--quiet", other)
    assert "was pre-empted" in json.dumps(rig.wait_task("a", "failed"))
    slurm.wait_until_nothing_is_left()


def test_a_job_whose_node_goes_down_is_named_and_its_task_moves(rig, slurm):
    rig.configure(worktree={"snapshot_seconds": 1})
    start(rig, slurm, WORKS_ON)
    until(lambda: rig.git("show", "refs/dagmux/snapshots/plan/a:f", check=False), rig.status)
    node = slurm.admin("squeue", "--noheader", "--format=%B")
    slurm.admin("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=test")
    wait_for_words(rig, "lost its node")
    rig.wait_run("complete")
    slurm.wait_until_nothing_is_left()


def test_a_pod_on_a_node_that_is_cut_off_is_unreachable_and_not_gone(rig, kubernetes):
    start(rig, kubernetes, "dagmux worker note x; dagmux worker next > f")
    wait_for_note(rig)
    first = kubernetes.places()
    node = kubernetes.admin("get", "pods", "--output=jsonpath={.items[0].spec.nodeName}")
    kubernetes.machine("cut", node)
    try:
        until(lambda: "its node is lost" in json.dumps(rig.peek()), rig.status)
    finally:
        kubernetes.machine("heal", node)
    wait_for_words(rig, "answers again")
    assert kubernetes.places() == first
    rig.dagmux("send", "a", "still there")
    rig.wait_run("complete")


def test_a_job_that_runs_out_of_time_is_named(rig, slurm):
    start(rig, slurm, WORKS_ON)
    wait_for_note(rig)
    slurm.admin("scontrol", "update", f"JobId={slurm.places()[0]}", "TimeLimit=1")
    wait_for_words(rig, "ran out of time")


def test_a_job_that_runs_out_of_memory_is_named(rig, slurm):
    # Without cgroups, Slurm does not count what runs in tmux.
    rig.configure(
        worktree={"setup": ["python3 -c \"import time; held = b'x' * 500_000_000; time.sleep(600)\""]}
    )
    start(rig, slurm, "true")
    wait_for_words(rig, "ran out of memory")


def test_a_worker_belongs_to_its_job_and_not_to_the_links_step(rig, slurm):
    rig.run({"id": "a", "run": 'echo "${SLURM_JOB_ID:+job}/$SLURM_STEP_ID" > f'}, flags=("--host", "slurm"))
    assert rig.merged("f") == "job/"


def test_a_job_that_slurm_refuses_fails_its_task_in_slurms_words(rig, slurm):
    slurm.define(args=["--partition=nowhere"])
    start(rig, slurm, "true")
    assert "Invalid partition name" in json.dumps(rig.wait_task("a", "failed"))
    rig.dagmux("abort")
    rig.until(lambda status: status["engine_pid"] is None)


def test_on_the_login_node_a_job_gets_no_unnamed_variable(rig, slurm):
    script = """
        export HOME=$(mktemp -d -p ~) OTHER_SECRET=private; trap 'rm -rf "$HOME"' EXIT; set -e
        mkdir -p ~/.config/dagmux ~/repo; cd ~/repo
        printf '[hosts.lab]\\nkind = "slurm"\\n' > ~/.config/dagmux/config.toml
        git config --global user.name Test; git config --global user.email test@example.invalid
        git init -q -b main; git commit -q --allow-empty -m First
        printf '[[task]]\\nid = "a"\\nrun = "echo $(hostname)/$OTHER_SECRET > f"\\n' > ../plan.toml
        dagmux run ../plan.toml --yes --no-tui --review auto --host lab; dagmux land --yes
        dagmux clean; cat f
    """
    printed = slurm.machine("ssh", "h4", shlex.join(["bash", "-lc", script]))
    assert printed.splitlines()[-1] in [f"{node}/" for node in NODES]


def test_doctor_installs_dagmux_for_slurms_nodes_without_a_package_index(rig, slurm):
    older = (
        slurm.folder / "home/.local/share/dagmux" / rig.dagmux("--version").stdout.split()[-1] / "bin/dagmux"
    )
    slurm.machine("ssh", "h4", f"cd; mkdir -p {older.parent.relative_to(slurm.folder / 'home')}")
    older.write_text("#!/bin/sh\necho dagmux 0.1.0\n")
    older.chmod(0o755)
    assert "0.1.0, and this is" in rig.dagmux("doctor", code=1).stdout
    rig.dagmux("doctor", "--fix")
    rig.run({"id": "a", "run": "cat $(command -v dagmux) > f"}, flags=("--host", "slurm"))
    assert "/home/dev/.local/share/dagmux/" in rig.merged("f")


def test_a_pod_gets_the_secret_and_the_requests_and_no_token(rig, kubernetes):
    kubernetes.admin("create", "secret", "generic", "keys", "--from-literal=AGENT_KEY=dummy")
    kubernetes.define(secret="keys", requests={"cpu": "100m", "memory": "64Mi"})
    start(rig, kubernetes, 'test "$AGENT_KEY" = dummy && dagmux worker note x; sleep 600')
    wait_for_note(rig)
    (pod,) = json.loads(kubernetes.admin("get", "pods", "--output=json"))["items"]
    assert pod["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "100m", "memory": "64Mi"}
    assert pod["spec"]["automountServiceAccountToken"] is False


@pytest.mark.parametrize(
    ("keys", "words"),
    [({"image": "test.invalid/missing:1"}, "cannot pull its image"), ({"secret": "missing"}, "cannot start")],
)
def test_a_pod_that_cannot_start_says_why_and_the_operator_is_asked(rig, kubernetes, keys, words):
    kubernetes.define(lost_minutes=0.2, **keys)
    start(rig, kubernetes, "true")
    wait_until_queued(rig, words)
    rig.wait_decision("a", "attention", cause="queued")
    rig.dagmux("abort")
    kubernetes.wait_until_nothing_is_left()


def test_a_pod_that_runs_out_of_time_is_named(rig, kubernetes):
    kubernetes.write_manifest(activeDeadlineSeconds=15, terminationGracePeriodSeconds=1)
    start(rig, kubernetes, "sleep 600")
    wait_for_words(rig, "ran out of time")


def test_a_pod_that_is_refused_fails_its_task_in_the_clusters_words(rig, kubernetes):
    kubernetes.write_manifest(nodeSelecter={"a": "b"})
    start(rig, kubernetes, "true")
    assert "nodeSelecter" in json.dumps(rig.wait_task("a", "failed"))


def test_a_full_quota_queues_a_pod(rig, kubernetes):
    kubernetes.admin("create", "quota", "pods", "--hard=pods=0")
    until(lambda: "used" in kubernetes.admin("get", "quota", "--output=json"), "the quota's status")
    start(rig, kubernetes, "touch f")
    wait_until_queued(rig, "exceeded quota")
    kubernetes.admin("delete", "quota", "pods")
    rig.wait_run("complete")


def test_a_run_keeps_to_its_namespace_when_kubectl_is_switched(rig, kubernetes):
    def switch(namespace):
        config = json.loads(kubernetes.config.read_text())
        config["contexts"][0]["context"]["namespace"] = namespace
        kubernetes.config.write_text(json.dumps(config))

    kubernetes.define(namespace="")
    switch("agents")
    start(rig, kubernetes, WORKS_ON)
    wait_for_note(rig)
    switch("default")
    rig.dagmux("abort")
    kubernetes.wait_until_nothing_is_left()
