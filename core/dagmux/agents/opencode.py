"""opencode. A plugin, named in a variable, reports its events and sends it its messages."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from dagmux.agents.adapter import Adapter, Command, Obstacle, Start, option
from dagmux.agents.permissions import ANY_LOCK, lock_prefixes
from dagmux.agents.screen import Box, Screen
from dagmux.errors import Invalid

VARIABLE = "OPENCODE_CONFIG_CONTENT"


class Opencode(Adapter):
    tested = "1.19.5"
    modes = ("default", "auto")
    typed = False
    busy = r"esc (again to )?interrupt"
    retrying = r"\[retrying .*attempt"
    asking = r"Permission required"

    def arguments(self, start: Start, model: str | None) -> Command:
        plugin = start.private / "opencode.js"
        plugin.write_bytes(Path(__file__).with_name("opencode.js").read_bytes())
        settings = _own_settings(start)
        settings["plugin"] = [*settings.get("plugin", ()), plugin.as_uri()]
        launch = {
            "session": start.conversation,
            "folders": start.folders,
            "approved": start.approved,
            "anyLock": ANY_LOCK,
            "locks": lock_prefixes(start.lock_names),
        }
        argv = (
            *option("--model", model),
            *(("--auto",) if self.config.permission_mode == "auto" else ()),
            # On a resume it would drop the prompt.
            *(option("--session", start.conversation) or option("--prompt", start.prompt)),
        )
        env = {VARIABLE: json.dumps(settings), "DAGMUX_OPENCODE": json.dumps(launch)}
        return Command(argv, env, follow_up=bool(start.conversation))

    def obstacle(self, root: Path | None, env: Mapping[str, str]) -> Obstacle | None:
        if "--pure" in self.config.args or env.get("OPENCODE_PURE") in ("1", "true"):
            return Obstacle(
                "it runs without plugins, so it gets no message", "Drop --pure and OPENCODE_PURE."
            )
        return None

    def input_box(self, screen: Screen) -> Box | None:
        bottom = screen.last(" *╹")
        return None if bottom is None else Box(bottom, "")


def _own_settings(start: Start) -> dict[str, Any]:
    try:
        return dict(json.loads(start.env.get(VARIABLE) or "{}"))
    except (ValueError, TypeError) as error:
        raise Invalid(f"{VARIABLE} is not a JSON object: {error}", "Correct it or unset it.") from None


ADAPTER = Opencode
