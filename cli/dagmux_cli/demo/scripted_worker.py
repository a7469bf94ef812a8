"""The demo's scripted worker. It plays `script.toml`, and talks to dagmux exactly as an agent does."""

import json
import os
import subprocess
import sys
import textwrap
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from dagmux.base.text import one_line, plain, slug
from dagmux_cli.demo.effects import GREEN, GREY, PROSE_WIDTH, RED, YELLOW, highlighted, paint, pause, speak

Step = dict[str, Any]
SCRIPT: dict[str, Any] = tomllib.loads(files(__package__).joinpath("script.toml").read_text("utf-8"))
SESSION = "session"
PALETTES = ("fire", "ocean", "forest")


def main() -> None:
    print(paint(" SCRIPTED WORKER ", "1;30;43"), paint("no model, no network", GREY))
    task = os.environ["DAGMUX_TASK"]
    # A session is a run of one task, and both have its name.
    is_session = task == os.environ["DAGMUX_RUN"]
    if is_session:
        print(paint(f"\n> {plain(' '.join(sys.argv[1:]))}", YELLOW))
    do_task(SESSION if is_session else task)
    while True:
        if is_session:
            tell_state("Stop")
        message = json.loads(subprocess.check_output(["dagmux", "worker", "next"]))
        if is_session:
            tell_state("Busy")
        if message["kind"] == "assignment":
            do_task(message["task"])
        elif message["kind"] == "rework":
            rework(message["task"], message["text"])
        elif message["kind"] == "message":
            print(paint(f"\n> {plain(message['text'])}", YELLOW))
            speak("Received. An agent would act on that; a script can only nod.")


def do_task(task: str) -> None:
    print(paint(f"\n── {task} ──", "1"))
    if task in SCRIPT:
        run_steps(SCRIPT[task]["steps"])
        finish(SCRIPT[task]["summary"])
    else:
        speak("My script has no part for this task, so I leave a note in its place.")
        write(f"notes/{slug(task)}.md", f"An agent would have done `{task}` here.\n")
        finish("Left a note: a scripted worker knows only the demo's own tasks.")


def rework(task: str, feedback: str) -> None:
    print(paint("\nSent back:", RED), paint(plain(feedback).strip(), GREY), sep="\n")
    pause(1.5)
    part = SCRIPT.get(task, {})
    if "mend" in part and part["mend"]["old"] in Path(part["file"]).read_text("utf-8"):
        speak(part["mend"]["say"])
        replace(part["file"], part["mend"]["old"], part["mend"]["new"])
        finish(part["summary"])
    else:
        speak("A script cannot follow that, so I note it in the file.")
        write(part.get("file", f"notes/{slug(task)}.md"), f"# To do: {one_line(feedback)}\n", append=True)
        finish("Noted the feedback in a comment.")


def run_steps(steps: list[Step]) -> None:
    for step in steps:
        if "say" in step:
            speak(step["say"])
        if "run" in step:
            print(paint(f"$ {step['run']}", "1"), flush=True)
            subprocess.run(step["run"], shell=True)
            pause(0.8)
        if "split" in step:
            propose(step["split"])
        if "ask" in step:
            answer = report("ask", "--wait", step["ask"]).stdout.lower()
            choice = next((name for name in PALETTES if name in answer), PALETTES[0])
            speak(f"The default palette will be {choice}.")
            step = step | {"text": step["text"].replace("{answer}", choice)}
        if "write" in step:
            write(step["write"], step["text"], append=step.get("append", False))


def propose(piece: str) -> None:
    """Propose a piece, and do it here if the operator says no."""
    tasks = json.loads(subprocess.check_output(["dagmux", "status", "--json"]))["tasks"]
    if any(task["id"] == piece for task in tasks):
        return  # It was accepted before this worker was started again.
    part = SCRIPT[piece]
    proposal = ("--id", piece, "--prompt", part["prompt"], "--files", part["file"])
    if report("split", "--wait", *proposal).returncode:
        speak("Then I do it myself.")
        run_steps([step for step in part["steps"] if "write" in step])


def write(path: str, text: str, *, append: bool = False) -> None:
    file = Path(path)
    file.parent.mkdir(exist_ok=True)
    before = file.read_text("utf-8") if append and file.exists() else ""
    print(paint(f"{'Edit' if before else 'Write'} {path}", "1"))
    for line in text.splitlines():
        print(paint("  +", GREEN), highlighted(line) if file.suffix == ".py" else line, flush=True)
        pause(0.2)
    # A worker that is started again plays its part from the top.
    if text not in before:
        file.write_text(f"{before}\n\n{text}" if before else text, "utf-8")


def replace(path: str, old: str, new: str) -> None:
    print(paint(f"Edit {path}", "1"), paint(f"  - {old}", RED), paint(f"  + {new}", GREEN), sep="\n")
    Path(path).write_text(Path(path).read_text("utf-8").replace(old, new), "utf-8")
    pause(1.5)


def finish(summary: str) -> None:
    report("done", "-m", summary)


def tell_state(event: str) -> None:
    """Say that a turn has begun or ended, as an agent's hooks do."""
    hook = ["dagmux", "worker", "hook", "scripted"]
    subprocess.run(hook, input=json.dumps({"hook_event_name": event}), text=True, stdout=subprocess.DEVNULL)


def report(command: str, *arguments: str) -> subprocess.CompletedProcess[str]:
    waits = paint(" (waiting for you)", YELLOW) if "--wait" in arguments else ""
    print(paint(f"$ dagmux worker {command}", "1") + waits, flush=True)
    done = subprocess.run(["dagmux", "worker", command, *arguments], stdout=subprocess.PIPE, text=True)
    for line in textwrap.wrap(plain(done.stdout), PROSE_WIDTH):
        print(paint(f"  {line}", RED if done.returncode else GREEN))
    return done


if __name__ == "__main__":
    main()
