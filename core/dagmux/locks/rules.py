"""Which commands take which lock.

A rule is a program and the words that follow it. `*` stands for any one word, and a final `$` says that
nothing but options may follow. `shim.sh` does the matching.
"""

from collections.abc import Mapping, Sequence

from dagmux.errors import Invalid


def _each(program: str, subcommands: str) -> tuple[str, ...]:
    return tuple(f"{program} {subcommand}" for subcommand in subcommands.split(", "))


_YARN = "install, add, $, global add, workspace * add, workspaces focus"
BUILT_IN: Mapping[str, tuple[str, ...]] = {
    "npm": _each(
        "npm",
        "install, i, add, in, ins, inst, insta, instal, isnt, isnta, isntal, isntall, "
        "ci, clean-install, ic, install-clean, isntall-clean, "
        "install-test, it, install-ci-test, cit, clean-install-test, sit",
    ),
    "pnpm": _each("pnpm", "install, i, add, ci, install-test, it"),
    "yarn": _each("yarn", _YARN) + _each("yarnpkg", _YARN),  # Debian has yarn only as yarnpkg.
    "bun": _each("bun", "install, i, add, a, ci"),
    "ng": _each("ng", "build, b"),
}


def rules(configured: Mapping[str, Sequence[str]]) -> dict[str, tuple[str, ...]]:
    """Return each lock's commands: the built-in ones plus `[locks]`, where an empty list removes a lock."""
    merged = dict(BUILT_IN)
    for name, commands in configured.items():
        if not commands:
            merged.pop(name, None)
            continue
        if not name or name.startswith("-") or not name.isprintable():
            raise Invalid(f"[locks]: {name!r} cannot name a lock.", "Use a plain word, such as `db`.")
        added = [_rule(name, command) for command in commands]
        merged[name] = tuple(dict.fromkeys([*merged.get(name, ()), *added]))
    return merged


def _rule(name: str, command: str) -> str:
    words = command.split()
    rule = " ".join(words)
    program = words[0] if words else ""
    is_a_name = program not in ("", "*", "$", "dagmux") and not program.startswith((".", "-"))
    if not is_a_name or "/" in program or "=" in program or len(program) > 100 or not rule.isprintable():
        raise Invalid(
            f"[locks] {name}: {command!r} does not begin with a program that is found on PATH.",
            f'Write it like "prisma migrate", or run it as `dagmux lock {name} -- COMMAND`.',
        )
    if any(mark in rule for mark in "\"'|;&<>") or "$" in words[:-1]:
        raise Invalid(
            f"[locks] {name}: {command!r} is shell syntax, but a rule is only the first words of a command.",
            'List each command by itself and without quotes, like ["prisma migrate", "prisma db push"].',
        )
    return rule
