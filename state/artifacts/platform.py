"""This machine, in OpenTool's words."""

import platform
from collections.abc import Mapping

from attrs import frozen

from ..errors import PlatformMismatch
from .manifest import Manifest

_SYSTEMS = {"linux": "linux", "darwin": "macos"}
_ARCHITECTURES = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}


@frozen
class Platform:
    os: str
    arch: str
    abi: str

    @classmethod
    def detect(cls, environ: Mapping[str, str]) -> "Platform":
        system, machine = platform.system().lower(), platform.machine().lower()
        abi = "native"
        if system == "linux":
            abi = environ.get("OPENTOOL_LINUX_ABI", "").strip().lower()
            if abi not in ("glibc", "musl"):
                abi = "glibc" if platform.libc_ver()[0] == "glibc" else "musl"
        return cls(_SYSTEMS.get(system, system), _ARCHITECTURES.get(machine, machine), abi)

    @property
    def on_hubs(self) -> bool:
        return self.os in _SYSTEMS.values() and self.arch in _ARCHITECTURES.values()

    def check(self, manifest: Manifest) -> None:
        """A manifest from before `abi` existed passes for any."""
        wanted = "/".join(filter(None, (manifest.os, manifest.cpu_arch, manifest.abi)))
        if wanted.lower() not in (str(self), f"{self.os}/{self.arch}"):
            raise PlatformMismatch(f"the artifact is for {wanted}, and this machine is {self}")

    def __str__(self) -> str:
        return f"{self.os}/{self.arch}/{self.abi}"
