"""Theme files: colours named by meaning, built in or the user's own."""

import re
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from dagmux.base.text import listing, nearest, one_line
from dagmux.base.toml_schema import Document
from dagmux.config.load import user_config_path
from dagmux.errors import Invalid

DEFAULT = "midnight"
TERMINAL_DEFAULT = "ansi_default"
"""A theme with this background leaves its colours to the terminal."""
_OF_THE_TERMINAL = re.compile("ansi_(default|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white))")
_ATTRIBUTES = {"selection": "reverse", "faint": "dim"}
"""Such a theme may give these meanings an attribute in place of a colour."""


class Colours(Struct, frozen=True):
    background: str
    surface: str
    selection: str
    text: str
    muted: str
    faint: str
    accent: str
    running: str
    attention: str
    waiting: str
    merged: str
    failed: str
    added: str
    removed: str
    keyword: str
    string: str
    number: str
    name: str


class ThemeFile(Struct, frozen=True):
    name: str
    description: str
    colours: Colours


class _File(Struct):
    description: str = ""
    extends: str = DEFAULT
    colors: dict[str, str] = {}


def built_in_folder() -> Path:
    # An editable install holds a copy that is only as new as the install, so a checkout's own folder wins.
    checkout = Path(__file__).parents[2]
    if (checkout / "pyproject.toml").is_file() and (checkout / "themes" / f"{DEFAULT}.toml").is_file():
        return checkout / "themes"
    spec = find_spec("dagmux_themes")
    assert spec and spec.submodule_search_locations
    return Path(next(iter(spec.submodule_search_locations)))


def user_folder() -> Path:
    return user_config_path().parent / "themes"


def theme_files() -> dict[str, Path]:
    """Every theme's file by name. One of the user's own replaces a built-in one of the same name."""
    return _files(built_in_folder()) | _files(user_folder())


def load_theme(name: str) -> ThemeFile:
    files = theme_files()
    if name not in files:
        hint = nearest(name, files) or f"The themes are: {listing([*files], 20)}."
        raise Invalid(f"There is no theme `{one_line(name, 60)}`.", hint)
    return read_theme(files[name])


def read_theme(path: Path) -> ThemeFile:
    """The theme in a file. The colours that it leaves out are those of the built-in theme that it extends."""
    document = Document.read(path)
    file = document.convert(document.tables, _File)
    meanings = Colours.__struct_fields__
    for key, value in file.colors.items():
        meaning = one_line(key, 60)
        if key not in meanings:
            hint = nearest(meaning, meanings) or f"The colours are: {', '.join(meanings)}."
            raise document.error(("colors", key), f"unknown colour `{meaning}`", hint)
        if not (re.fullmatch("#[0-9a-fA-F]{6}", value) or _is_the_terminals(key, value)):
            message = f"`{meaning}` is `{one_line(value, 40)}`, which is not a colour"
            raise document.error(("colors", key), message, 'Write six hex digits, as in "#7aa2f7".')
    bases = _files(built_in_folder())
    if file.extends not in bases:
        message = f"`extends` names `{one_line(file.extends, 60)}`, which is not a built-in theme"
        raise document.error(("extends",), message, f"They are: {', '.join(bases)}.")
    colours = {key: value.lower() for key, value in file.colors.items()}
    if len(colours) < len(meanings):
        base = read_theme(bases[file.extends]).colours
        colours = {meaning: getattr(base, meaning) for meaning in meanings} | colours
    if colours["background"] != TERMINAL_DEFAULT:
        for key in (key for key, value in colours.items() if _is_the_terminals(key, value)):
            message = f"`{key}` is `{colours[key]}`, which needs the terminal's own background"
            raise document.error(("colors",), message, 'Write `extends = "terminal"`, and no `background`.')
    return ThemeFile(path.stem, one_line(file.description), Colours(**colours))


def _is_the_terminals(meaning: str, value: str) -> bool:
    return bool(_OF_THE_TERMINAL.fullmatch(value)) or _ATTRIBUTES.get(meaning) == value


def _files(folder: Path) -> dict[str, Path]:
    # Editors keep locks and drafts beside a file, under names that start with a dot.
    return {path.stem: path for path in sorted(folder.glob("[!.]*.toml"))}
