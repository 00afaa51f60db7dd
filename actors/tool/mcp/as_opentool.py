"""An MCP server's offer and results, in OpenTool's form."""

from ....state.json_object import Json
from ...errors import CallFailed
from ...schemas import simple_parameters
from ..offer import Offer, as_text

_QUOTED = 2000


def spec_of(title: str, offer: Offer) -> Json:
    about = {"description": offer.instructions} if offer.instructions else {}
    return {
        "opentool": "1.1.0",
        "info": {"title": title, "version": offer.version or "", **about},
        "functions": [*map(_function, offer.tools)],
    }


def result_of(result: Json) -> Json:
    """It keeps MCP's members, since an image or a link has no other form."""
    if result.get("isError"):
        texts = [block["text"] for block in result["content"] if block["type"] == "text"]
        raise CallFailed(("\n".join(texts) or as_text(result))[:_QUOTED])
    return {key: result[key] for key in ("content", "structuredContent") if key in result}


def _function(tool: Json) -> Json:
    schema = simple_parameters(tool["inputSchema"], strictly_typed=True)
    parameters = [
        {"name": name, "schema": _one_type(each), "required": name in schema["required"]}
        for name, each in schema["properties"].items()
    ]
    description = tool.get("description") or tool.get("title") or ""
    return {"name": tool["name"], "description": description, "parameters": parameters}


def _one_type(schema: Json) -> Json:
    """OpenTool has no alternatives, so the first stands for them all."""
    first = schema.get("anyOf", [{}])[0] if "type" not in schema else {}
    single: Json = first | {key: each for key, each in schema.items() if key != "anyOf"}
    if "items" in single:
        single["items"] = _one_type(single["items"])
    if "properties" in single:
        single["properties"] = {n: _one_type(each) for n, each in single["properties"].items()}
    return single
