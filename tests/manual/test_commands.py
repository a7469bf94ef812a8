"""The manual's commands are ones that dagmux takes, and docs/commands.md has all that it takes."""

import re
import shlex
from itertools import takewhile

import click
import pytest

from dagmux.worker import arguments as worker
from dagmux_cli.app import MODULES, dagmux
from tests.support.manual import PAGES, ROOT, blocks, code_spans

REFERENCE = (ROOT / "docs/commands.md").read_text()
INTERNAL = (["serve-host"], ["worker", "hook"])
"""Only dagmux itself calls these, and they have no parser to ask."""


@pytest.fixture(autouse=True)
def outside_any_worker(monkeypatch):
    monkeypatch.delenv("DAGMUX_MAILBOX", raising=False)


def parse(words):
    """Have the real command line read the words after `dagmux`, and run nothing."""
    if any(words[: len(name)] == name for name in INTERNAL) or words == ["worker"]:
        return
    if words[:1] == ["worker"]:
        worker.parse(words[1], words[2:])
        return
    command, context = dagmux, None
    while isinstance(command, click.Group):
        # A group's own parser leaves the name of its command, and all after it.
        context = click.Context(command, parent=context, help_option_names=[])
        _, rest, _ = command.make_parser(context).parse_args(list(words))
        if not rest:
            return
        _, command, words = command.resolve_command(context, rest)
    command.make_context(command.name, words, parent=context)


def typed_commands(page):
    """The words of each `dagmux` command in the page's shell blocks."""
    lines = [line for block in blocks(page, "sh") for line in block.replace("\\\n", " ").splitlines()]
    lines += [line for block in blocks(page, "console") for line in re.findall(r"(?m)^\$ (.*)", block)]
    for line in lines:
        for start in re.finditer(r"(?:^|\$\(|[|&;] )\s*dagmux(?= |$)", line):
            words = shlex.shlex(line[start.end() :], posix=True, punctuation_chars=True)
            words.whitespace_split = True
            typed = takewhile(lambda word: word.strip("()<>|&;"), words)
            yield ["1" if word.startswith("$") else word for word in typed]


def mentioned_commands(page):
    """The words of each `dagmux ...` in running text, with its optional parts, and 1 for a placeholder."""
    for span in code_spans(page):
        if re.match(r"dagmux [a-z-]+( |$)", span):
            words = shlex.split(re.sub(r"[\[\]]|\.\.\.", "", span))[1:]
            yield ["1" if word.isupper() else word for word in words]


def fault(words, *, whole):
    """Why dagmux would refuse the words. Running text may name a command without its arguments."""
    if words[-1:] in (["--help"], ["--version"]):
        words, whole = words[:-1], False
    try:
        parse(words)
    except (click.UsageError, worker.Mistake) as error:
        said = error.format_message() if isinstance(error, click.UsageError) else str(error)
        if whole or not re.search(r"^Missing |requires an argument|` needs ", said):
            return f"dagmux {shlex.join(words)}: {said}"
    return None


@pytest.mark.parametrize("page", PAGES)
def test_every_command_parses(page):
    faults = [fault(words, whole=True) for words in typed_commands(page)]
    faults += [fault(words, whole=False) for words in mentioned_commands(page)]
    assert [said for said in faults if said] == []


@pytest.mark.parametrize(
    "typed", ["aprove api", "land --sqash", "slots many", "approve", "memory forget", "worker done --now"]
)
def test_a_wrong_command_would_be_noticed(typed):
    assert fault(typed.split(), whole=True)


def flags_of(command):
    options = [param for param in command.params if isinstance(param, click.Option)]
    own = {flag for option in options for flag in option.opts if flag.startswith("--")}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


def entry(name):
    """What the reference has for a command: its rows, and its section."""
    rows = [line for line in REFERENCE.splitlines() if re.match(rf"\| `{name}[ `]", line)]
    sections = [part for part in REFERENCE.split("\n#") if re.match(rf"#+ `{name}[ `]", part)]
    return " ".join(rows + sections)


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", text))


@pytest.mark.parametrize("name", MODULES)
def test_the_reference_has_every_command_and_flag(name):
    command = dagmux.get_command(click.Context(dagmux), name)
    assert entry(name)
    assert flags_of(command) - flags_in(entry(name)) - {"--run"} == set()


@pytest.mark.parametrize("name", worker.GRAMMAR)
def test_the_reference_has_every_worker_command_and_flag(name):
    assert entry(f"worker {name}")
    assert set(worker.GRAMMAR[name][1]) - flags_in(entry(f"worker {name}")) == set()


def test_the_reference_has_the_flags_of_dagmux_itself_and_invents_none():
    commands = [dagmux.get_command(click.Context(dagmux), name) for name in MODULES]
    real = set().union(*map(flags_of, commands), *(flags for _, flags, _ in worker.GRAMMAR.values()))
    own = {param.opts[0] for param in dagmux.params} | {"--help"}
    named = {flag for flag in flags_in(" ".join(code_spans("docs/commands.md"))) if flag.startswith("--")}
    assert own <= named <= real | own
