"""What the providers are reported to refuse in the functions of a request."""

import re

from script import Json, require

_GEMINI_KEYWORDS = {"type", "description", "enum", "properties", "required", "items", "anyOf"}


def check_tools(tools: list[Json], model: str) -> None:
    """A model with `gemini` in its name is as strict as Gemini.

    A description that begins with `refuse: ` is refused with the rest, and its index for PLACE.
    """
    require(len(tools) <= 128, "tools: the array is longer than 128")
    names: set[str] = set()
    for place, tool in enumerate(tools):
        declared, it = tool.get("function", tool), f"tools.{place}"
        name, schema = declared["name"], declared.get("parameters", declared.get("input_schema"))
        require(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name, re.A), f"{it} has a bad name")
        require(name not in names, f"{it}: names must be unique")
        names.add(name)
        require(schema.get("type") == "object", f"{it}: the schema must be of an object")
        require(not schema.keys() & {"anyOf", "oneOf", "allOf"}, f"{it}: alternatives at the top")
        keys = schema.get("properties", ())
        require(all(re.fullmatch(r"[\w.-]{1,64}", k, re.A) for k in keys), f"{it} has a bad key")
        before, is_refused, refusal = declared.get("description", "").partition("refuse: ")
        require(before or not is_refused, refusal.replace("PLACE", str(place)))
        _check_schema(schema, it, is_strict="gemini" in model)


def _check_schema(schema: Json, it: str, *, is_strict: bool) -> None:
    require("$ref" not in schema, f"{it} has a reference")
    require(schema.get("type") != "array" or "items" in schema, f"{it}: an array has no items")
    if is_strict:
        require(schema.keys() <= _GEMINI_KEYWORDS, f"{it} has an unknown keyword")
        require(isinstance(schema.get("type"), str) or "anyOf" in schema, f"{it} has no one type")
        require(all(type(each) is str for each in schema.get("enum", ())), f"{it} has a bad enum")
    items = [schema["items"]] if "items" in schema else []
    for part in (*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *items):
        _check_schema(part, it, is_strict=is_strict)
