"""Max pooling with indices, then unpooling, in the order of calls of an ACL program."""

import numpy as np

import aclpy as acl

acl.CLScheduler.get().default_init()

# TensorShape is in ACL's order, here (C, W, H, N).
info = acl.TensorInfo(acl.TensorShape(1, 7, 4, 1), acl.DataType.F32).set_data_layout(acl.DataLayout.NHWC)
pool_info = acl.PoolingLayerInfo(acl.PoolingType.MAX, 2, acl.DataLayout.NHWC, acl.PadStrideInfo(2, 2, 0, 0))

src, pooled, indices, dst = (acl.CLTensor() for _ in range(4))
src.allocator.init(info)
dst.allocator.init(info)  # Pooling drops the seventh column, so the size cannot be inferred.

pool, unpool = acl.CLPoolingLayer(), acl.CLMaxUnpoolingLayer()
pool.configure(src, pooled, pool_info, indices)
unpool.configure(pooled, indices, dst, pool_info)

for tensor in (src, pooled, indices, dst):
    tensor.allocator.allocate()

with src.map() as values:
    values[...] = np.random.default_rng(0).integers(1, 100, values.shape)

pool.run()
unpool.run()
acl.CLScheduler.get().sync()

for name, tensor in {"input": src, "maxima": pooled, "indices": indices, "unpooled": dst}.items():
    print(f"{name}:\n{tensor.numpy()[0, :, :, 0]}")
print(f"plans: {pool.plan_name}, {unpool.plan_name}")
