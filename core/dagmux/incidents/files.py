"""The repository's files, found by the names that reports use for them."""

import ast
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from dagmux.base.files import read_text
from dagmux.errors import Invalid
from dagmux.formats.shared.paths import inside

_TEST_NAME = re.compile(r"^test_|_(?:test|spec)$|\.(?:test|spec)$|(?<=[a-z\d])Tests?$")
_TEST_HELPER = re.compile(r"(?:^|/)(?:tests?/|conftest\.py)")
_INSTALLED = re.compile(r"(?:^|/)(?:node_modules|site-packages|dist-packages|lib/python[\d.]*)/")
_CLASS_FILES = (".py", ".java", ".kt", ".scala", ".rb", ".php", ".cs")
_SAME_LANGUAGE = {".tsx": ".ts", ".jsx": ".js"}


class Files:
    """Reports come from other machines and other working folders, so a path is matched by its end."""

    def __init__(self, root: Path, paths: Iterable[str]) -> None:
        self.root = root
        self.paths = set(paths)
        self._imports: dict[str, set[str]] = {}
        self._by_stem: dict[str, list[str]] = {}
        for path in sorted(self.paths):
            self._by_stem.setdefault(_stem(path), []).append(path)

    def find(self, written: str, near: str = "") -> str:
        """Return the file that `written` means, or nothing. `near` decides between several."""
        path = unquote(written[7:]) if written.startswith("file://") else written
        path = re.sub(r"^(?:\.\.?/)+", "", path.replace("\\", "/"))
        if _INSTALLED.search(path) or "\0" in path:
            return ""
        path = inside(path, self.root) or path
        if path in self.paths and not near:
            return path
        named = self._by_stem.get(_stem(path), [])
        if longer := [known for known in named if f"/{known}".endswith(f"/{path}")]:
            return _closest(longer, near or path) or (path if path in self.paths else "")
        return max((known for known in named if path.endswith(f"/{known}")), key=len, default="")

    def of_class(self, name: str) -> tuple[str, list[str]]:
        """Return the file that a name such as `tests.test_cart.TestTotal` starts with, and the rest."""
        parts = name.partition("$")[0].split(".")[:50]
        for end in range(len(parts), 0, -1):
            for extension in _CLASS_FILES:
                if path := self.find("/".join(parts[:end]) + extension):
                    return path, parts[end:]
        return "", parts

    def of_module(self, name: str, near: str) -> str:
        """Return the file of a Python module such as `shop.tax`."""
        path = name.lstrip(".").replace(".", "/")
        return self.find(f"{path}.py", near) or self.find(f"{path}/__init__.py", near)

    def only_import(self, test: str) -> str:
        """Return the repository's module that a Python test imports, if there is just one."""
        if test not in self._imports and test.endswith(".py"):
            self._imports[test] = {
                path
                for spellings in _imported(self.root / test)
                for path in islice(filter(None, (self.of_module(name, test) for name in spellings)), 1)
                if not is_test(path) and not _TEST_HELPER.search(path)
            }
        found = self._imports.get(test, set())
        return min(found) if len(found) == 1 else ""

    def subject(self, test: str) -> str:
        """Return the file that a test file is named after: `cart.py` for `test_cart.py`."""
        named = self._by_stem.get(_TEST_NAME.sub("", _stem(test)), []) if is_test(test) else []
        return _closest([path for path in named if _language(path) == _language(test)], test)

    def test_of(self, path: str) -> str:
        """Return the test file that is named after `path`."""
        stem = _stem(path)
        stems = (f"test_{stem}", f"{stem}_test", f"{stem}.test", f"{stem}.spec", f"{stem}Test")
        tests = (test for name in stems for test in self._by_stem.get(name, ()))
        return next((test for test in tests if self.subject(test) == path), "")

    def above(self, path: str, *names: str) -> str | None:
        """Return the nearest folder above `path` that holds one of `names`; `.` is the root."""
        folders = PurePosixPath(path).parents
        return next(
            (str(one) for one in folders if any(str(one / name) in self.paths for name in names)), None
        )

    def uses_jest(self, test: str) -> bool:
        """jest and vitest write the same reports, so the package's manifest tells them apart."""
        manifest = self.root / (self.above(test, "package.json") or ".") / "package.json"
        text = read_text(manifest) if manifest.is_file() else ""
        return "jest" in text and "vitest" not in text


def is_test(path: str) -> bool:
    return bool(_TEST_NAME.search(_stem(path)))


def _imported(file: Path) -> Iterator[tuple[str, ...]]:
    """Yield the modules that each import outside the standard library may mean, the innermost first."""
    try:
        tree = ast.parse(read_text(file))
    except (Invalid, SyntaxError, ValueError, RecursionError, MemoryError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            package = node.module if isinstance(node, ast.ImportFrom) else None
            for alias in node.names:
                names = (f"{package}.{alias.name}", package) if package else (alias.name,)
                if names[0].partition(".")[0] not in sys.stdlib_module_names:
                    yield names


def _stem(path: str) -> str:
    name = path.rpartition("/")[2]
    return name.rpartition(".")[0] or name


def _language(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return _SAME_LANGUAGE.get(suffix, suffix)


def _closest(paths: list[str], near: str) -> str:
    """Return the one of `paths` that shares the most folder names with `near`; nothing on a tie."""
    folders = set(near.split("/")[:-1])
    ranked = sorted((len(folders.intersection(path.split("/")[:-1])), path) for path in paths)
    return "" if not ranked or (len(ranked) > 1 and ranked[-1][0] == ranked[-2][0]) else ranked[-1][1]
