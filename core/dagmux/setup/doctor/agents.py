"""The checks of each agent: its version, and whether dagmux's hooks and shims will work in it."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from dagmux.agents import registry
from dagmux.agents.adapter import Adapter, hook_command
from dagmux.base import atomic
from dagmux.base.text import one_line, tail
from dagmux.config.load import load_config
from dagmux.config.model import Config
from dagmux.errors import DagmuxError
from dagmux.locks import shims
from dagmux.setup.doctor.checks import Check, output, version
from dagmux.setup.own_programs import is_in_checkout, outside_checkout
from dagmux.worker import mail


def check_all(root: Path | None, config: Config, env: Mapping[str, str]) -> list[Check]:
    names = dict.fromkeys(filter(None, [*registry.names(config), config.agent, config.checker]))
    with tempfile.TemporaryDirectory(prefix="dagmux-doctor-") as folder, ThreadPoolExecutor() as pool:
        scratch = Path(folder)
        shims.install(scratch / "bin", {"npm": ["npm install"]})
        found = pool.map(lambda name: list(_check(name, root, config, env, scratch)), names)
        checks = [check for each in found for check in each]
    if all(check.level == "absent" for check in checks):
        hint = "Install one, or describe yours under [agents.NAME]. `run` tasks and the demo need none."
        checks.append(Check("agents", "version", "warning", "no agent is installed", hint))
    return checks


def _check(
    name: str, root: Path | None, config: Config, env: Mapping[str, str], scratch: Path
) -> Iterator[Check]:
    try:
        registry.require(name, config, env)
    except DagmuxError as error:
        if name in (config.agent, config.checker, *config.agents):
            yield Check(name, "version", "error", error.message, error.hint)
        else:
            yield Check(
                name, "version", "absent", f"not installed (npm install -g {registry.BUILT_IN[name]})"
            )
        return
    program, agent = registry.program(name, config), config.agent_config(name)
    found = shutil.which(program, path=env.get("PATH")) or program
    if not registry.is_built_in(name, config):
        # It is not started: nobody knows what it would make of `--version`.
        yield Check(name, "version", "ok", found)
        return
    if root and _is_repositorys(name, root / found, root, config, env):
        message = f"`{one_line(program)}` is the repository's choice, so it was not started"
        yield Check(name, "version", "warning", message, "It runs only once you have passed Gate 1.")
        return
    adapter = registry.adapter(name, config)
    if agent.wrap and not shutil.which(program, path=env.get("PATH")):
        yield Check(name, "version", "warning", f"only inside `{agent.wrap[0]}`, where doctor cannot see it")
        return
    env = outside_checkout(env, root)
    yield _version(adapter, agent.acp or agent.command or (name,), env)
    if not registry.speaks_acp(name, config):
        yield _hooks(adapter, root, env, scratch)
    yield _shims(adapter, env, scratch)


def _is_repositorys(name: str, program: Path, root: Path, config: Config, env: Mapping[str, str]) -> bool:
    """Say whether the repository names or holds the agent's program."""
    own = load_config(None, env=env) if config.agents else config
    is_named = config.agent_config(name).command != own.agent_config(name).command
    return is_named or (program.exists() and is_in_checkout(program, root))


def _version(adapter: Adapter, command: tuple[str, ...], env: Mapping[str, str]) -> Check:
    succeeded, printed = output([*command, "--version"], env)
    number = version(printed)
    update = f"npm install -g {registry.BUILT_IN[adapter.name]}"
    if not succeeded:
        return Check(adapter.name, "version", "error", f"does not run: {one_line(printed)}", f"Try: {update}")
    if number and [*map(int, number.split("."))] < [*map(int, adapter.tested.split("."))]:
        message = f"{number}, older than the tested {adapter.tested}"
        return Check(adapter.name, "version", "warning", message, f"Update it: {update}")
    return Check(adapter.name, "version", "ok", number or one_line(printed))


def _hooks(adapter: Adapter, root: Path | None, env: Mapping[str, str], scratch: Path) -> Check:
    """Run the hook as the agent would, then look for what in its settings would prevent that."""
    mailbox = scratch / adapter.name
    for folder in mail.FOLDERS:
        (mailbox / folder).mkdir(parents=True)
    worker = {**env, "DAGMUX_BIN": str(scratch / "bin"), "DAGMUX_MAILBOX": str(mailbox)}
    event = json.dumps({"hook_event_name": "UserPromptSubmit"})
    _, printed = output(["/bin/sh", "-c", hook_command(adapter.name)], worker, event)
    if not atomic.names(str(mailbox / "requests")):
        message = f"dagmux's hook reported nothing. {one_line(tail(printed, 150))}"
        return Check(adapter.name, "hooks", "error", message, "Install dagmux again.")
    if obstacle := adapter.obstacle(root, env):
        return Check(adapter.name, "hooks", "warning", *obstacle)
    return Check(adapter.name, "hooks", "ok", "the hook runs, and its settings allow hooks")


def _shims(adapter: Adapter, env: Mapping[str, str], scratch: Path) -> Check:
    shell = adapter.shell or env.get("SHELL") or "/bin/sh"
    worker = {**env, "PATH": f"{scratch / 'bin'}{os.pathsep}{env.get('PATH', '')}"}
    _, printed = output([shell, "-c", "command -v npm"], worker)
    if printed.endswith(str(scratch / "bin" / "npm")):
        return Check(adapter.name, "shims", "ok", f"first on PATH in {Path(shell).name}")
    message = (
        f"{Path(shell).name} finds {one_line(printed) or 'no npm'} before the shim, so installs take no lock"
    )
    hint = "Let its start-up files change PATH only when interactive. `dagmux lock` works either way."
    return Check(adapter.name, "shims", "warning", message, hint)
