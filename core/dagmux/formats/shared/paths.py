"""The paths that people write in plans: in lists, between backticks and in prose."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

_EXTENSIONS = (
    "astro|bash|c|cc|cfg|cjs|conf|cpp|cs|csproj|css|csv|dart|ex|exs|go|gradle|graphql|h|hpp|hs|html|ini|ipynb|"
    "java|js|json|jsonl|jsx|kt|kts|less|lock|lua|md|mdx|mjs|mod|mts|php|png|prisma|proto|py|pyi|r|rb|rs|rst|"
    "scala|scss|sh|sol|sql|svelte|svg|swift|tf|toml|ts|tsx|txt|vue|xml|yaml|yml|zig"
)
_FILE_NAME = re.compile(
    rf"[\w*.-]+\.(?i:{_EXTENSIONS})|\.(?:env[\w.]*|\w+rc|\w+ignore)|(?:Make|Docker|Gem|Just)file|LICENSE"
)
_CODE = re.compile(r"`([^`\n]{1,500})`")
_WORD = re.compile(r"[\w./*@~:\[\]()+$-]+")
_TARGET = re.compile(
    r"\b(?:in|into|to|add|create|edit|update|write)(?: (?:an?|the|new))* ([\w.-]{1,200})", re.IGNORECASE
)
_PRODUCT = re.compile(r"(?:[A-Z]\w*|chart|d3|express|next|node|nuxt|react|three|vue)\.js\b")
_PLACE_IN_FILE = re.compile(r"(?::\d+(?:[-:]\d+)?|#L\d+(?:-L?\d+)?|::.*)$")
_REMARK = re.compile(r"\s(?:\(|#|[-–—]+\s)")
_BRACES = re.compile(r"([^{}]*)\{([^{}]*,[^{}]*)\}([^{}]*)")


def inside(path: Path | str, root: Path | None) -> str | None:
    """The absolute `path` relative to the repository, or `None` where it lies outside."""
    if root is None or not os.path.isabs(path):
        return None
    real, home = Path(os.path.realpath(path)), root.resolve()
    return real.relative_to(home).as_posix() if real.is_relative_to(home) else None


def ledger(path: Path, root: Path | None) -> tuple[str, ...]:
    """`Plan.protected` for a source in which dagmux marks tasks done, where workers' marks would collide."""
    return (own,) if (own := inside(path.resolve(), root)) else ()


def declared(entries: Iterable[str], root: Path | None) -> tuple[str, ...]:
    """The paths in a list that is meant to hold paths, without remarks such as `(generated)`."""
    paths = []
    for entry in entries:
        path = entry.strip()
        if not exists(path, root):
            path = _REMARK.split(path, maxsplit=1)[0].strip().strip("`").replace("\\", "/")
        path = inside(path, root) or path.removeprefix("./")
        if braces := _BRACES.fullmatch(path):
            paths += [f"{braces[1]}{one.strip()}{braces[3]}" for one in braces[2].split(",")]
        elif (
            path and path.lower() not in ("none", "n/a", "tbd", "null", "~") and not path.startswith("(none")
        ):
            paths.append(path)
    return tuple(dict.fromkeys(paths))


def mentioned(text: str, root: Path | None, *, prose: bool = False) -> tuple[str, ...]:
    """The paths between backticks in `text`; with `prose`, bare ones too."""
    found = [path for code in _CODE.findall(text) if _is_path(path := _tidy(code, root), root)]
    if prose:
        found += _in_prose(_CODE.sub("`", text), root)
    # "Move `a.py` to `src/a.py`" names one place, not two.
    names = {path.rstrip("/").rpartition("/")[2] for path in found if "/" in path.rstrip("/")}
    return declared((path for path in found if path not in names or exists(path, root)), root)


def is_outside(path: str) -> bool:
    """Whether a path that `declared` returned lies outside the repository."""
    return bool(re.match(r"[~/]|\$\{?HOME|[A-Za-z]:/", path)) or ".." in path.split("/")


def exists(path: str, root: Path | None) -> bool:
    return root is not None and bool(path.strip("./")) and os.path.lexists(os.path.join(root, path))


def _tidy(text: str, root: Path | None) -> str:
    path = _PLACE_IN_FILE.sub("", text.strip())
    if re.fullmatch(r"[\w.-]+(?:\\[\w.-]+)+\.\w+", path):
        path = path.replace("\\", "/")
    return inside(path, root) or path.removeprefix("./")


def _unwrap(word: str) -> str:
    """`word` without the sentence's punctuation around it; `app/(shop)/[id].tsx` keeps its own."""
    word = word.rpartition("](")[2].rstrip(".:")
    if word.startswith("**") and word.endswith("**"):
        word = word[2:-2]
    return word.lstrip("([").rstrip(").:]")


def _is_path(path: str, root: Path | None) -> bool:
    if is_outside(path):
        return False
    if exists(path, root):
        return True
    if re.search(r"""[\s<>|="';:]|^[@-]|\(\)""", path) or not re.search(r"\w", path):
        return False
    return "/" in path or bool(_FILE_NAME.fullmatch(path))


def _in_prose(text: str, root: Path | None) -> Iterator[str]:
    # A name without a folder may be a library's, so a new one counts only as the target of the work.
    targets = {name.rstrip(".") for name in _TARGET.findall(text) if not _PRODUCT.match(name)}
    words = dict.fromkeys(word for word in _WORD.findall(text) if len(word) < 500)
    for word in (_tidy(_unwrap(word), root) for word in words):
        if "/" in word:
            looks_right = bool(re.search(r"(?:/|\.[A-Za-z]\w{0,7})$", word)) or exists(word, root)
        else:
            looks_right = bool(_FILE_NAME.fullmatch(word)) and (word in targets or exists(word, root))
        if looks_right and _is_path(word, root):
            yield word
