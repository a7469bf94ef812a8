"""Print, as JSON, the commands, flags and public Python names of the dagmux on the import path.

Each name maps to its parameters in order. A parameter is its name, its kind, and whether it is required.
"""

import inspect
import json
from importlib import import_module

import click

from dagmux_cli.app import dagmux

PUBLIC_MODULES = (
    "config.load",
    "config.model",
    "errors",
    "plan.load",
    "plan.model",
    "run.requests",
    "run.state",
    "schedule.simulate",
)
PUBLIC_NAMES = ("client.connection.Client", "merge.structured.merge", "plan.check.findings", "repo.Repo")


def public_values():
    for name in PUBLIC_NAMES:
        module, _, attribute = name.rpartition(".")
        yield name, getattr(import_module(f"dagmux.{module}"), attribute)
    for name in PUBLIC_MODULES:
        module = import_module(f"dagmux.{name}")
        for attribute, value in vars(module).items():
            is_own = getattr(value, "__module__", "") == module.__name__ and not attribute.startswith("_")
            if is_own or attribute in getattr(module, "__all__", ()):
                yield f"{name}.{attribute}", value


def parameters(value):
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    return [[one.name, one.kind.name, one.default is one.empty] for one in found]


def python_names():
    for name, value in public_values():
        yield name, parameters(value)
        for member in dir(value) if inspect.isclass(value) else ():
            if not member.startswith("_"):
                yield f"{name}.{member}", parameters(getattr(value, member))


def command_names(command, name):
    yield name, []
    for parameter in command.params:
        if isinstance(parameter, click.Option):
            yield from ((f"{name} {flag}", []) for flag in (*parameter.opts, *parameter.secondary_opts))
    if isinstance(command, click.Group):
        context = click.Context(command)
        for word in command.list_commands(context):
            yield from command_names(command.get_command(context, word), f"{name} {word}")


if __name__ == "__main__":
    print(json.dumps(dict([*python_names(), *command_names(dagmux, "dagmux")])))
