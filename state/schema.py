"""A record as JSON, and the JSON Schema that says what that is.

A field with no default is always there. One with a default is left out when it has that value.
"""

import ast
import inspect
import sys
from collections.abc import Callable
from enum import StrEnum
from functools import cache
from itertools import pairwise
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import attrs
import cattrs
from cattrs.gen import make_dict_unstructure_fn, override

from .json_object import Json
from .strict import Tolerant, keyed_fields

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


def as_json(value: object) -> Any:
    return _converter.unstructure(value)


def alternatives(kind: Any) -> tuple[Any, ...]:
    return get_args(kind) if get_origin(kind) in (Union, UnionType) else (kind,)


class Schemas:
    """Records are referred to by name, and collected in `named`."""

    def __init__(self, prefix: str) -> None:
        self.named: dict[str, Json] = {}
        self._prefix = prefix
        self._records: dict[str, type] = {}

    def of(self, kind: Any, *, is_input: bool = False) -> Json:
        """Input may have no unknown keys. Output may gain some in a later release."""
        origin, arguments = get_origin(kind), get_args(kind)
        if len(choices := alternatives(kind)) > 1:
            return {"anyOf": [self.of(each, is_input=is_input) for each in choices]}
        if origin is Annotated:
            rules = {key: value for rule in arguments[1:] for key, value in rule.schema.items()}
            return self.of(arguments[0], is_input=is_input) | rules
        if origin is Literal or (inspect.isclass(kind) and issubclass(kind, StrEnum)):
            return {"type": "string", "enum": [str(each) for each in arguments or kind]}
        if origin is list:
            return {"type": "array", "items": self.of(arguments[0], is_input=is_input)}
        if origin is dict:
            values = self.of(arguments[1], is_input=is_input)
            return {"type": "object", "additionalProperties": values or True}
        if attrs.has(kind):
            return self._refer_to(kind, is_input=is_input)
        return {} if kind is Any else {"type": SCALARS[kind]}

    def _refer_to(self, record: type, *, is_input: bool) -> Json:
        name = record.__name__
        if self._records.setdefault(name, record) is not record:
            raise TypeError(f"two records are called {name}")
        if name not in self.named:
            self.named[name] = {}  # It may refer to itself.
            self.named[name] = self._describe(record, is_input=is_input)
        return {"$ref": self._prefix + name}

    def _describe(self, record: type, *, is_input: bool) -> Json:
        fields = keyed_fields(record)
        schema: Json = {
            "type": "object",
            "properties": {
                key: self.of(field.type, is_input=is_input)
                | default_of(field)
                | description_of(record, field.name)
                for key, field in fields.items()
            },
            "required": [key for key, field in fields.items() if field.default is attrs.NOTHING],
        }
        if record.__doc__:
            schema["description"] = inspect.cleandoc(record.__doc__)
        if is_input and not issubclass(record, Tolerant):
            schema["additionalProperties"] = False
        return schema


def default_of(field: "attrs.Attribute[Any]") -> Json:
    return {"default": field.default} if field.default and type(field.default) in SCALARS else {}


def description_of(record: type, field: str) -> Json:
    """The string that follows the field in the source, if there is one."""
    texts = (_field_docs(each).get(field) for each in record.__mro__ if attrs.has(each))
    return {"description": text} if (text := next(filter(None, texts), None)) else {}


@cache
def _field_docs(record: type) -> dict[str, str]:
    docs = {}
    for pair in pairwise(_class_bodies(record.__module__).get(record.__name__, [])):
        match pair:
            case ast.AnnAssign(ast.Name(field)), ast.Expr(ast.Constant(str(text))):
                docs[field] = inspect.cleandoc(text)
    return docs


@cache
def _class_bodies(module: str) -> dict[str, list[ast.stmt]]:
    try:
        statements = ast.parse(inspect.getsource(sys.modules[module])).body
    except (OSError, SyntaxError):  # An upgrade has replaced the source.
        return {}
    return {each.name: each.body for each in statements if isinstance(each, ast.ClassDef)}


def _writer(record: type) -> Callable[[Any], Json]:
    keys: dict[str, Any] = {
        field.name: override(rename=key, omit_if_default=True)
        for key, field in keyed_fields(record).items()
    }
    return make_dict_unstructure_fn(record, _converter, **keys)


_converter = cattrs.Converter()
_converter.register_unstructure_hook_factory(attrs.has, _writer)
# Data from outside may be nested deeper than a walk in Python could go.
_converter.register_unstructure_hook_func(lambda kind: kind == Json, lambda data: data)
