"""The local hub."""

import uuid
from contextlib import contextmanager

import httpx2

from .archives import write_archive
from .programs import run_server


class Hub:
    def __init__(self, url, folder, http):
        self.url = url
        self.folder = folder
        self._http = http

    def publish(self, files=None, **manifest):
        """Version 1.0.0 of a tool like no other. Returns its name."""
        name = f"t{uuid.uuid4().hex[:8]}"
        write_archive(self.file(name), files, **{"name": name, "tag": "1.0.0"} | manifest)
        return name

    def file(self, name):
        return self.folder / f"{name}-1.0.0.ots"

    def release(self, name):
        self.file(name).with_suffix(".release").touch()

    def requests(self, name):
        return [each for each in self._http.get("/requests").json() if name in each["path"]]

    def downloads(self, name):
        return [each for each in self.requests(name) if each["path"].startswith("/files/")]

    def reference(self, name, namespace="acme"):
        return {"registry": self.url, "namespace": namespace, "name": name, "version": "1.0.0"}


@contextmanager
def run_hub(folder):
    with run_server("hub.py", folder) as url, httpx2.Client(base_url=url, trust_env=False) as http:
        yield Hub(url, folder, http)
