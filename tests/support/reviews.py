"""Real git repositories, and answers that a reviewing model might give."""

import json
import os
import shutil
import subprocess

from .model import say
from .opentool import succeeded
from .programs import require
from .waiting import until

BUG = {"severity": "high", "file": "a.py", "line": 2, "message": "Divides by 0", "fix": "Check b"}
_GIT_ENVIRONMENT = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "Test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.test" for role in ("AUTHOR", "COMMITTER")},
}


def answer(*findings):
    return say(json.dumps({"summary": "Looked at it.", "findings": findings}))


class Repository:
    def __init__(self, path, *options):
        require(shutil.which("git"), "git")
        path.mkdir(exist_ok=True)
        self.path = path
        self.git("init", "--initial-branch=main", *options)

    def git(self, *arguments, input=None):
        command = ["git", "-C", self.path, *arguments]
        done = subprocess.run(command, env=_GIT_ENVIRONMENT, input=input, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode(errors="replace").strip()

    def commit(self, files, message="Change things"):
        for name, content in files.items():
            (path := self.path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "--all", "--force")
        self.git("commit", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")


def submit(daemon, sha, **fields):
    return succeeded(daemon.post("/v1/review", sha=sha, **fields))["id"]


def wait_review(daemon, id, status=None):
    """Until it has that status, or else until it has finished."""

    def reached():
        review = daemon.get(f"/v1/review/{id}")
        return (review["status"] == status if status else review["finished_at"]) and review

    return until(reached)
