"""`dagmux demo`: unattended, at a prompt, and in the cockpit."""

import json
import subprocess
import sys

from tests.support.rig import until
from tests.support.shell import Shell

UNATTENDED = ("--no-tui", "--yes", "--review", "auto", "--pace", "0")


def test_the_demo_lands_a_working_program_and_leaves_nothing_running(rig):
    (rig.home / ".config/dagmux/config.toml").write_text("not = [valid")
    (rig.home / ".gitconfig").write_text("[commit]\ngpgsign = true\n")
    (rig.home / ".tmux.conf").write_text(f"run 'touch {rig.out}/read'\n")
    folder = rig.folder / "a demo"
    printed = rig.dagmux(
        "demo", *UNATTENDED, "--dir", folder, cwd=rig.out, env={"LO_MAX_SESSIONS": "1"}
    ).stdout
    assert "the demo itself approves the checkpoint" in printed and "╭─ mandelbrot" in printed

    repository = folder / "fractal"
    assert "starts ahead, on the work of plane" in printed
    history = rig.git("-C", str(repository), "log", "--oneline").splitlines()
    assert len(history) == 9 and history[0].endswith("Write a README")
    assert all(line in printed for line in history[:-1]) and (repository / "README.md").exists()
    events = rig.dagmux("events", "--json", "--run", "demo", cwd=repository).stdout
    log = [json.loads(line) for line in events.splitlines()]
    seen = {(e["task"], value) for e in log for value in e["data"].values() if isinstance(value, str)}
    assert {
        ("julia", "parallel"),
        ("frame", "sequential"),
        ("formula", "check"),
        ("palette", "question"),
    } <= seen
    assert any(entry["data"].get("phase") == "waiting" for entry in log)
    assert [entry["text"] for entry in log if entry["kind"] == "warning"] == []
    assert "╭─ julia" in subprocess.check_output(
        [sys.executable, "fractal.py", "julia"], cwd=repository, text=True
    )
    until(lambda: not rig.processes(), rig.processes)
    assert [*rig.out.iterdir(), *rig.socket.parent.iterdir()] == []
    assert not (rig.home / ".local").exists()


def test_without_a_terminal_the_demo_plays_itself_and_removes_its_folder(rig):
    printed = rig.dagmux("demo", "--pace", "0", env={"TMPDIR": str(rig.out)}).stdout
    assert f"plays in {rig.out}" in printed and "starts ahead, on the work of plane" in printed
    history = printed.partition("This has landed on main")[2]
    assert "Write a README" in history and "Map the screen to the plane" in history
    until(lambda: not rig.processes(), rig.processes)
    assert [*rig.out.iterdir(), *rig.socket.parent.iterdir()] == []


def test_a_demo_that_was_left_removes_its_temporary_folder(rig):
    assert f"plays in {rig.out}" in _leave_a_demo(rig, f"TMPDIR={rig.out} dagmux demo")
    assert [*rig.out.iterdir()] == []


def _leave_a_demo(rig, command):
    """Interrupt it at its first decision. Returns what it printed, once nothing of it runs."""
    shell = Shell(rig, program=("bash", "--norc"))
    shell.start(f"{command} --no-tui --yes --pace 0")
    until(lambda: _prompt(shell, 0), shell.text)
    shell.press("C-c")
    shell.ends()
    printed = shell.text()
    shell.tmux("kill-server")
    until(lambda: not rig.processes(), rig.processes)
    return printed


def test_a_demo_that_was_left_goes_on_from_there(rig):
    folder = rig.folder / "demo"
    assert f"dagmux demo --dir {folder}" in _leave_a_demo(rig, f"dagmux demo --dir {folder}")
    printed = rig.dagmux("demo", *UNATTENDED, "--dir", folder).stdout
    assert "╭─ mandelbrot" in printed and "plane    running" not in printed


def test_at_a_prompt_the_operators_own_rulings_shape_the_program(rig):
    shell = Shell(rig)
    shell.start(f"dagmux demo --no-tui --review auto --pace 0 --dir {rig.folder / 'demo'}")
    answered = 0
    while True:
        last = until(lambda: _prompt(shell, answered), shell.text)  # noqa: B023
        answered += 1
        refuse = "[y]es, [n]o" in last and shell.text().rpartition(" · rev")[0].endswith("frame · split")
        shell.type("n" if refuse else {"Your answer:": "Ocean, please", "Why:": "Too small."}.get(last, "y"))
        if last.startswith("Land on main?"):
            break
    assert shell.ends() == 0
    assert 'DEFAULT = "ocean"' in (rig.folder / "demo/fractal/palette.py").read_text()
    assert "6 merged tasks" in shell.text() and "╭─ mandelbrot" in shell.text()


def _prompt(shell, answered):
    starts = ("Start with", "Your answer:", "[y]es, [n]o", "Why:", "Land ")
    prompts = [line.strip() for line in shell.text().splitlines() if line.startswith(starts)]
    return prompts[answered:] and prompts[answered]


def test_in_the_cockpit_the_guide_leads_from_the_plan_to_a_landed_session(rig):
    shell, folder = Shell(rig, size=(80, 24)), rig.folder / "demo"
    shell.start(f"dagmux demo --review auto --pace 0 --dir {folder}")

    def obey(*words, press):
        until(lambda: all(one in _guide(shell) for one in words), shell.text)
        shell.press(*press)

    obey("Nothing runs before you agree. Press y.", press=["y"])
    obey("Tasks build on `plane`", "Space opens", press=[])
    for _ in range(20):
        decision = until(lambda: _decisions(rig, folder), shell.text)[0]
        if decision["kind"] == "land":
            break
        ruling = ("answer", decision["id"], "fire") if decision["kind"] == "question" else ()
        # A review may be withdrawn meanwhile, when the work beneath it changes.
        rig.dagmux(*(ruling or ("approve", decision["id"])), cwd=folder / "fractal", code=None)
    obey("main is still untouched. Press Space.", press=["Space"])
    shell.shows("fractal.py  new")
    obey("as one commit", "Press y.", press=["y"])
    obey("Press n", press=["n", "Anything at all", "Enter"])
    obey("Press L", press=["q"])
    assert shell.ends() == 0 and "last part is a session" in shell.text()

    printed = rig.dagmux("demo", *UNATTENDED, "--dir", folder).stdout
    assert "Landed `anything-at-all` on main" in printed and "last part" not in printed


def _decisions(rig, folder):
    return json.loads(rig.dagmux("status", "--json", cwd=folder / "fractal").stdout)["decisions"]


def _guide(shell):
    return " ".join(" ".join(shell.tmux("capture-pane", "-p", "-t", "=shell:").splitlines()[:2]).split())


def test_the_demo_refuses_a_folder_that_holds_something_else(rig):
    assert "not empty" in rig.dagmux("demo", *UNATTENDED, "--dir", rig.repo, code=3).stderr
    assert rig.git("status", "--porcelain") == ""
