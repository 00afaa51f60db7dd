"""Every reply that any test gets from the Rho port is checked against the OpenAPI document."""

import json
import re
from functools import cache

import jsonschema_rs

from roost.web.rho.openapi import document

from .routes import rho_app_with


@cache
def own_document():
    return document(rho_app_with())


def check_against_document(response):
    request = response.request
    sent_path = request.url.raw_path.decode().partition("?")[0]
    operations = _operations(sent_path)
    if (operation := operations.get(request.method.lower())) is None:
        is_a_file = sent_path.startswith("/static/")
        assert request.method in ("HEAD", "OPTIONS") or response.is_client_error or is_a_file
        return
    described = operation["responses"].get(str(response.status_code))
    assert described, f"{request} answered {response.status_code}, which is not in the document"
    assert all(name in response.headers for name in described.get("headers", ()))
    media_type = response.headers["Content-Type"].partition(";")[0]
    schema = described["content"][media_type]["schema"]
    if media_type == "application/json":
        _validator(json.dumps(schema)).validate(json.loads(response.read()))


def _operations(sent_path):
    paths = own_document()["paths"]
    matching = (p for p in paths if re.fullmatch(re.sub("{.*?}", "[^/]+", p), sent_path))
    return paths.get(sent_path) or paths.get(next(matching, None), {})


@cache
def _validator(schema):
    whole = json.loads(schema) | {"components": own_document()["components"]}
    return jsonschema_rs.Draft202012Validator(whole, validate_formats=True)
