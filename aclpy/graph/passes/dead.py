"""Removes the layers that no output depends on."""

from __future__ import annotations

from aclpy.graph.core import Graph


def remove_dead_layers(graph: Graph) -> Graph:
    """Unused inputs stay, since callers pass them."""
    needed = {value.storage for value in graph.outputs.values()}
    kept = []
    for node in reversed(graph.nodes):
        if any(value.storage in needed for value in node.outputs):
            kept.append(node)
            needed.update(value.storage for value in node.operands)
    return Graph(graph.inputs, kept[::-1], graph.outputs)
