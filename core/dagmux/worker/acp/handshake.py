"""Opening a session: the protocol's version, a new or resumed conversation, and its mode and model."""

import os
from collections.abc import Callable

from dagmux import __version__
from dagmux.base.text import listing
from dagmux.worker.acp.connection import Failure, Json, error_text
from dagmux.worker.acp.settings import Settings

VERSION = 1
NOT_SIGNED_IN = -32000
Call = Callable[[str, Json], Json]
"""This sends a request, and returns the whole reply once it has come."""


def open_session(call: Call, settings: Settings, notice: Callable[[str], None]) -> str:
    """The id of a session that is ready for a prompt."""
    # No files and no terminals are offered, so the agent uses its own tools, in its own sandbox.
    client = {"name": "dagmux", "version": __version__}
    greeting = {"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client}
    agent = _result(call("initialize", greeting), "the agent refused to start")
    if agent.get("protocolVersion") != VERSION:
        raise Failure(
            f"the agent speaks version {agent.get('protocolVersion')} of the Agent Client Protocol,"
            f" and dagmux speaks version {VERSION}. Install a release of it that speaks that one."
        )
    id, session = _resume(call, settings, agent, notice) or _begin(call, settings, agent)
    for category, wanted in (("mode", settings.mode), ("model", settings.model)):
        if wanted:
            method, params = _choice(session, category, wanted, settings.name)
            _result(call(method, {"sessionId": id, **params}), f"the agent refused the {category} `{wanted}`")
    return id


def _begin(call: Call, settings: Settings, agent: Json) -> tuple[str, Json]:
    reply = call("session/new", _place(settings, agent))
    if (reply.get("error") or {}).get("code") == NOT_SIGNED_IN:
        ways = [f"\n  {way.get('description') or way.get('name')}" for way in agent.get("authMethods") or ()]
        raise Failure(
            f"{settings.name} is not signed in ({error_text(reply['error'])})."
            f" Run it yourself once to sign in, then retry the task.{''.join(ways)}"
        )
    session = _result(reply, "the agent could not open a session")
    return str(session["sessionId"]), session


def _resume(
    call: Call, settings: Settings, agent: Json, notice: Callable[[str], None]
) -> tuple[str, Json] | None:
    if not settings.conversation:
        return None
    why = "this agent cannot resume one"
    can_resume = _is_able(agent, "resume")
    if can_resume or (agent.get("agentCapabilities") or {}).get("loadSession"):
        params = {"sessionId": settings.conversation, **_place(settings, agent)}
        reply = call("session/resume" if can_resume else "session/load", params)
        if not reply.get("error"):
            return settings.conversation, reply.get("result") or {}
        why = error_text(reply["error"])
    notice(f"The earlier conversation is not available ({why}), so this is a new one.")
    return None


def _place(settings: Settings, agent: Json) -> Json:
    place: Json = {"cwd": os.getcwd(), "mcpServers": []}
    if _is_able(agent, "additionalDirectories"):
        place["additionalDirectories"] = settings.folders
    return place


def _is_able(agent: Json, capability: str) -> bool:
    """A capability is there if it is an object, even an empty one."""
    capabilities = (agent.get("agentCapabilities") or {}).get("sessionCapabilities") or {}
    return capabilities.get(capability) is not None


def _choice(session: Json, category: str, wanted: str, agent: str) -> tuple[str, Json]:
    """The request that selects the mode or model which has the id or the name `wanted`."""
    options = [option for option in session.get("configOptions") or () if option.get("category") == category]
    if options:
        method, key, params = "session/set_config_option", "value", {"configId": options[0]["id"]}
        choices = [each for group in options[0]["options"] for each in group.get("options", [group])]
    else:
        method, key, params = f"session/set_{category}", f"{category}Id", {}
        choices = (session.get(f"{category}s") or {}).get(f"available{category.title()}s") or []
    names = {each.get(key) or each["id"]: str(each.get("name")) for each in choices}
    found = [id for id in names if id == wanted] or [
        id for id in names if names[id].lower() == wanted.lower()
    ]
    if found:
        return method, {**params, key: found[0]}
    if names:
        raise Failure(f"{agent} has no {category} `{wanted}`. Use one of {listing([*names], 20)}.")
    raise Failure(
        f"{agent} offers no choice of {category}. Put its own flag for that in [agents.{agent}] args,"
        " where {model} stands for the task's model."
    )


def _result(reply: Json, failure: str) -> Json:
    if reply.get("error"):
        raise Failure(f"{failure}: {error_text(reply['error'])}")
    return dict(reply.get("result") or {})
