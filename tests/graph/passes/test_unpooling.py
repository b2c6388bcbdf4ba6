"""A pool and the unpool that reads its indices."""

from aclpy.core.info import DataType
from aclpy.ops.pool.indexing import IndexBase
from aclpy.ops.pool.pooling import MaxPooling
from aclpy.ops.pool.unpooling import MaxUnpooling
from tests.support import NCHW


def _pool_and_unpool(net, base, size=(6, 8)):
    pooling = MaxPooling((2, 2), (2, 2), index_base=base, index_type=DataType.S64)
    pooled, indices = net(pooling, net.filter(net.input(2, 3, 6, 8)))
    return net(MaxUnpooling((2, 2), (2, 2), output_size=size, index_base=base), net.filter(pooled), indices), indices


def test_a_pool_and_its_unpool_change_together(net):
    y, _ = _pool_and_unpool(net, IndexBase.PLANE)
    unpool = net.check(y, "Permute Convolution MaxPooling Convolution MaxUnpooling Permute")[-2]
    assert unpool.operator.indices_in_windows
    assert unpool.inputs[1].info.data_type is DataType.U32


def test_public_indices_stay_wide_and_another_size_is_not_marked(net):
    nodes = net.check(_pool_and_unpool(net, IndexBase.PLANE, (7, 9)))
    (unpool,) = (node for node in nodes if isinstance(node.operator, MaxUnpooling))
    assert not unpool.operator.indices_in_windows
    assert unpool.inputs[1].info.data_type is DataType.S64


def test_indices_that_count_in_the_layout_keep_it(net):
    nodes = net.check(_pool_and_unpool(net, IndexBase.ITEM))
    pools = [node for node in nodes if isinstance(node.operator, MaxPooling | MaxUnpooling)]
    assert [node.inputs[0].info.data_layout for node in pools] == [NCHW, NCHW]


def test_unread_indices_are_not_made(net):
    pooled, _ = net(MaxPooling((2, 2), index_base=IndexBase.PLANE), net.image())
    assert len(net.check(pooled, "MaxPooling")[0].outputs) == 1
