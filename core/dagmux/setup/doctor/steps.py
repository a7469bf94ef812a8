"""The one-time steps that change something of the user's, and so need their word."""

import json
from collections.abc import Mapping

from dagmux.agents import gemini
from dagmux.base.text import tail
from dagmux.config.model import Config
from dagmux.errors import DagmuxError
from dagmux.setup.doctor.checks import output


def link_gemini_extension(config: Config, env: Mapping[str, str]) -> None:
    """Give Gemini CLI the hooks as an extension. Outside a worker they do nothing."""
    from platformdirs import user_data_path

    folder = user_data_path("dagmux") / "gemini-extension"
    (folder / "hooks").mkdir(parents=True, exist_ok=True)
    (folder / "gemini-extension.json").write_text(json.dumps({"name": "dagmux", "version": "1.0.0"}))
    (folder / "hooks" / "hooks.json").write_text(json.dumps(gemini.HOOKS))
    program = config.agent_config("gemini").command or ("gemini",)
    succeeded, printed = output([*program, "extensions", "link", str(folder), "--consent"], env)
    if not succeeded:
        raise DagmuxError(f"gemini did not link the extension: {tail(printed, 500)}")


STEPS = {gemini.LINK_STEP: link_gemini_extension}
