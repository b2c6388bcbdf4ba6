"""Pairs each unpool with the pool that makes its indices."""

from __future__ import annotations

from aclpy.core.info import DataType
from aclpy.graph.ir import Graph, Node, Storage, Value
from aclpy.ops.pool.pooling import MaxPooling
from aclpy.ops.pool.unpooling import MaxUnpooling


def pair_unpooling(graph: Graph) -> Graph:
    """Marks the unpools that undo a pool. Indices that only unpools read become U32, and unread ones are not made."""
    pools = {n.outputs[1].storage: n for n in graph.nodes if isinstance(n.operator, MaxPooling) and len(n.outputs) > 1}
    if not pools:
        return graph
    public = {value.storage for value in graph.outputs.values()}
    unpooled: set[Storage] = set()
    for node in graph.nodes:
        for place, value in enumerate(node.inputs):
            if value:
                (unpooled if isinstance(node.operator, MaxUnpooling) and place == 1 else public).add(value.storage)

    def narrowed(value: Value) -> Value:
        is_private = value.storage in pools and value.storage not in public
        return Value(value.storage, value.info.set_data_type(DataType.U32)) if is_private else value

    def paired(node: Node) -> Node:
        operator = node.operator
        if isinstance(operator, MaxUnpooling) and (pool := pools.get(node.operands[1].storage)):
            source, indices = node.operands
            if operator.undoes(pool.operator, pool.source.info, node.infos):
                operator = operator.changed(indices_in_windows=True)
            return Node(node.name, operator, (source, narrowed(indices)), node.outputs)
        if isinstance(operator, MaxPooling) and len(node.outputs) > 1 and node.outputs[1].storage not in public:
            maxima, indices = node.outputs
            if indices.storage in unpooled:
                operator = operator.changed(index_type=DataType.U32)
                return Node(node.name, operator, node.inputs, (maxima, narrowed(indices)))
            return Node(node.name, operator.changed(index_base=None), node.inputs, (maxima,))
        return node

    return Graph(graph.inputs, list(map(paired, graph.nodes)), graph.outputs)
