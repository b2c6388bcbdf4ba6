"""Rewrites a graph into one that computes the same with fewer and cheaper layers."""

from __future__ import annotations

from aclpy.graph.core import Graph
from aclpy.graph.passes.dead import remove_dead_layers


def optimize(graph: Graph, precision: str = "f32") -> Graph:
    """A new graph with the same inputs and outputs."""
    return remove_dead_layers(graph)
