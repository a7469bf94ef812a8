"""What Gate 1 warns of: the ways in which workers will see something other than the operator does."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote, urlsplit

from dagmux.base.text import listing, one_line
from dagmux.git.locate import tracks, uncommitted
from dagmux.plan.model import Finding

READ_IN_PLACE = ("dagmux.toml", ".worktreeinclude")
PYTHON_SECONDS = 3


def warnings(root: Path, env: Mapping[str, str], source: str = "") -> list[Finding]:
    """The warnings for a run that starts the plan at `source` from the checkout at `root`."""
    found = [("uncommitted", text) for text in _uncommitted(root, Path(source))]
    found += [("editable_install", text) for text in _imports(root.resolve(), env)]
    return [Finding("warning", kind, (), one_line(text, 1000)) for kind, text in found]


def _uncommitted(root: Path, plan: Path) -> Iterator[str]:
    # The plan itself reaches workers in their briefs.
    paths = [path for path in uncommitted(root) if path not in READ_IN_PLACE and root / path != plan]
    if paths:
        yield f"Workers start from the last commit, and will not see your changes to {listing(paths, 3)}."


def _imports(root: Path, env: Mapping[str, str]) -> Iterator[str]:
    harm = "would import your checkout, not the task's worktree."
    for folder in map(Path, env.get("PYTHONPATH", "").split(os.pathsep)):
        if folder.is_absolute() and folder.resolve().is_relative_to(root):
            yield f"PYTHONPATH holds {folder}, so checks {harm} Make that entry relative."
    if not tracks(root, "*pyproject.toml", "*setup.py"):
        return
    on_path = (shutil.which(name, path=env.get("PATH", "")) for name in ("python", "python3"))
    pythons = [Path(python) for python in on_path if python] + sorted(root.glob("*venv/bin/python"))
    for folder, python in {python.parent: python for python in pythons}.items():
        if names := sorted({name for site in _sites(python, root, env) for name in _editables(site, root)}):
            yield (
                f"{listing(names)} is an editable install in {folder.parent}, so checks that use that Python "
                f"{harm} Give each worktree its own with `[worktree] setup`; `dagmux init` proposes one."
            )


def _sites(python: Path, root: Path, env: Mapping[str, str]) -> list[Path]:
    """Where `python` keeps its packages. A virtual environment tells without being started."""
    home = python.parent.parent
    if (home / "pyvenv.cfg").is_file():
        return list(home.glob("lib/*/site-packages"))
    ask = [str(python), "-c", "import sys; print('\\n'.join(sys.path))"]
    try:
        answer = subprocess.run(
            ask, cwd=root, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=PYTHON_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [Path(line) for line in os.fsdecode(answer.stdout).splitlines() if line.endswith("-packages")]


def _editables(site: Path, root: Path) -> Iterator[str]:
    """The packages in `site` that are installed in place from somewhere in `root`."""
    for record in [*site.glob("*.dist-info/direct_url.json"), *site.glob("*.egg-link")]:
        try:
            text = record.read_text(encoding="utf-8")
            if record.suffix == ".egg-link":
                name, source = record.stem, text.partition("\n")[0]
            elif (origin := json.loads(text))["dir_info"]["editable"]:
                name, source = record.parent.name.partition("-")[0], unquote(urlsplit(origin["url"]).path)
            else:
                continue
        except (OSError, ValueError, KeyError, TypeError):
            continue
        if (site / source).resolve().is_relative_to(root):
            yield name
