"""The ways in which a check can reach the operator's checkout, and so pass or fail on the wrong code.

Files are only read here, and nothing of the repository's is run. `preflight` covers Python's own paths.
"""

import glob
import os
import re
import shutil
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatch, translate
from pathlib import Path

from dagmux.base.text import listing, one_line
from dagmux.config.model import Config
from dagmux.git.locate import output_of
from dagmux.plan.model import Finding, Task

KIND = "reaches_checkout"
MOST_ENTRIES = 200_000
"""How many entries of the copied and linked folders are looked at, the outermost first."""
MOST_BYTES = 100_000
"""How much of a file is searched for the checkout's path."""
POINTERS = ("*.pth", "*.egg-link", "__editable__*.py", "CMakeCache.txt", ".env*", "package_config.json")
"""Tools write absolute paths into these files, and into the scripts of a `bin` or `.bin` folder."""
MANIFESTS = (
    *("*.toml", "*package.json", "*tsconfig*.json", "*go.mod", "*go.work", "*.cfg", "*.ini", "*.sh"),
    *("*requirements*.txt", "*Makefile", "*Gemfile", "*.env", "*.config.*", "*compose*.y*ml"),
)
"""These committed files are searched for the checkout's path."""
HARMLESS_VARIABLES = ("PWD", "OLDPWD", "_", "HOME", "GIT_*", "DIRENV_*", "*_PROJECT_DIR", "VSCODE_*", "PS1")
"""These name the folder that the operator is in, and lead no build tool there."""

_POINTER = re.compile("|".join(map(translate, POINTERS)))
_FINDS_CHECKOUT = re.compile(r"--git-common-dir|\bworktree\s+list\b")
_PROGRAM = re.compile(r"(?:^|[;&|(])\s*(?:\w+=\S*\s+)*([\w.+-]+)", re.MULTILINE)
"""The first word of each simple command in a shell line, after any assignments."""


def findings(
    root: Path, env: Mapping[str, str], config: Config, tasks: Sequence[Task], trees: Path
) -> list[Finding]:
    """The findings for a run from the checkout at `root`, whose worktrees will lie in `trees`."""
    checkout = _Checkout(root.resolve(), env)
    checks = [*config.gates.values(), *(command for task in tasks for command in (*task.verify, task.until))]
    commands = [command for command in dict.fromkeys([*checks, *config.worktree.setup]) if command]
    linked = checkout.matching(config.worktree.link)
    leaks = {path: leak for path in linked if (leak := checkout.leak_in(path, is_linked=True))}
    warnings = [
        *(_brought_warning("links", checkout, path, leak) for path, leak in leaks.items()),
        *_copies(checkout, config),
        *_committed(checkout),
        *_variables(checkout),
        *_commands(checkout, commands),
    ]
    if checkout.holds(trees):
        warnings.append(
            "Worktrees will lie inside your checkout, where tools that search parent folders find your "
            "files. Set XDG_STATE_HOME to a folder outside it."
        )
    found = [Finding("warning", KIND, (), one_line(text, 1000)) for text in warnings]
    if plain := [checkout.name(path) for path in linked if path not in leaks]:
        text = f"Through `[worktree] link`, checks read and write {listing(plain)} in your checkout."
        found.append(Finding("info", KIND, (), one_line(text, 1000)))
    return found


class _Checkout:
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.root = root
        self.env = env
        self._entries_left = MOST_ENTRIES
        spellings = [str(root)]
        if (here := Path(env.get("PWD", "/"))).resolve() == root:  # The operator came by a link.
            spellings.append(str(here))
        if root.is_relative_to(home := Path(env.get("HOME", "/")).resolve()) and root != home:
            spellings += [f"{start}/{root.relative_to(home)}" for start in ("~", "$HOME", "${HOME}")]
        either = "|".join(map(re.escape, spellings))
        self._mention = re.compile(rf"(?:(?<![\w.-])|(?<=-[IL]))(?:{either})(?![\w.-])")

    def holds(self, path: Path | str) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.root))

    def is_named_in(self, text: str) -> bool:
        return bool(self._mention.search(text))

    def is_named_in_file(self, path: Path) -> bool:
        with suppress(OSError):
            if path.is_file():
                with path.open("rb") as file:
                    return self.is_named_in(os.fsdecode(file.read(MOST_BYTES)))
        return False

    def matching(self, patterns: Sequence[str]) -> list[Path]:
        """The paths that `copy` or `link` would bring. Only `*` and `**` are wild."""
        escaped = ("*".join(map(glob.escape, pattern.split("*"))) for pattern in patterns)
        found = (glob.glob(one, root_dir=self.root, recursive=True, include_hidden=True) for one in escaped)
        return sorted({self.root / name for names in found for name in names})

    def leak_in(self, top: Path, *, is_linked: bool) -> Path | None:
        """A file in `top` that leads to the rest of the checkout, once `top` is brought into a worktree."""
        if not top.is_dir():
            leads_back = is_linked and top.is_symlink() and self.holds(top)
            return top if leads_back or self.is_named_in_file(top) else None
        folders = deque([str(top)])
        while folders and self._entries_left > 0:
            with suppress(OSError), os.scandir(folders.popleft()) as entries:
                for entry in entries:
                    self._entries_left -= 1
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif self._leads_back(entry, top, is_linked=is_linked):
                        return Path(entry.path)
        return None

    def _leads_back(self, entry: os.DirEntry[str], top: Path, *, is_linked: bool) -> bool:
        if not entry.is_symlink():
            is_script = os.path.dirname(entry.path).endswith(("/bin", "/.bin"))
            return bool(is_script or _POINTER.match(entry.name)) and self.is_named_in_file(Path(entry.path))
        if is_linked:
            target = Path(os.path.realpath(entry.path))
            return target.is_relative_to(self.root) and not target.is_relative_to(top.resolve())
        # A relative link that is copied leads to the worktree's own files.
        return os.path.isabs(os.readlink(entry.path)) and self.holds(entry.path)


