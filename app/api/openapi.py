"""Describes in OpenAPI the bodies that routes read for themselves, by the schemas that check them."""

from copy import deepcopy
from typing import Any

from fastapi import FastAPI, Request
from pydantic import BaseModel

from app.api.schemas import JsonTable
from app.http.auth import is_public
from app.http.problems import PROBLEM_JSON, InferenceError, Problem
from engine.options import algorithms_with

Json = dict[str, Any]
FILE: Json = {"type": "string", "format": "binary"}
SWAGGER_DOCUMENT = "docs/openapi.json"  # relative, so that it is also found under a proxy's prefix
_QUERY_AS_ONE_BOX: Json = {
    "name": "fields",
    "in": "query",
    "description": 'Further fields for a file, such as `{"decimal": ","}`. The JSON schema lists them.',
    "schema": {"type": "object"},
    "example": {},
}
_TABLE_HELP = (
    "Send JSON, with the fields beside `rows`; or a file as the body, with the fields in the query; "
    "or a form with the part `file`, with the fields in the form or the query. "
    "A file is CSV, TSV, JSON Lines, Parquet, Arrow or a workbook, whatever its Content-Type says."
)
_TOO_LONG_FOR_A_QUERY = ("labels", "validation_rows", "validation_labels")


def json_body(schema: type[BaseModel], examples: dict[str, Json]) -> Json:
    content = {"application/json": {"schema": _body_schema(schema), "examples": _examples(examples)}}
    return {"requestBody": {"required": True, "content": content}}


def table_body(fields: type[BaseModel], examples: dict[str, Json], form: dict[str, str]) -> Json:
    """`form` has the text boxes that Swagger UI shows beside its file picker, with their examples."""
    schema, table = _body_schema(fields), _body_schema(JsonTable)
    properties = schema["properties"]
    envelope = schema | {"properties": table["properties"] | properties, "required": ["rows"]}
    boxes = {name: _for_text(properties[name]) | {"example": example} for name, example in form.items()}
    files = {"file": FILE | {"description": "The table, such as examples/penguins.csv."}}
    if "validation_rows" in properties:
        files["validation"] = FILE | {"description": "Optional: the pruning set."}
    content = {
        "application/json": {"schema": envelope, "examples": _examples(examples)},
        "multipart/form-data": {
            "schema": {"type": "object", "properties": files | boxes, "required": ["file"]}
        },
        "application/octet-stream": {"schema": FILE},  # the one type of file that client generators know
    }
    return {
        "requestBody": {"required": True, "description": _TABLE_HELP, "content": content},
        "parameters": [
            _query(name, field) for name, field in properties.items() if name not in _TOO_LONG_FOR_A_QUERY
        ],
    }


def file_body(description: str) -> Json:
    form = {"type": "object", "properties": {"file": FILE}, "required": ["file"]}
    content = {"multipart/form-data": {"schema": form}, "application/octet-stream": {"schema": FILE}}
    return {"requestBody": {"required": True, "description": description, "content": content}}


def complete_document(api: FastAPI, *, needs_key: bool) -> None:
    """Make the API's document also tell of errors and the key, which no single route deals with."""
    generate = api.openapi

    def completed() -> Json:
        document = generate()  # the same object each time
        if "Problem" not in document["components"]["schemas"]:
            _complete(document, needs_key)
        return document

    api.openapi = completed  # type: ignore[method-assign]

    @api.get(f"/{SWAGGER_DOCUMENT}", include_in_schema=False)
    def get_swagger_document(request: Request) -> Json:
        document = deepcopy(completed())
        for operations in document["paths"].values():
            for operation in operations.values():
                _fold_query(operation)
        prefix = request.scope.get("root_path")
        return document | ({"servers": [{"url": prefix}]} if prefix else {})


def _fold_query(operation: Json) -> None:
    """Swagger UI puts a box for each query field above the body, though the body may hold the same field."""
    content = operation.get("requestBody", {}).get("content", {})
    in_body = content.get("application/json", {}).get("schema", {}).get("properties", {})
    kept = [parameter for parameter in operation.get("parameters", []) if parameter["name"] not in in_body]
    if len(kept) < len(operation.get("parameters", [])):
        operation["parameters"] = [*kept, _QUERY_AS_ONE_BOX]


def _complete(document: Json, needs_key: bool) -> None:
    schemas = document["components"]["schemas"]
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    schemas |= {model.__name__: _schema(model) for model in (Problem, InferenceError)}
    schemas |= schemas["Problem"].pop("$defs")
    if needs_key:
        document["components"]["securitySchemes"] = {"apiKey": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            for body in operation.get("requestBody", {}).get("content", {}).values():
                schemas |= body["schema"].pop("$defs", {})
            operation["responses"].pop("422", None)
            operation["responses"] |= _errors(path)
            if needs_key and not is_public(path):
                operation["security"] = [{"apiKey": []}]


def _errors(path: str) -> Json:
    media_type, name = (
        ("application/json", "InferenceError") if path.startswith("/v2") else (PROBLEM_JSON, "Problem")
    )
    content = {media_type: {"schema": {"$ref": f"#/components/schemas/{name}"}}}
    return {
        "4XX": {"description": "The request is refused. The answer says why.", "content": content},
        "5XX": {
            "description": "The service is not ready, its disk is full or a file is damaged.",
            "content": content,
        },
    }


def _schema(model: type[BaseModel]) -> Json:
    return model.model_json_schema(ref_template="#/components/schemas/{model}")


def _body_schema(model: type[BaseModel]) -> Json:
    schema = _schema(model)
    return schema | {
        "properties": {name: _default_in_words(field) for name, field in schema["properties"].items()}
    }


def _default_in_words(field: Json) -> Json:
    """Swagger UI and generated clients would send every default, even where its field does not apply."""
    default = field.pop("default", None)
    note = "" if default in (None, [], {}) else f" By default `{str(default).lower()}`."
    return field | {"description": (field.get("description", "") + note).strip()}


def _examples(examples: dict[str, Json]) -> Json:
    return {summary: {"summary": summary, "value": value} for summary, value in examples.items()}


def _query(name: str, field: Json) -> Json:
    schema = _for_text(field)
    parameter = {"name": name, "in": "query", "description": schema.pop("description", ""), "schema": schema}
    algorithms = algorithms_with(name)
    return parameter | ({"x-algorithms": algorithms} if algorithms else {})


def _for_text(field: Json) -> Json:
    """Text has no null, and a map is written as JSON."""
    choices = [choice for choice in field.get("anyOf", [field]) if choice.get("type") != "null"]
    schema = choices[0] if len(choices) == 1 and choices[0].get("type") != "object" else {"type": "string"}
    return schema | {"description": field["description"]}
