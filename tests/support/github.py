"""A stand-in for GitHub's API on loopback, for the real `gh` program to talk to.

`gh` speaks plain HTTP to the host `github.localhost`, and reaches this server as its proxy.
"""

import json
import re
import shutil
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

HOST = "github.localhost"
REPO = "acme/shop"
REMOTE = f"http://{HOST}/{REPO}.git"
TOKEN = "dummy-token"

needs_gh = pytest.mark.skipif(not shutil.which("gh"), reason="the gh program is not installed")


class Raw(NamedTuple):
    """A handler's answer that is not a JSON value with the status 200."""

    status: int
    data: bytes
    headers: dict | None = None


class GitHub:
    """One repository. To serve more, add to `routes`: `(method, path pattern) -> handler`.

    A handler takes the query, the JSON body and the pattern's groups. A list that it returns is served in
    pages, and `None` is a 404.
    """

    def __init__(self):
        self.issues, self.milestones, self.comments, self.blockers, self.requests = {}, [], {}, {}, []
        self.remaining, self.reset = 5000, int(time.time()) + 3600
        """The requests that the hourly rate limit has left, and when it is renewed."""
        self.retry_after = None
        """Set this to a number of seconds, and the secondary rate limit refuses every request."""
        base = f"/repos/{REPO}"
        self.routes = {
            ("GET", f"{base}/issues"): self._list_issues,
            ("GET", f"{base}/milestones"): lambda query, body: self.milestones,
            ("GET", rf"{base}/issues/(\d+)/comments"): lambda query, body, n: self.comments[int(n)],
            ("GET", rf"{base}/issues/(\d+)/dependencies/blocked_by"): (
                lambda query, body, n: [self.issues[other] for other in self.blockers[int(n)]]
            ),
        }
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def env(self, home):
        """The variables that point `gh` here and nowhere else, with `home` as its scratch folder."""
        proxy = f"http://127.0.0.1:{self._server.server_port}"
        return {
            "HOME": str(home),
            "GH_CONFIG_DIR": str(home / "gh"),
            "GH_HOST": HOST,
            "GH_REPO": "",
            "GH_NO_UPDATE_NOTIFIER": "1",
            **dict.fromkeys(("GH_TOKEN", "GH_ENTERPRISE_TOKEN"), TOKEN),
            **dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"), proxy),
            **dict.fromkeys(("NO_PROXY", "no_proxy"), ""),
        }

    def add_issue(self, number, body="", labels=(), milestone=None, comments=(), blocked_by=(), **fields):
        """`comments` are pairs of an author's association and a text."""
        self.comments[number] = [{"author_association": who, "body": text} for who, text in comments]
        self.blockers[number] = list(blocked_by)
        self.issues[number] = {
            "number": number,
            "title": f"Issue {number}",
            "body": body,
            "state": "open",
            "html_url": f"http://{HOST}/{REPO}/issues/{number}",
            "labels": [{"name": name} for name in labels],
            "milestone": milestone and {"number": milestone},
            "comments": len(comments),
            "issue_dependencies_summary": {"blocked_by": len(blocked_by)},
            **fields,
        }

    def over_limit(self, path):
        """Count a request. Returns its refusal, where a rate limit is reached."""
        if self.retry_after:
            said = b'{"message": "You have exceeded a secondary rate limit."}'
            return Raw(403, said, {"Retry-After": str(self.retry_after)})
        if time.time() >= self.reset:
            self.remaining, self.reset = 5000, int(time.time()) + 3600
        if self.remaining:
            self.remaining -= 1
            return None
        if path == "/graphql":  # GraphQL refuses with the status 200.
            return Raw(200, b'{"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}')
        return Raw(403, b'{"message": "API rate limit exceeded"}')

    def _list_issues(self, query, body):
        labels = set(filter(None, query.get("labels", "").split(",")))
        return [
            issue
            for _, issue in sorted(self.issues.items(), reverse=True)
            if labels <= {label["name"] for label in issue["labels"]}
            and query.get("state", "open") in ("all", issue["state"])
            and query.get("milestone") in (None, str((issue["milestone"] or {}).get("number")))
        ]


class _Handler(BaseHTTPRequestHandler):
    def _serve(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        github, is_api = self.server.github, url.hostname == f"api.{HOST}"
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))) or None
        if is_api:
            body = json.loads(body or "null")
            github.requests.append((self.command, url.path, query, body))
            if TOKEN not in self.headers.get("Authorization", ""):
                return self._reply(401, {"message": "Bad credentials"})
            if refusal := github.over_limit(url.path):
                return self._send(refusal)
        answer = None
        for (method, pattern), handler in github.routes.items():
            if method == self.command and (match := re.fullmatch(pattern, url.path)):
                answer = handler(query, body, *match.groups())
        if answer is None:
            return self._reply(404, {"message": "Not Found"})
        if isinstance(answer, Raw):
            return self._send(answer)
        if not isinstance(answer, list):
            return self._reply(200, answer)
        page, size = int(query.get("page", 1)), min(100, int(query.get("per_page", 30)))
        following = url._replace(query=urlencode(query | {"page": page + 1})).geturl()
        link = f'<{following}>; rel="next"' if page * size < len(answer) else ""
        return self._reply(200, answer[(page - 1) * size : page * size], link)

    do_GET = do_POST = do_PATCH = _serve

    def _reply(self, status, value, link=""):
        self._send(Raw(status, json.dumps(value).encode(), {"Link": link} if link else {}))

    def _send(self, raw):
        github = self.server.github
        headers = {"Content-Type": "application/json; charset=utf-8", "Content-Length": len(raw.data)}
        headers |= {"X-RateLimit-Limit": 5000, "X-RateLimit-Remaining": github.remaining}
        self.send_response(raw.status)
        for name, value in (headers | {"X-RateLimit-Reset": github.reset} | (raw.headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(raw.data)

    def log_message(self, *args):
        pass
