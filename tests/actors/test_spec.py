from roost.actors.tool.opentool.spec import inline_references


def ref(name):
    return {"$ref": f"#/schemas/{name}"}


def spec(schema, **schemas):
    return {"functions": [{"parameters": [{"schema": schema}]}], "schemas": schemas}


def test_references_are_written_out_but_for_recursive_and_unknown_ones():
    text = {"type": "string"}
    node = {"properties": {"name": ref("Text"), "next": ref("Node"), "other": ref("Unknown")}}
    flat = {"properties": {"name": text, "next": ref("Node"), "other": ref("Unknown")}}
    given = spec(ref("Node") | {"description": "Kept"}, Text=text, Node=node)
    assert inline_references(given) == spec(flat | {"description": "Kept"}, Text=text, Node=flat)


def test_schemas_that_multiply_without_end_stay_as_they_are():
    given = spec(ref("0"), **{str(n): {"anyOf": [ref(n + 1)] * 2} for n in range(60)})
    assert inline_references(given) == given
