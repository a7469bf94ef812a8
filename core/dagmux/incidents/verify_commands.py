"""The commands that show an island's failures to be gone."""

import posixpath
import shlex
import shutil
from typing import NamedTuple

from dagmux.incidents.files import Files
from dagmux.incidents.model import Incident, Island

MAX_NAMED_TESTS = 20
"""Where more tests of one file fail, the whole file is run."""

_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
_PYTHON_PROJECT = ("pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini", "setup.py")
_LINTERS = {"ruff": "ruff check", "mypy": "mypy", "flake8": "flake8", "eslint": "npx --no-install eslint"}


class _Call(NamedTuple):
    folder: str
    program: str
    target: str


def commands(island: Island, files: Files, template: str | None) -> tuple[tuple[str, ...], int]:
    """Return the commands for `island`, and how many of its incidents none of them covers.

    `template` replaces them all; its `{files}` stands for the failing files.
    """
    if template is not None:
        failing = dict.fromkeys(one.test_file or one.file or "" for one in island.incidents)
        return (template.replace("{files}", shlex.join(_argument(path) for path in failing if path)),), 0
    calls = [_call(incident, files) for incident in island.incidents]
    targets: dict[tuple[str, str], list[str]] = {}
    for call in dict.fromkeys(filter(None, calls)):
        targets.setdefault((call.folder, call.program), []).append(call.target)
    lines = []
    for (folder, program), named in targets.items():
        line = f"{program} {shlex.join(_fewest(named))}"
        lines.append(line if folder == "." else f"cd {shlex.quote(_argument(folder))} && {line}")
    return tuple(lines), calls.count(None)


def _call(incident: Incident, files: Files) -> _Call | None:
    path, source = incident.file or "", incident.source.lower()
    if source in _LINTERS and path:
        return _from(files.above(path, "package.json", *_PYTHON_PROJECT), _LINTERS[source], path)
    test = incident.test_file or files.test_of(path)
    if test.endswith(".py"):
        return _pytest(test, incident, files)
    if test.endswith(_SCRIPTS):
        runner = "jest" if files.uses_jest(test) or source == "jest" else "vitest run"
        return _from(files.above(test, "package.json"), f"npx --no-install {runner}", test)
    if test.endswith("_test.go"):
        call = _from(files.above(test, "go.mod"), "go test", test)
        return call._replace(target=f"./{posixpath.dirname(call.target)}")
    return None


def _pytest(test: str, incident: Incident, files: Files) -> _Call:
    python = "python" if shutil.which("python") else "python3"
    for lock, tool in (("uv.lock", "uv"), ("poetry.lock", "poetry")):
        if files.above(test, lock):
            python = f"{tool} run python"
    # pytest runs as a module, so that the worktree comes first on the import path.
    call = _from(files.above(test, *_PYTHON_PROJECT), f"{python} -m pytest -q", test)
    # Naming the test makes the command fail if the test is deleted instead of mended.
    names = (incident.symbol or "").split("::")
    is_test = incident.test_file and all(map(str.isidentifier, names)) and names[-1].startswith("test")
    return call._replace(target="::".join([call.target, *names])) if is_test else call


def _from(folder: str | None, program: str, path: str) -> _Call:
    return _Call(folder or ".", program, _argument(posixpath.relpath(path, folder or ".")))


def _argument(path: str) -> str:
    return f"./{path}" if path.startswith(("-", "@")) else path


def _fewest(targets: list[str]) -> list[str]:
    by_file: dict[str, list[str]] = {}
    for target in targets:
        by_file.setdefault(target.partition("::")[0], []).append(target)
    return [
        target
        for file, named in by_file.items()
        for target in ([file] if file in named or len(named) > MAX_NAMED_TESTS else named)
    ]
