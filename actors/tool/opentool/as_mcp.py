"""An OpenTool server's spec and results, in MCP's form."""

import json
from typing import Any

from ....state.json_object import Json
from ...schemas import simple_parameters
from ..offer import Offer, as_text, text_result


def offer_of(spec: Json) -> Offer:
    """Nothing checks a spec before this, so what makes no sense in it is left out."""
    spec = json.loads(as_text(spec))
    return Offer([_tool(each, spec.get("schemas")) for each in _named(spec["functions"])])


def result_of(result: Json) -> Json:
    from pydantic_core import from_json  # Here, to spare every daemon's start its 3 MiB.

    text = as_text(result)
    try:
        return text_result(text) | {"structuredContent": from_json(text)}
    except ValueError:  # Nested more deeply than MCP's SDK can send.
        return text_result(text)


def _tool(function: Json, schemas: object) -> Json:
    parameters = _named(function.get("parameters"))
    schema = {
        "type": "object",
        "properties": {each["name"]: _property(each) for each in parameters},
        "required": [each["name"] for each in parameters if each.get("required") is True],
        "schemas": schemas,  # Where its references lead.
    }
    about = {"name": function["name"], **_description(function)}
    return about | {"inputSchema": simple_parameters(schema)}


def _property(parameter: Json) -> Json:
    schema = parameter.get("schema")
    return (schema if isinstance(schema, dict) else {}) | _description(parameter)


def _description(thing: Json) -> Json:
    text = thing.get("description")
    return {"description": text} if text and isinstance(text, str) else {}


def _named(things: Any) -> list[Json]:
    objects = [each for each in things if isinstance(each, dict)] if type(things) is list else []
    return [each for each in objects if isinstance(each.get("name"), str)]
