"""A graph's digest: SHA-256 of the JSON that Go would write after reading it."""

import hashlib
import json
from typing import Any

import attrs

from ..strict import keyed_fields
from ..times import UNSET, normalised
from .records import KINDS, Graph

_GO_ESCAPES = {ord(each): f"\\u{ord(each):04x}" for each in "<>&\u2028\u2029"}


def digest(graph: Graph) -> str:
    text = json.dumps(_canonical(graph), ensure_ascii=False, separators=(",", ":"))
    return hashlib.sha256(text.translate(_GO_ESCAPES).encode()).hexdigest()


def _canonical(value: Any) -> Any:
    if isinstance(value, list):
        return [_canonical(item) for item in value]
    if isinstance(value, dict):
        return dict(sorted(value.items()))
    if not attrs.has(type(value)):
        return value
    members = {}
    for key, field in keyed_fields(type(value)).items():
        member = getattr(value, field.name)
        if key.endswith("_at"):
            members[key] = normalised(member or UNSET)
        elif member or key in KINDS:
            members[key] = _canonical(member)
    return members
