"""A stand-in for GitHub's API on loopback, for the real `gh` program to talk to.

`gh` speaks plain HTTP to the host `github.localhost`, and reaches this server as its proxy.
"""

import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

HOST = "github.localhost"
REPO = "acme/shop"
REMOTE = f"http://{HOST}/{REPO}.git"
TOKEN = "dummy-token"

needs_gh = pytest.mark.skipif(not shutil.which("gh"), reason="the gh program is not installed")


class GitHub:
    """One repository. To serve more, add to `routes`: `(method, path pattern) -> handler`.

    A handler takes the query, the JSON body and the pattern's groups. A list that it returns is served in
    pages, and `None` is a 404.
    """

    def __init__(self):
        self.issues, self.milestones, self.comments, self.blockers, self.requests = {}, [], {}, {}, []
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
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        self.server.github.requests.append((self.command, url.path, query, body))
        if TOKEN not in self.headers.get("Authorization", ""):
            return self._reply(401, {"message": "Bad credentials"})
        answer = None
        for (method, pattern), handler in self.server.github.routes.items():
            if method == self.command and (match := re.fullmatch(pattern, url.path)):
                answer = handler(query, body, *match.groups())
        if answer is None:
            return self._reply(404, {"message": "Not Found"})
        if not isinstance(answer, list):
            return self._reply(200, answer)
        page, size = int(query.get("page", 1)), min(100, int(query.get("per_page", 30)))
        following = url._replace(query=urlencode(query | {"page": page + 1})).geturl()
        link = f'<{following}>; rel="next"' if page * size < len(answer) else ""
        return self._reply(200, answer[(page - 1) * size : page * size], link)

    do_GET = do_POST = do_PATCH = _serve

    def _reply(self, status, value, link=""):
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json; charset=utf-8")
        self.send_header("Content-Length", str(len(data)))
        if link:
            self.send_header("Link", link)
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
