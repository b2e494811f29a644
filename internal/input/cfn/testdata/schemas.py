"""Prints what the tests need of CloudFormation's resource schemas, which cfn-lint ships, as JSON."""

import json
import sys
from collections.abc import Iterator

from cfnlint.schema import PROVIDER_SCHEMA_MANAGER

REGION = "us-east-1"
# QuickSight's visuals go much deeper, and hold no policy there.
MOST_DEPTH = 6


def leaves(schema: dict, node: dict, path: tuple[str, ...]) -> Iterator[str]:
    """Yields the paths that have no properties of their own, without flags, numbers and choices among fixed words."""
    while node.get("$ref", "").startswith("#/definitions/"):
        node = schema["definitions"].get(node["$ref"].removeprefix("#/definitions/"), {})
    if len(path) > MOST_DEPTH or "/properties/" + "/".join(path) in schema.get("readOnlyProperties", []):
        return
    if isinstance(node.get("items"), dict):
        yield from leaves(schema, node["items"], path)
    elif "properties" in node:
        for name, child in node["properties"].items():
            yield from leaves(schema, child, (*path, name))
    elif "enum" not in node and node.get("type") not in ("boolean", "integer", "number"):
        yield ".".join(path)


def paths(pointers: list[str]) -> list[str]:
    return [pointer.removeprefix("/properties/").replace("/", ".") for pointer in pointers]


def describe(schema: dict) -> dict[str, list[str]]:
    return {
        "Names": list(schema.get("properties", {})),
        "Leaves": list(leaves(schema, schema, ())),
        "Required": schema.get("required", []),
        "Replaces": paths(schema.get("createOnlyProperties", [])),
        "MayReplace": paths(schema.get("conditionalCreateOnlyProperties", [])),
    }


types = [name for name in PROVIDER_SCHEMA_MANAGER.get_resource_types(REGION) if name.startswith("AWS::")]
json.dump({name: describe(PROVIDER_SCHEMA_MANAGER.get_resource_schema(REGION, name).schema) for name in types}, sys.stdout)
