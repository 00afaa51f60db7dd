#!/usr/bin/env python3
"""A local OpenTool hub that can serve every failure. Usage: hub.py FOLDER

It prints its address, and serves FOLDER/NAME-VERSION.ots as NAMESPACE/NAME:VERSION for whichever
platform asks. Any namespace works, and those in the tables below go wrong in one way each.

GET /requests lists what it has been asked. A download from `held` stops halfway until
FOLDER/NAME-VERSION.release exists.
"""

import hashlib
import json
import re
import select
import sys
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

Json = dict[str, Any]

OTHER_DIGEST = "sha256:" + "0" * 64
REFUSALS = {
    "no-tool": (404, "TOOL_NOT_FOUND"),
    "unpublished": (404, "VERSION_NOT_PUBLISHED"),
    "yanked": (410, "VERSION_YANKED"),
    "deprecated": (410, "VERSION_DEPRECATED"),
    "no-platform": (404, "ARTIFACT_PLATFORM_UNSUPPORTED"),
    "private": (403, "TOOL_PRIVATE"),
    "throttled": (429, "RATE_LIMITED"),
    "down": (503, "MAINTENANCE"),
}
RAW_REPLIES = {"gateway": (502, b"Bad Gateway"), "no-hub": (404, b"<html>"), "garbled": (200, b"{")}
WRONG_REPLIES: dict[str, Json] = {
    "other-tool": {"tool": {"namespace": "other", "name": "other"}},
    "other-version": {"version": "9.9.9"},
    "incomplete": {"artifact": None},
}
WRONG_ARTIFACTS: dict[str, Json] = {
    "other-platform": {"os": "windows"},
    "bad-digest": {"digest": "md5:0"},
    "bad-id": {"id": ""},
    "bad-size": {"size": -1},
    "bad-media-type": {"mediaType": "text/html"},
    "expired": {"downloadUrlExpiresAt": "2001-01-01T00:00:00Z"},
    "bad-url": {"downloadUrl": "file:///artifact.ots"},
    "wrong-digest": {"digest": OTHER_DIGEST},
    "too-short": {"size": 2**30},
    "too-long": {"size": 10},
    "too-large": {"size": 2**40},
}
# And for downloads: gone, redirected, redirect-loop, bad-redirect, cut and held.

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
RESOLVE = re.compile(r"/v1/tools/([\w.-]+)/([\w.-]+)/versions/([\w.+-]+)/resolve")
DOWNLOAD = re.compile(r"/files/([\w.-]+)/([\w.+-]+)")
requests: list[Json] = []


@cache
def digest_of(file: Path, modified: int) -> str:
    with file.open("rb") as opened:
        return "sha256:" + hashlib.file_digest(opened, "sha256").hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        url = urlsplit(self.path)
        if url.path == "/requests":
            self.reply(200, json.dumps(requests).encode())
            return
        requests.append(seen := {"path": self.path, "headers": dict(self.headers), "open": True})
        try:
            if found := RESOLVE.fullmatch(unquote(url.path)):
                self.resolve(*found.groups(), dict(parse_qsl(url.query)))
            elif found := DOWNLOAD.fullmatch(url.path):
                self.download(*found.groups())
            else:
                self.reply(404, b"")
        except ConnectionError:
            pass
        finally:
            seen["open"] = False

    def resolve(self, namespace: str, name: str, version: str, platform: Json) -> None:
        file = FOLDER / f"{name}-{version}.ots"
        if namespace in RAW_REPLIES:
            return self.reply(*RAW_REPLIES[namespace])
        if namespace in REFUSALS or not file.exists():
            status, code = REFUSALS.get(namespace, (404, "VERSION_NOT_FOUND"))
            error = {"code": code, "message": code.replace("_", " ").lower(), "requestId": "req-1"}
            return self.reply(status, json.dumps({"error": error}).encode())
        digest = digest_of(file, file.stat().st_mtime_ns)
        artifact = {
            "id": f"artifact-{digest[-8:]}",
            **platform,
            "fileName": file.name,
            "mediaType": "application/vnd.opentool.ots",
            "size": file.stat().st_size,
            "digest": digest,
            "downloadUrl": f"{address}/files/{namespace}/{file.name}",
            "downloadUrlExpiresAt": "2999-01-01T00:00:00.123456789Z",
        }
        resolved = {
            "tool": {"namespace": namespace, "name": name},
            "version": version,
            "versionDigest": digest,
            "versionRevision": 1,
            "artifact": artifact | WRONG_ARTIFACTS.get(namespace, {}),
        }
        return self.reply(200, json.dumps(resolved | WRONG_REPLIES.get(namespace, {})).encode())

    def download(self, namespace: str, name: str) -> None:
        redirects = {
            "redirected": f"/files/elsewhere/{name}",
            "redirect-loop": self.path,
            "bad-redirect": address.replace("//", "//user:password@"),
        }
        if namespace in redirects:
            return self.reply(302, b"", Location=redirects[namespace])
        if namespace == "gone":
            return self.reply(403, b"")
        file = FOLDER / name
        size = file.stat().st_size
        self.send_response(200)
        self.send_header("Content-Length", str(size))
        self.end_headers()
        with file.open("rb") as opened:
            self.connection.sendfile(opened, 0, size // 2)
            while namespace == "held" and not file.with_suffix(".release").exists():
                if select.select([self.connection], [], [], 0.01)[0]:
                    return None  # The client has hung up.
            if namespace != "cut":
                self.connection.sendfile(opened, size // 2)
        return None

    def reply(self, status: int, body: bytes, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Length": str(len(body)), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        pass


if __name__ == "__main__":
    if len(sys.argv) != 2 or not FOLDER.is_dir():
        sys.exit(__doc__)
    ThreadingHTTPServer.request_queue_size = 128
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        print(address, flush=True)
        server.serve_forever()
