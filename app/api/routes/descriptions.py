"""Descriptions of the algorithms and of the kinds of world. They are docstrings, and are translated as messages."""

from typing import Any

from app.messages import dump_messages, from_docstring
from app.ml.families import FAMILIES
from app.rl import kinds


def algorithms() -> list[dict[str, Any]]:
    return [
        _translatable(
            {
                "family": family.name,
                "algorithm": name,
                "description": each.description,
                "params": each.params.model_json_schema(),
            }
        )
        for family in FAMILIES.values()
        for name, each in family.algorithms.items()
    ]


def environments() -> list[dict[str, Any]]:
    return list(map(_translatable, kinds.describe_all()))


def templates() -> set[str]:
    """Returns their keys in the catalogues."""
    return {template for _, template, _ in dump_messages([algorithms(), environments()])}


def _translatable(node: Any, key: str | None = None) -> Any:
    if isinstance(node, dict):
        return {name: _translatable(value, name) for name, value in node.items()}
    if isinstance(node, list):
        return list(map(_translatable, node))
    return from_docstring(node) if key == "description" and isinstance(node, str) else node
