"""Small shell programs in a rig, and what the operator was told."""

import json
import subprocess


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def hook(rig, name, script):
    return program(rig.repo / ".git/hooks" / name, script)


def shell(rig, command):
    """Run a command in the checkout as the operator would, and return its output."""
    done = subprocess.run(command, shell=True, cwd=rig.repo, env=rig.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def logged(rig, kind):
    entries = map(json.loads, rig.dagmux("events", "--json").stdout.splitlines())
    return [entry["text"] for entry in entries if entry["kind"] == kind]


def hide_agents(rig):
    """Keep doctor from starting an agent program that this machine happens to have."""
    for name in ("claude", "codex", "gemini", "opencode"):
        program(rig.folder / "stand-ins" / name, "echo 99.0.0")
    rig.env["PATH"] = f"{rig.folder}/stand-ins:{rig.env['PATH']}"


def doctor(rig, **keys):
    """Return doctor's checks of the repository, each as its message and remedy."""
    hide_agents(rig)
    checks = json.loads(rig.dagmux("doctor", "--json", code=None, **keys).stdout)["checks"]
    return {c["name"]: f"{c['message']} {c['hint']}" for c in checks if c["subject"] == "repository"}


def gate_1(rig, **keys):
    """Propose a run of one task, and return Gate 1 as one line."""
    plan = rig.plan({"id": "a", "run": "touch a"})
    return " ".join(rig.dagmux("run", plan, "--no-tui", code=3, **keys).stdout.split())
