"""A scratch HOME in which the real programs use the mock model, and trust one repository."""

import json
from pathlib import Path

import tomli_w

PROGRAMS = Path(__file__).parents[2] / ".agents" / "node_modules" / ".bin"
KEY = "dummy-key-for-the-mock-model-0123456789"


def furnish(home, repository, url, shell_seconds=120):
    """Write each program's settings as a user would have them, and return the variables that they need."""
    provider = {"name": "mock", "base_url": f"{url}/v1", "env_key": "MOCK_KEY", "wire_api": "responses"}
    files = {
        ".claude.json": {
            "hasCompletedOnboarding": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
            "projects": {str(repository): {"hasTrustDialogAccepted": True}},
        },
        ".codex/config.toml": {
            "model": "mock",
            "model_provider": "mock",
            "model_providers": {"mock": provider},
            "projects": {str(repository): {"trust_level": "trusted"}},
            "check_for_update_on_startup": False,
            "analytics": {"enabled": False},
            # Else the sandbox would let it write anywhere in the test's folder.
            "sandbox_workspace_write": {"exclude_slash_tmp": True, "exclude_tmpdir_env_var": True},
        },
        ".gemini/settings.json": {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
            "model": {"name": "gemini-2.5-flash"},
            "tools": {"shell": {"inactivityTimeout": shell_seconds}},
        },
        ".gemini/trustedFolders.json": {str(repository): "TRUST_FOLDER"},
        ".kimi-code/config.toml": {
            "default_model": "mock",
            "telemetry": False,
            "providers": {"mock": {"type": "openai", "base_url": f"{url}/v1", "api_key": KEY}},
            "models": {"mock": {"provider": "mock", "model": "mock", "max_context_size": 262144}},
        },
        ".qwen/settings.json": {
            "security": {"auth": {"selectedType": "openai"}},
            "general": {"enableAutoUpdate": False},
            "privacy": {"usageStatisticsEnabled": False},
        },
        ".config/opencode/opencode.json": {
            "model": "mock/mock",
            "permission": {"bash": "ask"},
            "provider": {
                "mock": {
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": f"{url}/v1", "apiKey": KEY},
                    "models": {"mock": {"cost": {"input": 1, "output": 2}}},
                }
            },
        },
    }
    for name, settings in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text((tomli_w.dumps if name.endswith(".toml") else json.dumps)(settings))
    quiet = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY"]
    quiet += [
        f"OPENCODE_DISABLE_{x}" for x in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
    ]
    return {
        **dict.fromkeys(quiet, "1"),
        **dict.fromkeys(("ANTHROPIC_API_KEY", "GEMINI_API_KEY", "MOCK_KEY"), KEY),
        **dict.fromkeys(("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), url),
        **dict.fromkeys(("COPILOT_PROVIDER_API_KEY", "OPENAI_API_KEY"), KEY),
        **dict.fromkeys(("COPILOT_PROVIDER_BASE_URL", "OPENAI_BASE_URL"), f"{url}/v1"),
        **dict.fromkeys(("COPILOT_MODEL", "OPENAI_MODEL"), "mock"),
        "COPILOT_OFFLINE": "true",
        "BASH_DEFAULT_TIMEOUT_MS": str(shell_seconds * 1000),
        "OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS": str(shell_seconds * 1000),
        "CLAUDE_CODE_MAX_RETRIES": "1",
        "npm_config_offline": "true",
    }
