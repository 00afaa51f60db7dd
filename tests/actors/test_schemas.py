import json

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from roost.actors.schemas import simple_parameters

KEYWORDS = """
    type properties items prefixItems anyOf oneOf allOf enum const required $ref $defs
    additionalProperties description default pattern a
""".split()  # noqa: SIM905
WORDS = ["object", "array", "string", "null", "INTEGER", "a", "", "#", "#/$defs/a", "#/anyOf/0"]
VALUES = st.recursive(
    st.sampled_from([*WORDS, 1, 1.5, True, None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner),
    max_leaves=30,
)


def of_property(schema, strictly_typed=False, **around):
    whole = {"type": "object", "properties": {"p": schema}, **around}
    return simple_parameters(whole, strictly_typed=strictly_typed)["properties"]["p"]


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from(KEYWORDS), VALUES), st.booleans())
def test_anything_becomes_a_valid_schema_of_an_object(schema, strictly_typed):
    for whole in (schema, {"properties": {"p": schema}}):
        simple = simple_parameters(whole, strictly_typed=strictly_typed)
        jsonschema_rs.meta.validate(simple)
        assert simple.keys() <= {"type", "properties", "required", "additionalProperties"}


@pytest.mark.parametrize(
    ("given", "simple"),
    [
        ({"type": ["string", "null"]}, {"anyOf": [{"type": "string"}, {"type": "null"}]}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"const": "a"}, {"type": "string", "enum": ["a"]}),
        ({"enum": [1, 2]}, {"type": "integer", "description": "(one of: [1, 2])"}),
        ({"type": "integer", "oneOf": [{"not": {}}, {"title": "Other"}]}, {"type": "integer"}),
        (
            {"type": "integer", "description": "Size", "minimum": 0, "default": 3, "title": "T"},
            {"type": "integer", "description": "Size (default: 3; minimum: 0)"},
        ),
        (
            {"type": "object", "additionalProperties": {"type": "string"}},
            {"type": "object", "additionalProperties": {"type": "string"}},
        ),
        (
            {"allOf": [{"properties": {"a": {}}, "required": ["a"]}, {"properties": {"b": {}}}]},
            {"type": "object", "properties": {"a": {}, "b": {}}, "required": ["a"]},
        ),
    ],
)
def test_the_shape_stays_and_the_other_rules_are_told(given, simple):
    assert of_property(given) == simple


def test_strictly_typed_has_one_type_for_everything():
    assert of_property({"type": ["null", "array"]}, True) == {
        "type": "array",
        "items": {"type": "string"},
    }
    assert of_property({"type": "object", "additionalProperties": True}, True) == {"type": "object"}


def test_a_reference_is_written_out_until_it_recurs():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    simple = of_property(
        {"$ref": "#/$defs/Node", "description": "First"}, **{"$defs": {"Node": node}}
    )
    assert (simple["description"], simple["properties"]) == ("First", {"next": {"type": "object"}})


def test_alternatives_at_the_top_become_one_object():
    def action(name, *more):
        properties = {"do": {"const": name}} | {each: {"type": "string"} for each in more}
        return {"type": "object", "properties": properties, "required": [*properties]}

    simple = simple_parameters({"type": "object", "oneOf": [action("get", "id"), action("list")]})
    assert (simple["properties"]["do"]["enum"], simple["required"]) == (["get", "list"], ["do"])
    assert [*simple["properties"]] == ["do", "id"]
    nested = {"properties": {"kind": {}}, "oneOf": [action("get", "id"), action("list")]}
    assert [*of_property(nested)["properties"]] == ["kind", "do", "id"]


@pytest.mark.parametrize("keyword", ["properties", "allOf", "anyOf"])
def test_references_that_multiply_do_not_blow_up(keyword):
    def level(number):
        twice = [{"$ref": f"#/$defs/{number + 1}"}] * 10
        return {
            keyword: dict(zip("abcdefghij", twice, strict=True))
            if keyword == "properties"
            else twice
        }

    schema = {"$ref": "#/$defs/0", "$defs": {str(number): level(number) for number in range(50)}}
    assert len(json.dumps(simple_parameters(schema))) < 200_000
