"""What Gate 1 warns of: the ways in which workers will see something other than the operator does."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from dagmux.base.text import listing, one_line
from dagmux.git.locate import tracks, uncommitted
from dagmux.plan.model import Finding
from dagmux.setup.own_programs import is_in_checkout, outside_checkout

READ_IN_PLACE = ("dagmux.toml", ".worktreeinclude")
PYTHON_SECONDS = 3
ASK_FOR_SITES = """
import site, sys
print(sys.executable, *site.getsitepackages(), site.getusersitepackages(), sep="\\n")
"""


def warnings(root: Path, env: Mapping[str, str], source: str = "") -> list[Finding]:
    """Return the warnings for a run that starts the plan at `source` from the checkout at `root`."""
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
    pythons = [Path(python).absolute() for python in on_path if python]
    pythons += [*sorted(root.glob("*venv/bin/python")), *_pyenv_pythons(root, env)]
    for folder, python in {python.parent: python for python in pythons}.items():
        sites = _sites(python, root, env)
        names = sorted({name for site in sites for name in _editables(site, root)})
        if names := names or sorted({name for site in sites for name in _path_files(site, root)}):
            yield (
                f"{listing(names)} is an editable install in {folder.parent}, so checks that use that Python "
                f"{harm} Give each worktree its own with `[worktree] setup`; `dagmux init` proposes one."
            )


def _pyenv_pythons(root: Path, env: Mapping[str, str]) -> list[Path]:
    """Return the Pythons that pyenv would choose in the checkout, where it is never asked."""
    file = root / ".python-version"
    names = file.read_text("utf-8", "replace").split() if file.is_file() else []
    versions = Path(env.get("PYENV_ROOT") or Path(env.get("HOME", "/"), ".pyenv"), "versions")
    return [versions / name / "bin/python" for name in names[:5] if re.fullmatch(r"\w[\w.-]*", name)]


def _sites(python: Path, root: Path, env: Mapping[str, str]) -> list[Path]:
    """Return where `python` keeps its packages. Nothing of the repository's may run for that.

    So a virtual environment, or a Python in the checkout, is never started. Any other is started outside
    the checkout, and without the start-up code that PYTHONPATH or an editable install would bring in.
    """
    home = python.parent.parent
    if (home / "pyvenv.cfg").is_file() or is_in_checkout(python, root):
        return list(home.glob("lib/*/site-packages"))
    ask = [str(python), "-I", "-S", "-c", ASK_FOR_SITES]
    try:
        answer = subprocess.run(
            ask,
            cwd="/",
            env=outside_checkout(env, root),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PYTHON_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    program, *sites = map(Path, os.fsdecode(answer.stdout).splitlines() or [""])
    if (program.parent.parent / "pyvenv.cfg").is_file():
        return list(program.parent.parent.glob("lib/*/site-packages"))
    return sites


def _editables(site: Path, root: Path) -> Iterator[str]:
    """Yield the packages in `site` that are installed in place from somewhere in `root`."""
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


def _path_files(site: Path, root: Path) -> Iterator[str]:
    """The `.pth` files in `site` that add a folder of `root`, as `conda develop` writes them."""
    for file in site.glob("*.pth"):
        with suppress(OSError, ValueError):
            folders = ((site / line).resolve() for line in file.read_text("utf-8").splitlines())
            if any(one.is_relative_to(root) and not one.is_relative_to(site.resolve()) for one in folders):
                yield file.name
