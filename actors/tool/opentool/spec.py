"""Write a spec's shared schemas in place, since OpenTool's Dart client fails on a reference."""

from typing import Any

from ....state.json_object import Json

_PREFIX = "#/schemas/"
_MAX_VALUES = 200_000


class _TooLarge(Exception):
    pass


def inline_references(spec: Json) -> Json:
    """A recursive reference stays. So do all, where schemas multiply past any real spec's size."""
    schemas = spec.get("schemas")
    if not isinstance(schemas, dict):
        return spec
    targets = {_PREFIX + name: each for name, each in schemas.items() if isinstance(each, dict)}
    values = 0

    def inline(value: Any, within: frozenset[str]) -> Any:
        nonlocal values
        values += 1 + (len(value) // 100 if isinstance(value, str) else 0)
        if values > _MAX_VALUES:
            raise _TooLarge
        if isinstance(value, list):
            return [inline(item, within) for item in value]
        if not isinstance(value, dict):
            return value
        reference = value.get("$ref")
        if isinstance(reference, str) and reference in targets and reference not in within:
            beside = {key: each for key, each in value.items() if key != "$ref"}
            return inline(targets[reference] | beside, within | {reference})
        return {key: inline(each, within) for key, each in value.items()}

    try:
        shared = {name: inline(each, frozenset([_PREFIX + name])) for name, each in schemas.items()}
        return spec | {"functions": inline(spec["functions"], frozenset()), "schemas": shared}
    except (_TooLarge, RecursionError):
        return spec
