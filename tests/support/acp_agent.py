"""A small agent that speaks the Agent Client Protocol, and does what the `@` lines of a prompt say.

A prompt that names a brief stands for the brief's lines too. No line of a brief is done twice in one
conversation. Every message that it gets is added to `$OUT/acp.jsonl`. Its one argument is JSON that
replaces the results of the requests before a prompt, by their methods.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

OUT = Path(os.environ["OUT"])
OPTIONS = [
    {"optionId": kind, "kind": kind, "name": kind} for kind in ("allow_always", "allow_once", "reject_once")
]
REPLIES = {
    "initialize": {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}},
    "session/new": {"result": {"sessionId": f"s{os.getpid()}"}},
    **json.loads(sys.argv[1] if sys.argv[1:] else "{}"),
}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with (OUT / "acp.jsonl").open("a") as log:
        log.write(line)
    return json.loads(line)


def update(session, kind, /, **fields):
    send(method="session/update", params={"sessionId": session, "update": {"sessionUpdate": kind, **fields}})


def say(session, text):
    update(session, "agent_message_chunk", content={"type": "text", "text": text})


def run(session, command):
    call = {"toolCallId": "t", "title": "Shell", "kind": "execute", "rawInput": {"command": command}}
    update(session, "tool_call", **call)
    params = {"sessionId": session, "toolCall": {"toolCallId": "t"}, "options": OPTIONS}
    send(id="ask", method="session/request_permission", params=params)
    while (reply := receive()).get("id") != "ask":
        pass
    status, output = "failed", "Refused."
    if reply["result"]["outcome"].get("optionId") == "allow_once":
        status, output = (
            "completed",
            subprocess.run(command, shell=True, capture_output=True, text=True).stdout,
        )
    content = [{"type": "content", "content": {"type": "text", "text": output}}]
    update(session, "tool_call_update", toolCallId="t", status=status, content=content)


def turn(session, prompt):
    history = OUT / f"{session}.history"
    steps = re.findall(r"@(\w+) ?(.*)", prompt)
    if brief := re.search(r"/\S+/brief\S*\.md", prompt):
        done = history.read_text() if history.exists() else ""
        steps += [
            step for step in re.findall(r"@(\w+) ?(.*)", Path(brief[0]).read_text()) if str(step) not in done
        ]
    for verb, rest in dict.fromkeys(steps):
        with history.open("a") as file:
            print((verb, rest), file=file)
        match verb:
            case "say":
                say(session, json.loads(rest))
            case "run":
                run(session, rest)
            case "update":
                update(session, rest.split()[0], **json.loads(rest.split(" ", 1)[1]))
            case "print":
                print(rest, flush=True)
            case "hang":
                assert receive()["method"] == "session/cancel"
                return {"result": {"stopReason": "cancelled"}}
            case "reply":
                return json.loads(rest)
            case "die":
                os.kill(os.getpid(), 9)
    say(session, "That is all.")
    return {"result": {"stopReason": "end_turn", "usage": {"inputTokens": 90, "outputTokens": 10}}}


while True:
    request = receive()
    method, params = request.get("method"), request.get("params")
    if method == "session/prompt":
        send(id=request["id"], **turn(params["sessionId"], params["prompt"][0]["text"]))
    elif method and "id" in request:
        if method == "session/load":
            say(params["sessionId"], "Words from before.")
        send(id=request["id"], **REPLIES.get(method, {"result": {}}))
