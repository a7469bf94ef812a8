"""The four model APIs, as far as a scripted model needs them: what a request says, and how to answer it."""

import json
import uuid
from dataclasses import dataclass, field

TOKENS_IN, TOKENS_OUT = 1000, 50
PAGE = 100
"""The lines that one `Read` asks for: few enough that no agent cuts them."""
SHELL_BY_READER = {"read": "bash", "view": "bash", "read_file": "run_shell_command", "Read": "Bash"}
"""The tools of opencode, Copilot, Qwen and Kimi."""


@dataclass(frozen=True)
class Shell:
    command: str
    escalate: bool = False
    """Ask to leave Codex's sandbox, which is what opens its permission dialog."""


@dataclass(frozen=True)
class Read:
    path: str
    page: int = 0


@dataclass(frozen=True)
class Delegate:
    """Hand `prompt` to one of Gemini CLI's subagents."""

    prompt: str


@dataclass(frozen=True)
class Say:
    text: str


@dataclass(frozen=True)
class Refuse:
    """HTTP 429."""

    seconds: int = 1


@dataclass
class Talk:
    """One request: all that the agent has told the model, and all that the model has done before."""

    wire: "Wire"
    told: list[str] = field(default_factory=list)
    done: list = field(default_factory=list)
    system: str = ""

    @property
    def heard(self):
        return "\n".join(self.told)

    def count(self, action):
        return self.done.count(action.text if isinstance(action, Say) else self.wire.call(action)[1])


def strings(value):
    """Every text in a JSON value."""
    if isinstance(value, dict):
        value = [each for key, each in value.items() if key not in ("type", "role", "cache_control")]
    if isinstance(value, list):
        return [text for each in value for text in strings(each)]
    return [value] if isinstance(value, str) else []


def new_id():
    return uuid.uuid4().hex[:20]


class Wire:
    def refusal(self, action):
        return {"error": {"type": "rate_limit_error", "message": "Rate limit reached."}}


class Anthropic(Wire):
    def listen(self, body):
        talk = Talk(self)
        for message in body["messages"]:
            if message["role"] != "assistant":
                talk.told.append("\n".join(strings(message["content"])))
            elif isinstance(message["content"], list):
                talk.done += [block.get("input") or block.get("text") for block in message["content"]]
        return talk

    def call(self, action):
        if isinstance(action, Read):
            return "Read", {"file_path": action.path, "offset": action.page * PAGE + 1, "limit": PAGE}
        return "Bash", {"command": action.command}

    def events(self, action, body):
        if isinstance(action, Say):
            block, stop = {"type": "text", "text": ""}, "end_turn"
            delta = {"type": "text_delta", "text": action.text}
        else:
            name, arguments = self.call(action)
            block, stop = (
                {"type": "tool_use", "id": f"toolu_{new_id()}", "name": name, "input": {}},
                "tool_use",
            )
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        message = {"id": f"msg_{new_id()}", "type": "message", "role": "assistant", "content": []}
        usage = {"input_tokens": TOKENS_IN, "output_tokens": TOKENS_OUT}
        return [
            {"type": "message_start", "message": {**message, "model": body["model"], "usage": usage}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage},
            {"type": "message_stop"},
        ]


class Responses(Wire):
    def listen(self, body):
        talk = Talk(self)
        for item in body["input"]:
            if item.get("type") == "function_call":
                talk.done.append(json.loads(item["arguments"]))
            elif item.get("role") == "assistant":
                talk.done += strings(item["content"])
            else:
                talk.told.append("\n".join(strings(item.get("content") or item.get("output"))))
        return talk

    def call(self, action):
        if isinstance(action, Read):
            lines = f"{action.page * PAGE + 1},{(action.page + 1) * PAGE}p"
            return "exec_command", {"cmd": f"sed -n {lines} {action.path}"}
        outside = {"sandbox_permissions": "require_escalated", "justification": "It needs the network."}
        return "exec_command", {"cmd": action.command, **(outside if action.escalate else {})}

    def events(self, action, body):
        if isinstance(action, Say):
            content = [{"type": "output_text", "text": action.text}]
            item = {"type": "message", "role": "assistant", "id": f"msg_{new_id()}", "content": content}
        else:
            name, arguments = self.call(action)
            item = {"type": "function_call", "call_id": new_id(), "name": name}
            item["arguments"] = json.dumps(arguments)
        usage = {
            "input_tokens": TOKENS_IN,
            "output_tokens": TOKENS_OUT,
            "total_tokens": TOKENS_IN + TOKENS_OUT,
        }
        response = {"id": f"resp_{new_id()}"}
        return [
            {"type": "response.created", "response": response},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {**response, "usage": usage}},
        ]

    def refusal(self, action):
        return {"error": {"type": "usage_limit_reached", "message": "The usage limit has been reached"}}


