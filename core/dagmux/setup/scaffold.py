"""Proposing a repository's `dagmux.toml`: set-up commands and gates, worked out from its own files."""

import json
import re
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import tomli_w

from dagmux.base.files import read_json, read_text, read_toml
from dagmux.config.manifests import MANIFESTS
from dagmux.errors import Invalid, Refused
from dagmux.git.command import Git
from dagmux.setup.project_conditions import AGENT_FILES, MISE_FILES, ignored_files

FILE = "dagmux.toml"
ENV_FILES = (".env", ".env.local", ".env.development.local", ".env.test.local", ".envrc", ".envrc.local")
PYTHON_TOOLS = {
    "ruff": ("ruff.toml", ".ruff.toml"),
    "mypy": ("mypy.ini", ".mypy.ini"),
    "pytest": ("pytest.ini",),
}
"""Each tool is configured in one of these files, or under its name in `[tool]`."""
NODE_CACHES = {
    "eslint": ".eslintcache",
    "next": ".next/cache",
    "nx": ".nx/cache",
    "parcel": ".parcel-cache",
    "turbo": ".turbo",
    "vite": "node_modules/.vite",
    "vitest": "node_modules/.vite",
}
"""A `.tsbuildinfo` file is left out, since with it tsc would not write again the output that was removed."""
NOT_PROJECTS = {
    "docs",
    "doc",
    "examples",
    "example",
    "node_modules",
    "test",
    "tests",
    "third_party",
    "vendor",
}


class Project(NamedTuple):
    tool: str
    setup: list[str]
    gates: dict[str, str]
    caches: tuple[str, ...] = ()
    """Only those whose tool notices by itself that an entry is out of date."""


class Proposal(NamedTuple):
    found: list[str]
    """The projects that were recognised, such as `npm in web`."""
    text: str


def propose(root: Path) -> Proposal:
    """Look for each kind of project at `root` or, where it is not there, one folder down."""
    folders = sorted(each for each in root.iterdir() if each.is_dir() and each.name not in NOT_PROJECTS)
    git = Git(root)
    projects: list[tuple[str, Project]] = []
    for detect in DETECTORS:
        if project := detect(root):
            projects.append(("", project))
            continue
        for folder in folders:
            if (
                not folder.name.startswith(".")
                and (project := detect(folder))
                and not _is_ignored(git, folder)
            ):
                projects.append((folder.name, project))
    setup: list[str] = []
    gates: dict[str, str] = {}
    caches: list[str] = []
    for name, project in projects:
        caches += [f"{name}/{path}".lstrip("/") for path in project.caches]
        enter = f"cd {shlex.quote(f'./{name}')} && " if name else ""
        label = f"{name}-{project.tool}-".lstrip("-") if len(projects) > 1 else ""
        setup += [enter + command for command in project.setup]
        gates |= {label + gate: enter + command for gate, command in project.gates.items()}
    if shutil.which("mise") and any((root / name).is_file() for name in MISE_FILES):
        setup.insert(0, "mise trust")  # mise trusts a file by its path, which is new in each worktree.
    project_folders = [root, *(root / name for name, _ in projects), *_workspace_folders(root, git)]
    copy = ignored_files(root, project_folders, (*ENV_FILES, *MISE_FILES, *AGENT_FILES))
    found = [f"{project.tool} in {name}" if name else project.tool for name, project in projects]
    globs = (f"**/{name}" for name in MANIFESTS)
    inputs = [glob for glob in globs if git.run("ls-files", "--", f":(glob){glob}").stdout]
    return Proposal(found, _render(copy, setup, inputs, caches, gates))


def write(root: Path, proposal: Proposal) -> Path:
    """Save the proposal as the repository's configuration, unless it has one."""
    try:
        with (root / FILE).open("x", encoding="utf-8") as file:
            file.write(proposal.text)
    except FileExistsError:
        hint = "`dagmux init --dry-run` prints the proposal, to copy from."
        raise Refused(f"{root / FILE} is there already, and is left as it is.", hint) from None
    return root / FILE


def _workspace_folders(root: Path, git: Git) -> list[Path]:
    """Return the folders of a monorepo's packages, at any depth."""
    names = ("package.json", "pyproject.toml", "Cargo.toml", "go.mod")
    manifests = git.run("ls-files", "-z", "--", *(f":(glob)**/{name}" for name in names)).text.split("\0")
    return [(root / path).parent for path in manifests if path]


def _is_ignored(git: Git, path: Path) -> bool:
    return git.run("check-ignore", "--quiet", "--", str(path)).code == 0


def _render(
    copy: list[str], setup: list[str], inputs: list[str], caches: list[str], gates: dict[str, str]
) -> str:
    def keys(table: dict[str, Any], example: str) -> str:
        return tomli_w.dumps(table) if any(table.values()) else f"# {example}\n"

    return (
        "# dagmux's settings for this repository.\n\n[worktree]\n"
        "# Ignored files that every worktree needs.\n"
        + keys({"copy": copy}, 'copy = [".env"]')
        + "# Run in each new worktree, before its task.\n"
        + keys({"setup": setup}, 'setup = ["make deps"]')
        # A list that lacks an input would let the gates pass on stale output, so a person completes it.
        + "# With this, set-up runs ahead of its task, and again only when one of these files has changed.\n"
        + "# If it also builds or generates code, add those sources.\n"
        + f"# setup_inputs = {json.dumps(inputs or ['Makefile'])}\n"
        + "# Ignored paths that stay from one run of the gates to the next. All other output is removed.\n"
        + keys({"caches": caches}, 'caches = [".cache"]')
        + "\n[gates]\n# Run in order on each merged result. The integration branch moves only if all pass.\n"
        + keys(gates, 'test = "make test"')
    )


