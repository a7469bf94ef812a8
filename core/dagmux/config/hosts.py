"""The `[hosts]` tables: the other machines on which workers may run."""

import re
from typing import Annotated, Literal

from msgspec import Meta, Struct

from dagmux.base.text import listing, one_line
from dagmux.errors import Invalid

Kind = Literal["local", "ssh", "slurm", "kubernetes"]


class HostConfig(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    kind: Kind = "local"
    slots: Annotated[int, Meta(ge=1)] | None = None
    target: str = ""
    program: str = ""
    env: tuple[str, ...] = ()
    lost_minutes: Annotated[float, Meta(gt=0)] = 10
    on_lost: Literal["ask", "move"] = "ask"
    args: tuple[str, ...] = ()
    image: str = ""
    context: str = ""
    namespace: str = ""
    secret: str = ""
    pod: str = ""
    requests: dict[str, str] = {}

    @property
    def is_cluster(self) -> bool:
        return self.kind in ("slurm", "kubernetes")


_REMOTE = ("kind", "slots", "program", "env", "lost_minutes", "on_lost")
KEYS: dict[Kind, tuple[str, ...]] = {
    "local": ("kind", "slots"),
    "ssh": (*_REMOTE, "target"),
    "slurm": (*_REMOTE, "target", "args"),
    "kubernetes": (*_REMOTE, "image", "context", "namespace", "secret", "pod", "requests"),
}


def check_host(name: str, host: HostConfig, given: list[str]) -> None:
    """Raise `Invalid` unless the table `[hosts.NAME]`, which has the keys `given`, describes a host."""
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,39}", name, re.ASCII):
        raise Invalid("this cannot name a host", "Use at most 40 letters, digits, `-`, `_` and `.`.")
    if name == "local" and host.kind != "local":
        raise Invalid("`local` is this machine", "Give the other host another name.")
    if name != "local" and host.kind == "local":
        raise Invalid("the host has no `kind`", 'Set it to "ssh", "slurm" or "kubernetes".')
    if foreign := [key for key in given if key not in KEYS[host.kind]]:
        hint = f"It takes: {listing(KEYS[host.kind], 20)}."
        raise Invalid(f"a host of the kind `{host.kind}` has no `{foreign[0]}`", hint)
    if host.kind == "ssh" and not host.target:
        raise Invalid("the host has no `target`", "Set it to what you type after `ssh`.")
    if re.search(r"^-|\s", host.target):
        raise Invalid("`target` must be one word, and no option", "Put ssh's options in ~/.ssh/config.")
    if host.kind == "kubernetes" and not (host.image or host.pod):
        raise Invalid("the host has no `image`", "Name an image that holds dagmux, git, tmux and the agent.")
    if host.pod and not host.pod.startswith(("/", "~/")):
        raise Invalid("`pod` must be a whole path", 'Write `pod = "~/.config/dagmux/pod.yaml"`.')
    for argument in host.args:
        if re.match(r"--(array|clusters?|wrap|wait|test-only)(=|$)|-[aMW]", argument):
            hint = "dagmux submits one plain job for each worker, to the login node's own cluster."
            raise Invalid(f"`args` cannot hold `{one_line(argument, 40)}`", hint)
    for variable in host.env:
        if not re.fullmatch(r"[A-Za-z_]\w*", variable, re.ASCII):
            raise Invalid(
                "`env` lists the names of variables, without values", 'Write `env = ["NPM_TOKEN"]`.'
            )