class Google(Wire):
    def listen(self, body):
        talk = Talk(self)
        for content in body["contents"]:
            if content["role"] == "model":
                talk.done += [
                    p.get("functionCall", {}).get("args") or p.get("text") for p in content["parts"]
                ]
            else:
                talk.told.append("\n".join(strings(content["parts"])))
        return talk

    def call(self, action):
        if isinstance(action, Delegate):
            return "invoke_agent", {"agent_name": "generalist", "prompt": action.prompt}
        if isinstance(action, Read):
            lines = {"start_line": action.page * PAGE + 1, "end_line": (action.page + 1) * PAGE}
            return "read_file", {"file_path": action.path, **lines}
        return "run_shell_command", {"command": action.command}

    def events(self, action, body):
        if isinstance(action, Say):
            part = {"text": action.text}
        else:
            part = {"functionCall": dict(zip(("name", "args"), self.call(action), strict=True))}
        candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
        usage = {"promptTokenCount": TOKENS_IN, "candidatesTokenCount": TOKENS_OUT}
        return [
            {"candidates": [candidate], "usageMetadata": {**usage, "totalTokenCount": sum(usage.values())}}
        ]

    def refusal(self, action):
        violation = {"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}
        details = [{"@type": "type.googleapis.com/google.rpc.QuotaFailure", "violations": [violation]}]
        return {"error": {"code": 429, "message": "Quota exceeded.", "details": details}}


class Chat(Wire):
    """Four programs use this API, and each has its own tools. The one that reads a file tells them apart."""

    def __init__(self, reader="read"):
        self.reader = reader

    def listen(self, body):
        tools = {tool["function"]["name"] for tool in body["tools"]}
        talk = Talk(Chat(next(name for name in SHELL_BY_READER if name in tools)))
        for message in body["messages"]:
            if message["role"] == "assistant":
                talk.done += [json.loads(c["function"]["arguments"]) for c in message.get("tool_calls", ())]
                talk.done += filter(None, strings(message.get("content")))
            elif message["role"] == "system":
                talk.system += "\n".join(strings(message["content"]))
            else:
                talk.told.append("\n".join(strings(message["content"])))
        return talk

    def call(self, action):
        if isinstance(action, Shell):
            return SHELL_BY_READER[self.reader], {"command": action.command, "description": "Run a command"}
        path, skipped = action.path, action.page * PAGE
        return self.reader, {
            "read": {"filePath": path, "offset": skipped + 1, "limit": PAGE},
            "view": {"path": path, "view_range": [skipped + 1, skipped + PAGE]},
            "read_file": {"file_path": path, "offset": skipped, "limit": PAGE},
            "Read": {"path": path, "line_offset": skipped + 1, "n_lines": PAGE},
        }[self.reader]

    def events(self, action, body):
        if isinstance(action, Say):
            delta, finish = {"content": action.text}, "stop"
        else:
            name, arguments = self.call(action)
            function = {"name": name, "arguments": json.dumps(arguments)}
            call = {"index": 0, "id": new_id(), "type": "function", "function": function}
            delta, finish = {"tool_calls": [call]}, "tool_calls"
        usage = {"prompt_tokens": TOKENS_IN, "completion_tokens": TOKENS_OUT}
        return [
            {"id": "c", "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]},
            {"id": "c", "choices": [{"index": 0, "delta": {}, "finish_reason": finish}], "usage": usage},
        ]


BY_ENDPOINT = {
    "/v1/messages": Anthropic(),
    "/v1/responses": Responses(),
    "enerateContent": Google(),
    "/v1/chat/completions": Chat(),
}