def _brought_warning(verb: str, checkout: _Checkout, path: Path, leak: Path) -> str:
    culprit = "it" if leak == path else checkout.name(leak)
    return (
        f"`[worktree]` {verb} {checkout.name(path)}, and {culprit} leads back into your checkout, so checks "
        "would test your files, not the task's. Have `[worktree] setup` make it in each worktree."
    )


def _copies(checkout: _Checkout, config: Config) -> Iterator[str]:
    paths = checkout.matching(config.worktree.copy)
    if (checkout.root / ".worktreeinclude").is_file():
        options = ("-z", "--others", "--ignored", "--directory", "--exclude-from=.worktreeinclude")
        paths += [checkout.root / name for name in output_of(checkout.root, "ls-files", *options)]
    for path in dict.fromkeys(paths):
        if leak := checkout.leak_in(path, is_linked=False):
            yield _brought_warning("copies", checkout, path, leak)


def _committed(checkout: _Checkout) -> Iterator[str]:
    root = checkout.root
    entries = output_of(root, "ls-files", "-z", "--stage")
    links = [root / entry.partition("\t")[2] for entry in entries if entry.startswith("120000")]
    absolute = (link for link in links if link.is_symlink() and link.readlink().is_absolute())
    paths = [link for link in absolute if checkout.holds(link)]
    mentions = output_of(root, "grep", "-zlIF", "-e", str(root), "--", *MANIFESTS, ":!dagmux.toml")
    paths += [root / name for name in mentions if checkout.is_named_in_file(root / name)]
    if paths:
        yield (
            f"The path of your checkout is committed in {listing([checkout.name(path) for path in paths])}, "
            "so checks would use your files, not the task's. Make it relative."
        )


def _variables(checkout: _Checkout) -> Iterator[str]:
    def leads_back(value: str) -> bool:
        paths = (part for part in value.split(os.pathsep) if part.startswith("/") and len(part) < 1000)
        return checkout.is_named_in(value) or any(map(checkout.holds, paths))

    ignored = (*HARMLESS_VARIABLES, "PYTHONPATH")
    names = [name for name in sorted(checkout.env) if not any(fnmatch(name, one) for one in ignored)]
    if names := [name for name in names if leads_back(checkout.env[name])]:
        yield (
            f"The path of your checkout is in {listing([f'${name}' for name in names], 8)}, so checks "
            "may use your files or tools, not the task's. Make it relative, or start dagmux without it."
        )


def _commands(checkout: _Checkout, commands: Sequence[str]) -> Iterator[str]:
    named = [one for one in commands if checkout.is_named_in(one) or _FINDS_CHECKOUT.search(one)]
    if named:
        yield (
            f"Your checkout is named in {listing([f'`{one_line(one, 80)}`' for one in named], 3)}, so checks "
            "would use your files, not the task's. Commands start in the worktree, so use relative paths."
        )
    words = {word for command in commands for word in _PROGRAM.findall(command)}
    if installed := [word for word in sorted(words) if _is_installed_from(checkout, word)]:
        yield (
            f"{listing(installed)} on your PATH is installed from your checkout, as by `npm link`, "
            "so checks would run your code, not the task's. Call the worktree's own copy."
        )


def _is_installed_from(checkout: _Checkout, program: str) -> bool:
    """Whether the program is a link into the checkout, or into an environment that imports from it."""
    found = shutil.which(program, path=checkout.env.get("PATH", ""))
    if not found or not os.path.islink(found) or checkout.holds(os.path.dirname(found)):
        return False
    home = Path(found).resolve().parent.parent
    records = home.glob("lib/*/site-packages/*") if (home / "pyvenv.cfg").is_file() else ()
    pointers = (path for path in records if _POINTER.match(path.name))
    return checkout.holds(found) or any(map(checkout.is_named_in_file, pointers))
