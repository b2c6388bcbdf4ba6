"""Runs your own kernel and aclpy's on the same buffers, in your own context and queue. Usage: python own_kernel.py"""

import numpy as np
import pyopencl as cl
import pyopencl.array as cla

import aclpy as acl

SOURCE = "kernel void square(global float *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }"

# Any pyopencl device will do. This is the one that aclpy would choose.
context = cl.Context([acl.CLScheduler.get().device.handle])
queue = cl.CommandQueue(context)
acl.CLScheduler.get().init(context, queue)
square = cl.Kernel(cl.Program(context, SOURCE).build(), "square")

pixels = np.random.default_rng(0).random((1, 3, 8, 12), np.float32)
image = cla.to_device(queue, pixels)

# The queue keeps the three kernels in order. Nothing is copied, and nothing waits until `get`.
square(queue, (image.size,), None, image.data)
pooled = acl.nn.max_pool2d(acl.CLTensor.from_pyopencl(image), 2).to_pyopencl()
square(queue, (pooled.size,), None, pooled.data)

result = pooled.get()
print(f"Squared, pooled and squared again on {queue.device.name}: shape {result.shape}, mean {result.mean():.4f}")
