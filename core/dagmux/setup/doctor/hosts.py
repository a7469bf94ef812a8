"""The checks of each host. They send it nothing of the repository's, and no variable."""

import re
import shlex
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from dagmux import __version__
from dagmux.agents import placeholders, registry
from dagmux.base.text import one_line, tail
from dagmux.config.hosts import HostConfig
from dagmux.config.load import load_config
from dagmux.config.model import Config
from dagmux.errors import DagmuxError
from dagmux.host.model import NoAnswer
from dagmux.host.remote.places.protocol import Address, Place, dagmux_command
from dagmux.host.remote.places.slurm import on_login_node
from dagmux.run import places
from dagmux.setup.doctor import checks, host_install, package, probe
from dagmux.setup.doctor.checks import Check, Level

INSTALL_STEP = "install-on-host"


class Login(NamedTuple):
    test: str
    """A line of sh that succeeds where a login is stored. It calls no model."""
    variables: tuple[str, ...]
    """Any of these does instead."""


LOGINS = {
    # A version that lacks the command refuses the flag, and so does not take the words for a prompt.
    "claude": Login(
        "{program} auth status --json",
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"),
    ),
    "codex": Login("{program} login status", ("OPENAI_API_KEY", "CODEX_API_KEY")),
    "gemini": Login('test -s "$HOME/.gemini/oauth_creds.json"', ("GEMINI_API_KEY", "GOOGLE_API_KEY")),
    "opencode": Login(
        'test -s "${XDG_DATA_HOME:-$HOME/.local/share}/opencode/auth.json"',
        ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"),
    ),
}
REACH_HINTS = {
    "ssh": "`ssh {target} true` must succeed without asking anything.",
    "slurm": "`squeue` must work on the login node, and `ssh` must reach that without asking anything.",
    "kubernetes": "`kubectl get pods` must work in its namespace. deploy/role.yaml lists what dagmux needs.",
}


def check_all(config: Config, env: Mapping[str, str], *, fix: bool) -> list[Check]:
    names = [name for name in config.hosts if name != places.LOCAL]
    if not names:
        return []
    # The repository may choose among the user's agents, but no command of its own is run on a host.
    own = load_config(None, env=env)
    chosen = (registry.default_agent(config, env), config.checker)
    agents = [name for name in dict.fromkeys(chosen) if name and name in registry.names(own)]
    with ThreadPoolExecutor(16) as pool:
        found = pool.map(lambda name: _Host(name, own, agents, env).check(fix=fix), names)
        return [check for each in found for check in each]


