"""Every TOML sample of the manual is a plan, a theme or a configuration that dagmux accepts."""

import tomllib

import pytest

from dagmux.config.load import load_config
from dagmux.formats.load import load_plan
from dagmux_tui.keys.keymap import Keymap
from dagmux_tui.pages import action_sets
from dagmux_tui.theme.files import read_theme
from tests.support.manual import PAGES, blocks

SAMPLES = {f"{page}:{n}": text for page in PAGES for n, text in enumerate(blocks(page, "toml"), 1)}


def with_its_dependencies(text, tasks):
    """A sample may show one task of a plan, so add the tasks that it only names."""
    missing = {id for task in tasks for id in task.get("deps", ())} - {task["id"] for task in tasks}
    others = [f'[[task]]\nid = "{id}"\nrun = "true"\n' for id in missing] if len(tasks) == 1 else []
    return "\n".join([text, *others])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_loads(name, tmp_path):
    text, tables = SAMPLES[name], tomllib.loads(SAMPLES[name])
    env = {"XDG_CONFIG_HOME": str(tmp_path)}
    path = tmp_path / "sample.toml"
    if "task" in tables:
        path.write_text(with_its_dependencies(text, tables["task"]))
        plan = load_plan(str(path))
        load_config(None, plan, env=env)
        assert len(plan.tasks) >= len(tables["task"])
    elif "colors" in tables:
        path.write_text(text)
        assert read_theme(path).description == tables.get("description", "")
    else:
        # A sample that names the repository's file must need nothing that only the user may set.
        path = tmp_path / ("dagmux.toml" if text.startswith("# dagmux.toml") else "dagmux/config.toml")
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        Keymap(load_config(tmp_path, env=env).keys).check(action_sets())
