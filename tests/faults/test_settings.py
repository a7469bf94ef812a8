"""Ordinary machines: odd paths and names, the C locale, and settings that people really have."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support.rig import Rig, until


def hook(rig, name, script):
    path = rig.repo / ".git/hooks" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def odd_rig(tmp_path):
    rig = Rig(tmp_path / "my #S {x} 100%d 'é' $HOME?;")
    yield rig
    rig.close()


def test_odd_characters_in_the_paths_of_repository_and_state(odd_rig):
    rig = odd_rig
    rig.commit({"keys.json": '{"own": 0}\n'})
    rig.agent("""
        echo "hello from $DAGMUX_TASK"
        printf '{"own": 0, "%s": 1}\\n' $DAGMUX_TASK > keys.json
        dagmux lock db -- dagmux worker note noted
    """)
    rig.run({"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p"}, slots=2, gates={"ok": "true"})
    assert "hello from a" in rig.dagmux("logs", "a").stdout
    rig.dagmux("land", "--yes")
    assert json.loads((rig.repo / "keys.json").read_text()) == {"own": 0, "a": 1, "b": 1}
    assert not rig.faults()


def test_cjk_names_meet_their_path_rules_in_the_c_locale(rig):
    rig.env["LC_ALL"] = "C"
    inside = {"id": "文書", "run": "mkdir 文書; echo 雪 > 文書/説明.md", "files": ["文書/**"]}
    outside = {"id": "b", "run": "echo 失敗; touch 秘密", "files": ["b"]}
    rig.run(inside, outside, scope="strict", code=3)
    assert rig.merged("文書/説明.md") == "雪"
    assert "秘密: " in rig.task("b")["reason"]
    assert "失敗" in rig.dagmux("logs", "b").stdout


@pytest.mark.skipif(sys.platform == "darwin", reason="its file system takes only UTF-8")
def test_a_file_name_that_is_not_utf_8_is_flagged_contested_and_landed(rig):
    rig.agent("""echo $DAGMUX_TASK > "$(printf 'caf\\351.py')" """)
    tasks = [{"id": id, "prompt": "p", "files": [id]} for id in "ab"]
    rig.start(*tasks, slots=2)
    rig.wait_run("waiting")
    assert "caf" in rig.dagmux("show", "a").stdout
    rig.dagmux("approve", "a")
    rig.wait_task("b", "review", attempt=2)
    rig.dagmux("approve", "b")
    rig.wait_run("complete")
    assert "warning" not in rig.dagmux("events", "--json").stdout
    rig.dagmux("land", "--yes")
    assert (rig.repo / os.fsdecode(b"caf\xe9.py")).read_text() == "b\n"


def test_tmux_settings_neither_break_a_run_nor_change(rig):
    settings = "base-index 1", "pane-base-index 1", "renumber-windows on", "remain-on-exit on"
    settings += "destroy-unattached on", "exit-empty off", "default-command false", "allow-rename on"
    (rig.home / ".tmux.conf").write_text("".join(f"set -g {setting}\n" for setting in settings))
    rig.tmux("start-server")
    before = rig.tmux("show", "-g", ";", "show", "-gw")
    assert "base-index 1" in before
    rig.run(*({"id": id, "run": f"touch ./{id}"} for id in ("api", "api-2", "1", "v1.2:x")), slots=4)
    assert "starting it again" not in rig.dagmux("events").stdout
    assert rig.tmux("show", "-g", ";", "show", "-gw") == before
    assert rig.tmux("list-sessions") == ""


def test_git_settings_and_no_identity(rig):
    (rig.home / ".gitconfig").write_text("""
        [user]
        useConfigOnly
        [status]
        showUntrackedFiles = no
        [merge]
        ff = false
        autoStash
        [branch "main"]
        mergeOptions = --squash
        [color]
        ui = always
        [diff]
        noprefix
        external = false
        [safe]
        bareRepository = explicit
    """)
    rig.run({"id": "a", "run": "echo new > a"}, {"id": "b", "run": "echo unsaved > b; exit 1"}, code=3)
    assert "+++ b/a" in rig.dagmux("land", "--yes").stdout
    assert rig.git("rev-parse", "main") == rig.git("rev-parse", "dagmux/plan/integration")
    rig.dagmux("skip", "b")
    assert "Kept the worktree of b" in rig.dagmux("clean").stdout


@pytest.mark.parametrize("setting", ["sparse-checkout set --sparse-index src", "config core.ignoreStat true"])
def test_no_git_setting_hides_a_workers_files(rig, setting):
    rig.commit({"src/old": "1\n", "docs/old": "1\n"})
    rig.git(*setting.split())
    rig.run({"id": "a", "run": "echo 2 >> src/old; mkdir -p docs; echo 3 > docs/new"})
    assert [rig.merged(path) for path in ("src/old", "docs/old", "docs/new")] == ["1\n2", "1", "3"]


def test_a_reftable_with_long_hashes_and_relative_worktrees(rig):
    shutil.rmtree(rig.repo / ".git")
    rig.git("init", "-b", "main", "--ref-format=reftable", "--object-format=sha256", check=False)
    if not (rig.repo / ".git").exists():
        pytest.skip("this git has no reftable")
    rig.git("config", "worktree.useRelativePaths", "true")
    rig.commit({"old": "1\n"})
    rig.run({"id": "a", "run": "echo 2 > new"})
    rig.dagmux("land", "--yes")
    assert (rig.repo / "new").read_text() == "2\n"
    assert rig.git("status", "--porcelain", "--untracked-files=no") == ""
    assert len(rig.git("worktree", "list").splitlines()) == 1


@pytest.mark.skipif(not shutil.which("ssh-keygen"), reason="needs ssh-keygen")
@pytest.mark.parametrize("flags", [(), ("--squash",)])
def test_all_that_lands_is_signed_where_the_user_signs(rig, flags):
    key, signers = rig.home / "key", rig.home / "signers"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    signers.write_text(f"test@example.invalid {key.with_suffix('.pub').read_text()}")
    settings = {"gpg.format": "ssh", "user.signingKey": key, "gpg.ssh.allowedSignersFile": signers}
    for name, value in (settings | {"commit.gpgSign": "yes", "merge.verifySignatures": "true"}).items():
        rig.git("config", name, value)
    before = rig.git("rev-parse", "main")
    rig.run({"id": "a", "run": "touch a"})
    rig.commit({"moved": ""})
    rig.dagmux("land", "--yes", *flags)
    assert rig.git("log", "--format=%G?", f"{before}..main").split() == ["G"] * 2


def test_a_commit_hooks_refusal_reaches_the_worker(rig):
    hook(rig, "pre-commit", "if grep -q TODO f; then echo 'no TODO, please'; exit 1; fi")
    rig.agent('if grep -q "no TODO, please" "$DAGMUX_BRIEF"; then echo done; else echo TODO; fi > f')
    rig.run({"id": "a", "prompt": "p"})
    assert (rig.merged("f"), rig.task("a")["attempt"]) == ("done", 2)


def test_a_checkout_that_fails_halfway_fails_its_task_alone_and_can_be_retried(rig):
    rig.commit({".gitattributes": "*.bin filter=broken\n", "model.bin": "x\n"})
    rig.git(
        "config", "filter.broken.smudge", "case $PWD in */a) echo 'filter not found' >&2; exit 1; esac; cat"
    )
    rig.git("config", "filter.broken.clean", "cat")
    rig.git("config", "filter.broken.required", "true")
    rig.run({"id": "a", "run": "touch a"}, {"id": "b", "run": "touch b"}, code=3)
    assert rig.states() == {"a": "failed", "b": "merged"}
    assert "filter not found" in rig.task("a")["reason"]
    rig.git("config", "filter.broken.smudge", "cat")
    rig.dagmux("retry", "a")
    rig.wait_run("complete")


def test_a_missing_agent_creates_nothing_and_a_broken_one_starts_once(rig):
    rig.configure(agents={"script": {"command": ["no-such-agent"]}})
    assert "no-such-agent" in rig.run({"id": "a", "prompt": "p"}, code=1).stderr
    assert not (rig.repo / ".git/dagmux").exists()

    rig.agent('echo x >> "$OUT/starts"; echo "bad flag"; exit 2', interactive=True)
    rig.agent("touch f; echo All done.", name="quitter", interactive=True)
    rig.run({"id": "a", "prompt": "p"}, {"id": "b", "prompt": "p", "agent": "quitter"}, code=3)
    assert all(words in rig.task("a")["reason"] for words in ("code 2", "bad flag"))
    assert (rig.out / "starts").read_text() == "x\n"
    assert "never reported done" in rig.task("b")["reason"]


def test_a_prompt_and_a_message_beyond_tmuxs_command_limit_arrive_whole(rig):
    text = "#{pane_id} [b $(x); " * 3000 + "end"
    rig.agent('cp "$DAGMUX_BRIEF" "$OUT/brief"; dagmux worker next > "$OUT/got"; cat', interactive=True)
    rig.start({"id": "a", "prompt": text})
    until(lambda: text in rig.wait_file("brief"), "the brief")
    rig.dagmux("send", "a", text)
    until(lambda: rig.wait_file("got").endswith("\n"), "the message")
    assert json.loads(rig.wait_file("got"))["text"] == text


def test_one_query_watches_all_quiet_workers(rig):
    calls, spy = rig.out / "calls", rig.folder / "bin/tmux"
    spy.parent.mkdir()
    spy.write_text(f'#!/bin/sh\necho "$4" >> "{calls}"\nexec "{shutil.which("tmux")}" "$@"\n')
    spy.chmod(0o755)
    rig.env["PATH"] = f"{spy.parent}:{rig.env['PATH']}"
    rig.start(*({"id": id, "run": "cat"} for id in "abcd"), slots=4)
    rig.until(lambda status: all(task["pane"] for task in status["tasks"]))
    until(lambda: calls.read_text().split()[-2:] == ["list-panes"] * 2, "two looks with no capture between")
