"""Which version of which tool, on which hub."""

import re
from contextlib import suppress

import httpx2
from attrs import frozen

from ...state.addresses import is_plain_url
from ..errors import InvalidReference

DEFAULT_REGISTRY = "https://www.opentool-hub.com"

_LONGEST = 200
_NAME = re.compile(r"[a-z0-9]+(?:[._-][a-z0-9]+)*")
_NUMBER = r"(?:0|[1-9][0-9]*)"
_PRE_RELEASE = rf"(?:{_NUMBER}|[0-9]*[A-Za-z-][0-9A-Za-z-]*)"
_VERSION = re.compile(
    rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(?:-{_PRE_RELEASE}(?:\.{_PRE_RELEASE})*)?"
    r"(?:\+[0-9A-Za-z-]+(?:\.[0-9A-Za-z-]+)*)?"
)


@frozen
class Reference:
    registry: str
    namespace: str
    name: str
    version: str

    @classmethod
    def parse(cls, registry: str, namespace: str, name: str, version: str) -> "Reference":
        """Every spelling of one version gives an equal reference."""
        version = version.strip()
        if len(version) > _LONGEST or not _VERSION.fullmatch(version):
            raise InvalidReference("the version must be an exact one, such as 1.2.3")
        return cls(_registry(registry), _name("namespace", namespace), _name("name", name), version)

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}:{self.version}"


def _name(what: str, text: str) -> str:
    name = text.strip().lower()
    if len(name) > _LONGEST or not _NAME.fullmatch(name):
        raise InvalidReference(
            f"the {what} must be up to {_LONGEST} letters and digits, "
            "with single dots, dashes or underscores between them"
        )
    return name


def _registry(text: str) -> str:
    text = text.strip() or DEFAULT_REGISTRY
    with suppress(httpx2.InvalidURL, UnicodeError):
        if is_plain_url(text) and len(text) <= 2000:
            # Parsed twice, because a default port is only dropped after a lower-case scheme.
            return str(httpx2.URL(str(httpx2.URL(text)))).rstrip("/")
    raise InvalidReference("the registry must be an http or https URL with no user, query or #")
