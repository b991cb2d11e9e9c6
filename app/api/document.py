"""Completes the OpenAPI document that FastAPI generates."""

from typing import Any

from pydantic.json_schema import models_json_schema

from app.api.http.bodies import documented_models
from app.api.http.problems import MEDIA_TYPE, Problem, ProtocolError, is_protocol_path

_SCHEMAS = "#/components/schemas/"


def completed(document: dict[str, Any]) -> dict[str, Any]:
    """Adds what FastAPI cannot see: the bodies that routes read themselves, the problem documents and the key."""
    _, extra = models_json_schema(
        [
            (Problem, "serialization"),
            (ProtocolError, "serialization"),
            *((model, "validation") for model in documented_models()),
        ],
        ref_template=_SCHEMAS + "{model}",
    )
    components = document.setdefault("components", {})
    schemas = extra["$defs"] | components.get("schemas", {})
    components["schemas"] = {name: schemas[name] for name in sorted(schemas) if not name.endswith("ValidationError")}
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{}, {"key": []}]
    for path, operations in document["paths"].items():
        kind, name = ("application/json", "ProtocolError") if is_protocol_path(path) else (MEDIA_TYPE, "Problem")
        for operation in operations.values():
            operation["responses"].pop("422", None)
            content = {kind: {"schema": {"$ref": _SCHEMAS + name}}}
            operation["responses"]["default"] = {"description": "A problem.", "content": content}
    _drop_optional_discriminators(document, schemas)
    return document


def _drop_optional_discriminators(node: Any, schemas: dict[str, Any]) -> None:
    """Generators take a discriminator to be required, and would demand the `algorithm` that has a default."""
    if isinstance(node, dict):
        if "discriminator" in node and "oneOf" in node:
            variants = [schemas.get(each.get("$ref", "").removeprefix(_SCHEMAS), each) for each in node["oneOf"]]
            if any(node["discriminator"]["propertyName"] not in each.get("required", ()) for each in variants):
                del node["discriminator"]
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        _drop_optional_discriminators(child, schemas)
