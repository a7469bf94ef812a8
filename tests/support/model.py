"""A scripted model on loopback, which real agent programs take for their maker's service.

It keeps no place in its script. Each reply is chosen from the request alone, so a step happens only
once its cue has really reached the model, and a resumed conversation must really hold its history.
"""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.wires import BY_ENDPOINT, PAGE, Read, Refuse, Say

BRIEF = re.compile(r"/[\w./-]+/brief[\w.-]*\.md")


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = []
        self.talks = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def when(self, cue, *actions):
        """Once `cue` is heard, do each action once. A callable gives the action, or None to pass."""
        self.steps += [(cue, action) for action in actions]

    def latest(self, cue):
        """All that the model was told in the latest request that holds `cue`."""
        return next((talk.heard for talk in reversed(self.talks) if cue in talk.heard), "")

    def reply(self, talk):
        self.talks.append(talk)
        if reading := _next_page(talk):
            return reading
        heard, due = talk.heard, []
        for cue, step in self.steps:
            if cue in heard and (action := step(talk) if callable(step) else step):
                due.append(action)
                if isinstance(action, Refuse) or talk.count(action) < due.count(action):
                    return action
        return Say("I have nothing more to do.")

    def handle_error(self, request, client_address):
        """An agent that is killed hangs up in mid-reply."""


def _next_page(talk):
    """Read the brief that the prompt points at, page by page, for as long as pages come back full."""
    path = BRIEF.search(talk.heard)
    if not path:
        return None
    page = 0
    while talk.count(Read(path[0], page)):
        page += 1
    if not page:
        return Read(path[0])
    just_read = talk.done[-1] == talk.wire.call(Read(path[0], page - 1))[1]
    full = sum(text.count("\n") >= PAGE - 1 for text in talk.told[1:]) >= page
    return Read(path[0], page) if just_read and full else None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        wire = next((wire for end, wire in BY_ENDPOINT.items() if path.endswith(end)), None)
        if wire is None:
            return self._send(404, "application/json", "{}")
        # A request without tools is a side call, for a title or a summary.
        action = Say("{}")
        if body.get("tools"):
            talk = wire.listen(body)
            action, wire = self.server.reply(talk), talk.wire
        if isinstance(action, Refuse):
            return self._send(429, "application/json", json.dumps(wire.refusal(action)), action.seconds)
        events = wire.events(action, body)
        if path.endswith(":generateContent"):
            return self._send(200, "application/json", json.dumps(events[0]))
        named = [(f"event: {event['type']}\n" if "type" in event else "", event) for event in events]
        stream = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in named)
        if "chat" in path:
            stream += "data: [DONE]\n\n"
        return self._send(200, "text/event-stream", stream)

    def _send(self, status, kind, text, retry_after=None):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        if retry_after:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
