"""Rewrite any JSON Schema in the small part of the language that every reader takes.

One schema that a provider dislikes fails the whole request, and each dislikes different things. So
this keeps the shape, and moves every other rule into the description. The tool still enforces them.
"""

import json
from typing import Any
from urllib.parse import unquote

from ..state.json_object import Json

MAX_DEPTH = 12
MAX_PARTS = 2000
"""References can multiply a small schema past any size."""

_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
_TOLD = """
    default format pattern minimum maximum exclusiveMinimum exclusiveMaximum multipleOf
    minLength maxLength minItems maxItems uniqueItems
""".split()  # noqa: SIM905
_TYPE_OF = {str: "string", int: "integer", float: "number", bool: "boolean"}


def simple_parameters(
    schema: Json, *, strictly_typed: bool = False, depth: int = MAX_DEPTH
) -> Json:
    """Always an object with `properties`. `strictly_typed` also rules out maps and untyped values.

    Alternatives at the top become one object that has the properties of them all.
    """
    simple = _Rewriter(schema, strictly_typed, depth).rewrite(schema, ())
    more = {key: simple[key] for key in simple.keys() & {"additionalProperties"}}
    return {"type": "object", **_united(simple, simple.get("anyOf", [])), **more}


class _Rewriter:
    def __init__(self, root: Json, strictly_typed: bool, depth: int) -> None:
        self._root = root
        self._strictly_typed = strictly_typed
        self._depth = depth
        self._parts = 0

    def rewrite(self, given: object, within: tuple[str, ...]) -> Json:
        """`within` has an entry for each level above: the reference that it followed, if any."""
        self._parts += 1
        schema, within = self._flattened(given, (*within, ""))
        if within.count("") > self._depth or self._parts > MAX_PARTS:
            schema = {key: schema[key] for key in schema.keys() & {"type", "description"}}
        choices = [schema["const"]] if "const" in schema else _list(schema.get("enum"))
        self._parts += len(choices) // 10
        told = {key: schema[key] for key in _TOLD if schema.get(key) is not None}
        shapes = [self._shape(kind, schema, within) for kind in _types_of(schema, choices)]
        branches = [*_list(schema.get("anyOf")), *_list(schema.get("oneOf"))]
        alternatives = [self.rewrite(_narrowing(schema, each), within) for each in branches]
        if len(shapes) == 1 and shapes[0].get("properties"):
            simple = shapes[0] | _united(shapes[0], alternatives)
        else:
            simple = self._one_of([each for each in alternatives if each] or shapes)
        if choices and simple.get("type") == "string":
            simple["enum"] = [each for each in choices if isinstance(each, str) and each] or None
        if choices and simple.get("enum") != choices:
            told["one of"] = choices
            simple.pop("enum", None)
        return simple | _description(schema.get("description") or simple.get("description"), told)

    def _flattened(self, given: object, within: tuple[str, ...]) -> tuple[Json, tuple[str, ...]]:
        """With its reference and its `allOf` merged into it. A recursive one is a bare type."""
        schema = dict(given) if isinstance(given, dict) else {}
        parts = _list(schema.pop("allOf", None))
        if isinstance(reference := schema.pop("$ref", None), str):
            target = self._resolve(reference)
            if reference in within or reference == "#":
                target = {"type": target.get("type", "object")}
            parts, within = [target, *parts], (*within, reference)
        for part in parts:
            self._parts += 1
            if self._parts <= MAX_PARTS and len(within) < 4 * MAX_DEPTH:
                flat, followed = self._flattened(part, (*within, "allOf"))
                within += tuple(each for each in followed[len(within) :] if each != "allOf")
                schema = _merged(flat, schema)
        return schema, within

    def _resolve(self, reference: str) -> Json:
        target: Any = self._root if reference.startswith("#") else None
        for step in unquote(reference).split("/")[1:]:
            members = {str(n): v for n, v in enumerate(target)} if type(target) is list else target
            target = _dict(members).get(step.replace("~1", "/").replace("~0", "~"))
        return _dict(target)

    def _shape(self, kind: str, schema: Json, within: tuple[str, ...]) -> Json:
        if kind == "array":
            items = schema.get("prefixItems") or schema.get("items")
            items = {"anyOf": items} if isinstance(items, list) else items
            return {"type": kind, "items": self.rewrite(items, within)}
        shape: Json = {"type": kind}
        if kind == "object" and (properties := _dict(schema.get("properties"))):
            shape["properties"] = {n: self.rewrite(each, within) for n, each in properties.items()}
            required = {each for each in _list(schema.get("required")) if isinstance(each, str)}
            shape["required"] = [name for name in properties if name in required]
        others = schema.get("additionalProperties")
        if kind == "object" and others and not self._strictly_typed:
            shape["additionalProperties"] = self.rewrite(others, within) or True
        return shape

    def _one_of(self, shapes: list[Json]) -> Json:
        flat = [each for shape in shapes for each in shape.get("anyOf", [shape])]
        distinct = list({json.dumps(each): each for each in flat}.values())
        if self._strictly_typed:
            typed = [each for each in distinct if each["type"] != "null"]
            distinct = typed or [{"type": "string"}]
        return {"anyOf": distinct} if len(distinct) > 1 else dict(*distinct)


def _types_of(schema: Json, choices: list[Any]) -> list[str]:
    stated = _list(schema.get("type")) or [schema.get("type")]
    implied = [
        *(["object"] if "properties" in schema else []),
        *(["array"] if "items" in schema else []),
        *(_TYPE_OF.get(type(each)) for each in choices),
    ]
    named = [each.lower() for each in stated if isinstance(each, str)]
    return [kind for kind in _TYPES if kind in named] or [k for k in _TYPES if k in implied]


def _united(shape: Json, branches: list[Json]) -> Json:
    """The properties of an object and of its alternatives, and those that all of them require."""
    properties: Json = {}
    for branch in (shape, *branches):
        for name, each in branch.get("properties", {}).items():
            properties[name] = _either(properties[name], each) if name in properties else each
    required = [
        name
        for name in properties
        if name in shape.get("required", ())
        or (branches and all(name in branch.get("required", ()) for branch in branches))
    ]
    return {"properties": properties, "required": required}


def _narrowing(schema: Json, branch: object) -> Json:
    """An alternative that names no type has that of the schema around it."""
    has_own = _dict(branch).keys() & {"type", "$ref"}
    around = {} if has_own else {key: schema[key] for key in schema.keys() & {"type", "items"}}
    return around | _dict(branch)


def _merged(base: Json, over: Json) -> Json:
    properties = _dict(base.get("properties")) | _dict(over.get("properties"))
    required = [*_list(base.get("required")), *_list(over.get("required"))]
    return base | over | ({"properties": properties} if properties else {}) | {"required": required}


def _either(first: Json, second: Json) -> Json:
    """A property that two alternatives share, such as the one that tells them apart."""
    if "enum" in first and "enum" in second:
        return first | {"enum": list(dict.fromkeys([*first["enum"], *second["enum"]]))}
    shapes = first.get("anyOf", [first])
    new = [each for each in second.get("anyOf", [second]) if each not in shapes]
    return {"anyOf": [*shapes, *new]} if new else first


def _description(text: object, told: Json) -> Json:
    rules = "; ".join(
        f"{key}: {json.dumps(each, ensure_ascii=False)}" for key, each in told.items()
    )
    parts = [text if isinstance(text, str) else "", rules and f"({rules})"]
    return {"description": whole} if (whole := " ".join(filter(None, parts))) else {}


def _list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def _dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}
