"""The real pnpm, yarn and bun under their locks, on local packages."""

import shutil

import pytest

from tests.support.locks import npm_package

FORMS = {
    "pnpm": ["pnpm i", "pnpm --dir . --silent install", "pnpm run deps"],
    "yarn": ["yarn", "yarnpkg --cwd . install", "yarn deps"],
    "bun": ["bun i", "bun --silent add ./left", "bun run deps"],
}
POSTINSTALL = """
echo in >> "$HOME/log"
until [ -e "$HOME/go" ]; do sleep 0.05; done
(cd left && %s install) && echo out >> "$HOME/log"
"""


@pytest.mark.parametrize("tool", FORMS)
def test_installs_take_turns_and_their_nested_calls_go_through(yard, tool):
    if not shutil.which(tool):
        pytest.skip(f"needs {tool}")
    yard.configure({"yarn": ["yarn deps"]})  # in its scripts, yarn puts itself ahead of the shim
    started = []
    for number, form in enumerate(FORMS[tool]):
        folder = yard.folder / f"t{number}"
        npm_package(folder, "sh post.sh", deps=f"{tool} install")
        (folder / "post.sh").write_text(POSTINSTALL % tool)
        for lock_file in ("yarn.lock", "left/yarn.lock") if tool == "yarn" else ():
            (folder / lock_file).touch()
        (folder / ".yarnrc").write_text("disable-self-update-check true\n")
        started.append(yard.start(f"t{number}", "sh", "-c", form, cwd=folder))
        yard.expect(**{tool: tuple(f"t{earlier}" for earlier in range(number + 1))})
    (yard.folder / "go").touch()
    for process in started:
        output = process.communicate(timeout=120)
        assert process.returncode == 0, output
    assert (yard.folder / "log").read_text().split() == ["in", "out"] * len(started)
