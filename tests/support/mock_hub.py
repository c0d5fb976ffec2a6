"""As much of the hub's API as its clients need, serving folders on this machine."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

COMMIT = "c" * 40


def _entries(folder):
    return [
        {"type": "file", "path": path.name, "size": path.stat().st_size, "oid": "0" * 40}
        for path in sorted(folder.iterdir())
    ]


@contextmanager
def serving(repositories):
    """Gives the variables that lead to it, and a list of the paths that it is asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def find(self, path):
            match = re.fullmatch(
                r"/(api/)?(?:models/|datasets/)?([^/]+/[^/]+)/?([^/]*)/?[^/]*/?(.*)", path
            )
            is_api, name, action, file = match.groups() if match else [None] * 4
            folder = repositories.get(name)
            if not folder:
                return 404, b"{}", "RepoNotFound"
            if not is_api:
                there = (folder / file).is_file()
                return (
                    (200, (folder / file).read_bytes(), "")
                    if there
                    else (404, b"", "EntryNotFound")
                )
            answer = [] if file else _entries(folder)
            if action == "paths-info":
                wanted = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
                answer = [entry for entry in answer if entry["path"] in wanted["paths"]]
            elif action != "tree":
                files = [{"rfilename": entry["path"]} for entry in answer]
                answer = {"id": name, "sha": COMMIT, "siblings": files}
            return 200, json.dumps(answer).encode(), ""

        def do_GET(self):
            asked.append(unquote(urlsplit(self.path).path))
            status, body, code = self.find(asked[-1])
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("X-Error-Code", code)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_HEAD = do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        variables = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        try:
            yield variables | {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}, asked
        finally:
            server.shutdown()
