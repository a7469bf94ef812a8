import shlex
import shutil

import pytest

from dagmux import __version__
from dagmux.errors import Invalid
from dagmux.locks import shims
from dagmux.locks.rules import rules
from tests.support.locks import script

CONFIGURED = {
    "db": ["prisma migrate", "psql", "docker  compose up"],
    "pip": ["py -m pip install"],
    "npm": ["npm update"],
    "disk's $x": ["npm ci"],
}


@pytest.mark.parametrize(
    ("command", "locks"),
    [
        ("npm install", ["npm"]),
        ("npm i -D left-pad", ["npm"]),
        ("npm --prefix 'a b' --silent add x", ["npm"]),
        ("npm --prefix=web install", ["npm"]),
        ("npm update", ["npm"]),
        ("npm ci", ["disk's $x", "npm"]),
        ("npm", []),
        ("npm --version", []),
        ("npm run install", []),
        ("npm --prefix web run install", []),
        ("npm --prefix=web run install", []),
        ("npm init", []),
        ("npm '*'", []),
        ("npm '' install", []),
        ("pnpm --filter web add x", ["pnpm"]),
        ("yarn", ["yarn"]),
        ("yarnpkg add x", ["yarn"]),
        ("yarn --mode update-lockfile", ["yarn"]),
        ("yarn --cwd web --frozen-lockfile", ["yarn"]),
        ("yarn workspace web add x", ["yarn"]),
        ("yarn workspace web dev", []),
        ("yarn --silent dev", []),
        ("yarn --version", []),
        ("bun a x", ["bun"]),
        ("ng build --prod", ["ng"]),
        ("ng serve", []),
        ("npx -y ng build", ["ng"]),
        ("npx eslint", []),
        ("prisma --schema s.prisma migrate dev", ["db"]),
        ("prisma generate", []),
        ("psql -c select", ["db"]),
        ("docker compose -f x.yml up -d", ["db"]),
        ("docker compose ps", []),
        ("py -u -m pip install x", ["pip"]),
        ("py -m pytest", []),
    ],
)
def test_which_commands_take_which_locks(yard, command, locks):
    program, *arguments = shlex.split(command)
    script(yard.bin / program, 'for each do echo "$each"; done')
    yard.configure(CONFIGURED)
    result = yard.run("api", program, *arguments)
    assert (result.returncode, result.stdout.splitlines(), result.stderr) == (0, arguments, "")
    assert [report["name"] for report in yard.reports("api") if report["phase"] == "holding"] == locks
    if shutil.which("bash"):  # the /bin/sh of macOS
        assert yard.run("ui", "bash", "--posix", yard.shims / program, *arguments).stdout == result.stdout
        assert yard.phases("ui") == yard.phases("api")


def test_an_empty_list_removes_a_lock_and_its_shim(yard):
    assert (yard.shims / "npm").exists()
    yard.configure({"npm": []})
    assert "npm" not in rules({"npm": []})
    assert not (yard.shims / "npm").exists()


def test_installing_again_touches_nothing(yard):
    before = {file: file.stat().st_ino for file in yard.shims.iterdir()}
    yard.configure({})
    assert {file: file.stat().st_ino for file in yard.shims.iterdir()} == before


@pytest.mark.parametrize("arguments", [["migrate"], ["--version"]])
def test_a_program_that_is_not_installed_is_a_missing_command(yard, arguments):
    yard.configure({"db": ["not-installed migrate"]})
    result = yard.run("api", "not-installed", *arguments)
    assert (result.returncode, result.stderr) == (127, "not-installed: command not found\n")
    assert yard.reports("api") == []


def test_a_built_in_program_that_is_absent_gets_no_shim(yard):
    script(yard.bin / "yarn", "")
    shims.install(yard.shims, rules({"db": ["prisma migrate"]}), path=f"{yard.shims}:{yard.bin}")
    assert sorted(file.name for file in yard.shims.glob("[!.]*")) == ["dagmux", "prisma", "yarn"]


def test_other_shim_folders_and_links_to_the_shim_are_passed_over(yard):
    script(yard.bin / "npm", "echo real")
    shutil.copytree(yard.shims, yard.folder / "outer")
    (yard.folder / "npm").symlink_to(yard.shims / "npm")
    env = {**yard.env("api"), "PATH": f"{yard.shims}:{yard.folder}/outer::{yard.shims}:{yard.bin}"}
    assert yard.run("api", "npm", "install", env=env).stdout == "real\n"


@pytest.mark.parametrize("subcommand", ["install", "test"])
def test_a_version_manager_that_hands_the_call_back_makes_no_loop(yard, subcommand):
    script(yard.folder / "manager/npm", 'exec npm "$@"')
    script(yard.bin / "npm", "echo real")
    env = {**yard.env("api"), "PATH": f"{yard.shims}:{yard.folder}/manager:{yard.bin}"}
    assert yard.run("api", "npm", subcommand, env=env).stdout == "real\n"


def test_the_callers_variables_are_left_alone(yard):
    script(yard.bin / "npm", 'echo "$rest $folder $words $word $option $argument $call"')
    names = ["rest", "folder", "words", "word", "option", "argument", "call"]
    env = {**yard.env("api"), **{name: name for name in names}}
    assert yard.run("api", "npm", "-g", "install", env=env).stdout.split() == names


def test_without_the_workers_variables_a_command_runs_with_a_warning(yard):
    script(yard.bin / "npm", "echo real")
    result = yard.run("api", "npm", "install", env={"PATH": yard.env("api")["PATH"]})
    assert result.stdout == "real\n"
    assert "without its lock" in result.stderr


def test_dagmux_is_on_the_path_whatever_the_folder_holds(yard):
    (yard.folder / "dagmux_cli.py").write_text("print('impostor')")
    assert yard.run("api", "dagmux", "--version").stdout == f"dagmux {__version__}\n"


@pytest.mark.parametrize(
    "command",
    ["", "  ", "./gradlew build", "bin/x", "..", "dagmux run", "CI=1 npm ci", "a && b", "a 'b c'", "a\0"],
)
def test_a_rule_that_could_never_match_is_refused(command):
    with pytest.raises(Invalid, match=r"\[locks\] db: "):
        rules({"db": [command]})