def _table(value: object, *keys: str) -> dict[str, Any]:
    """Return the table under `keys`, or an empty one where anything else stands there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def _node(folder: Path) -> Project | None:
    if not (folder / "package.json").is_file():
        return None
    package = read_json(folder / "package.json")
    if not isinstance(package, dict):
        raise Invalid(f"{folder / 'package.json'}: not a JSON object", "Correct it, then try again.")
    lock_files = {
        "pnpm": "pnpm-lock.yaml",
        "yarn": "yarn.lock",
        "bun": "bun.lock*",
        "npm": "package-lock.json",
    }
    locked = [tool for tool, pattern in lock_files.items() if any(folder.glob(pattern))]
    declared = str(package.get("packageManager")).partition("@")[0]
    tool = declared if declared in lock_files else next(iter(locked), "npm")
    # Set-up must not write a lock file, which would turn up in every task's diff.
    if tool == "npm":
        install = "npm ci" if tool in locked else "npm install --no-package-lock"
    elif tool == "yarn" and (folder / ".yarnrc.yml").exists():
        install = "yarn install --immutable"
    else:
        unlocked = "--no-save" if tool == "bun" else "--no-lockfile"
        install = f"{tool} install {'--frozen-lockfile' if tool in locked else unlocked}"
    scripts = _table(package, "scripts")
    gates = {
        # Test runners watch for changes, and so never end, unless CI is set.
        name: f"CI=true {tool} run test" if name == "test" else f"{tool} run {name}"
        for name in ("lint", "typecheck", "type-check", "build", "test")
        if scripts.get(name) and "no test specified" not in str(scripts[name])
    }
    used = {*_table(package, "dependencies"), *_table(package, "devDependencies")}
    caches = ("node_modules/.cache", *(path for name, path in NODE_CACHES.items() if name in used))
    return Project(tool, [install], gates, tuple(dict.fromkeys(caches)))


def _python(folder: Path) -> Project | None:
    project_file = folder / "pyproject.toml"
    names = ("requirements.txt", "requirements-dev.txt", "requirements-test.txt", "dev-requirements.txt")
    requirements = [name for name in names if (folder / name).is_file()]
    settings = read_toml(project_file) if project_file.is_file() else {}
    is_package = bool({"project", "build-system"} & settings.keys()) or (folder / "setup.py").is_file()
    uses_uv = (folder / "uv.lock").is_file() or "uv" in _table(settings, "tool")
    if not (is_package or requirements or uses_uv):
        return None
    wanted = ("dev", "test", "tests", "testing", "lint")
    extras = {k: v for k, v in _table(settings, "project", "optional-dependencies").items() if k in wanted}
    groups = {k: v for k, v in _table(settings, "dependency-groups").items() if k in wanted}
    declared = [
        *(re.sub("#.*", "", read_text(folder / name)) for name in requirements if not uses_uv),
        *map(str, [extras, groups, _table(settings, "project").get("dependencies")]),
        str(_table(settings, "tool", "uv").get("dev-dependencies")),
    ]
    tools = set(re.findall(r"(?<![\w-])(?:ruff|mypy|pytest)(?![\w-])", " ".join(declared)))
    has_tests = any((folder / name).exists() for name in ("tests", "test", "pytest.ini", "conftest.py"))
    configured = [name for name in PYTHON_TOOLS if _is_configured(name, folder, settings)]
    missing = [name for name in PYTHON_TOOLS if name in configured or (name == "pytest" and has_tests)]
    missing = [name for name in missing if name not in tools]
    tools.update(missing)
    if uses_uv:
        options = ["--locked"] if (folder / "uv.lock").is_file() else []
        options += [f"--extra {name}" for name in extras] + [
            f"--group {name}" for name in groups if name != "dev"
        ]
        setup = [" ".join(["uv sync", *options])]
        run = " ".join(["uv run", *options, *(f"--with {name}" for name in missing), ""])
    else:
        wants = [f"-r {name}" for name in requirements]
        if is_package:
            wants.append(f"-e '.[{','.join(extras)}]'" if extras else "-e .")
        wants += [shlex.quote(each) for group in groups.values() for each in _strings(group)] + missing
        venv = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
        setup, run = [venv, f".venv/bin/pip install -q {' '.join(wants)}"], ".venv/bin/python -m "
    gates = {}
    if "ruff" in tools:
        gates["lint"] = f"{run}ruff check"
    if "mypy" in configured:
        mypy = _table(settings, "tool", "mypy")
        gates["types"] = f"{run}mypy" if {"files", "packages", "modules"} & mypy.keys() else f"{run}mypy ."
    if "pytest" in tools:
        gates["test"] = f"{run}pytest -q"
    # The project's own bytecode is no cache: Python misses an edit of equal size within one second.
    caches = (".venv/**/__pycache__", *(f".{name}_cache" for name in ("ruff", "mypy") if name in tools))
    return Project("uv" if uses_uv else "pip", setup, gates, caches)


def _is_configured(tool: str, folder: Path, settings: dict[str, Any]) -> bool:
    return tool in _table(settings, "tool") or any((folder / name).is_file() for name in PYTHON_TOOLS[tool])


def _strings(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _cargo(folder: Path) -> Project | None:
    if not (folder / "Cargo.toml").is_file():
        return None
    return Project("cargo", ["cargo fetch"], {"test": "cargo test --workspace"}, ("target",))


def _go(folder: Path) -> Project | None:
    if not (folder / "go.mod").is_file():
        return None
    return Project("go", ["go mod download"], {"vet": "go vet ./...", "test": "go test ./..."})


DETECTORS: tuple[Callable[[Path], Project | None], ...] = (_node, _python, _cargo, _go)
