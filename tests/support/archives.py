"""`.ots` files as OpenTool's own daemon writes them: plain ZIPs with no modes."""

import hashlib
import json
import shlex
import stat
import sys
import warnings
import zipfile

from roost.state.artifacts.platform import Platform

from .programs import FIXTURES

HOST = Platform.detect({})
UNRULY = [sys.executable, str(FIXTURES / "unruly_tool.py")]
LAUNCHER = f'#!/bin/sh\nexec {shlex.join(UNRULY)} "$@"\n'


def manifest(run=None, **fields):
    """By default, it runs the unruly tool."""
    return {
        "name": "unruly",
        "tag": "1.0.0",
        "os": HOST.os,
        "cpuArch": HOST.arch,
        "build": {},
        "run": {"workdir": "./build", "entrypoint": "launch", **(run or {})},
        **fields,
    }


def entry(name, mode=0):
    info = zipfile.ZipInfo(name)
    info.filename = name  # The constructor cuts a name at a NUL.
    info.external_attr = mode << 16
    return info


def link(name):
    return entry(name, stat.S_IFLNK | 0o777)


def write_zip(path, entries):
    with zipfile.ZipFile(path, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, content in entries:
            archive.writestr(entry(name) if isinstance(name, str) else name, content)
    return path


def write_archive(path, files=None, **fields):
    entries = {"Opentoolfile.json": json.dumps(manifest(**fields)), "build/launch": LAUNCHER}
    return write_zip(path, (entries | (files or {})).items())


def digest_of(path):
    return "sha256:" + hashlib.sha256(path.read_bytes()).hexdigest()