class _Host:
    def __init__(self, name: str, config: Config, agents: list[str], env: Mapping[str, str]) -> None:
        self._subject = f"host {name}"
        self._host: HostConfig = config.hosts[name]
        self._config, self._agents, self._env = config, agents, env

    def check(self, *, fix: bool) -> list[Check]:
        try:
            with probe.place_on(self._host, self._env) as (place, address):
                return self._check_place(place, address, fix=fix)
        except NoAnswer as failure:
            if isinstance(failure.why, places.Queued):
                hint = "Nothing else could be checked. Workers would wait in the same way."
                return [self._check("reachable", "warning", f"queued: {failure}", hint)]
            if isinstance(failure.why, places.Ended):
                return [self._check("reachable", "error", str(failure), "Check the host's settings.")]
            hint = REACH_HINTS[self._host.kind].replace("{target}", self._host.target)
            return [self._check("reachable", "error", f"unreachable: {failure}", hint)]
        except DagmuxError as refusal:
            return [self._check("reachable", "error", refusal.message, refusal.hint)]

    def _check_place(self, place: Place, address: Address, *, fix: bool) -> list[Check]:
        scripts = {name: f"{name} {flag}" for name, (flag, _) in checks.MINIMUM_VERSIONS.items()}
        scripts["dagmux"] = self._identify
        for agent in self._agents:
            scripts |= self._agent_scripts(agent)
        found = probe.run_all(place.command, self._env, scripts)
        of_dagmux = self._dagmux(found["dagmux"])
        if fix and of_dagmux.step:
            of_dagmux = self._install(place, address)
        return [
            self._check("reachable", "ok", f"reachable by {self._host.kind}"),
            *(self._tool(name, found[name]) for name in checks.MINIMUM_VERSIONS),
            of_dagmux,
            *(check for agent in self._agents for check in self._agent(agent, found)),
        ]

    @property
    def _identify(self) -> str:
        identify, version = ("serve-host", "--identify"), ("--version",)
        return " || ".join(shlex.join(dagmux_command(self._host, *words)) for words in (identify, version))

    def _tool(self, name: str, result: probe.Result) -> Check:
        printed = None if result.code == probe.NOT_FOUND else result.printed
        return checks.judge_tool(name, result.code == 0, printed)._replace(subject=self._subject, name=name)

    def _dagmux(self, result: probe.Result) -> Check:
        if result.code == 0 and result.printed.endswith(package.identity()):
            return self._check("dagmux", "ok", __version__)
        level: Level = "error"
        if result.code == probe.NOT_FOUND:
            message = "not installed"
        elif result.code or not (found := re.search(r"dagmux (\S+)( \w+)?\Z", result.printed)):
            message = f"does not run: {one_line(tail(result.printed, 150))}"
        elif found[1] == __version__:
            level, message = "warning", f"{__version__}, but not the same code as here"
        else:
            message = f"{one_line(found[1], 40)}, and this is {__version__}"
        if self._host.kind == "kubernetes":
            return self._check(
                "dagmux", level, message, "Build the image from this version: deploy/Containerfile."
            )
        if self._host.program:
            hint = (
                f"Update {self._host.program}, or remove the host's `program` and run `dagmux doctor --fix`."
            )
            return self._check("dagmux", level, message, hint)
        hint = "`dagmux doctor --fix` installs this version in your home there."
        return self._check("dagmux", level, message, hint)._replace(step=INSTALL_STEP)

    def _install(self, place: Place, address: Address) -> Check:
        def look() -> Check:
            return self._dagmux(probe.run_all(place.command, self._env, {"dagmux": self._identify})["dagmux"])

        if self._host.kind == "slurm":
            # Most clusters share the home, and let only the login node reach a package index.
            with suppress(DagmuxError):
                host_install.install(partial(on_login_node, address), self._env)
            if (after := look()).level == "ok":
                return after
        try:
            host_install.install(place.command, self._env)
        except DagmuxError as failure:
            return self._check("dagmux", "error", failure.message, failure.hint)
        return look()

    def _agent_scripts(self, name: str) -> dict[str, str]:
        agent = self._config.agent_config(name)
        program = agent.wrap[0] if agent.wrap else registry.program(name, self._config)
        if placeholders.PATTERN.search(program) or ("/" in program and not program.startswith("/")):
            return {}  # A path into the worktree can only be tried once there is one.
        if agent.wrap or not registry.is_built_in(name, self._config):
            return {f"{name} program": f"command -v {shlex.quote(program)} || exit {probe.NOT_FOUND}"}
        command, login = shlex.join(agent.command or (name,)), LOGINS[name]
        has_variable = 'test -n "' + "".join(f"${variable}" for variable in login.variables) + '"'
        return {
            f"{name} program": f"{command} --version",
            f"{name} login": f"{has_variable} || {login.test.replace('{program}', command)} >/dev/null",
        }

    def _agent(self, name: str, found: Mapping[str, probe.Result]) -> Iterator[Check]:
        if not (program := found.get(f"{name} program")):
            return
        if program.code:
            is_missing = program.code == probe.NOT_FOUND
            message = "not on a login's PATH" if is_missing else f"does not run: {one_line(program.printed)}"
            how = f": npm install -g {registry.BUILT_IN[name]}" if name in registry.BUILT_IN else "."
            yield self._check(name, "error", message, f"Install it there{how}")
            return
        login = found.get(f"{name} login")
        yield self._check(
            name, "ok", (checks.version(program.printed) if login else "") or one_line(program.printed)
        )
        if not login:
            return
        variables = LOGINS[name].variables
        if login.code == 0:
            yield self._check("login", "ok", f"{name} has a login or a key")
        elif sent := [one for one in variables if one in self._host.env and self._env.get(one)]:
            yield self._check("login", "ok", f"{name} is sent {sent[0]}")
        else:
            own = (
                f"Put {variables[0]} in the host's `secret`"
                if self._host.kind == "kubernetes"
                else "Log in there"
            )
            hint = f"{own}, or name {variables[0]} in the host's `env`."
            yield self._check("login", "warning", f"no login was found for {name}", hint)

    def _check(self, name: str, level: Level, message: str, hint: str = "") -> Check:
        return Check(self._subject, name, level, message, hint)
