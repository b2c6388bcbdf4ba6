"""Runs one small kernel on the default device, and prints what happened as JSON.

Drivers read their environment once, and some faults abort, so the tests run this in a process of its own.
"""

import json
import os
from pathlib import Path

import numpy as np
import pyopencl as cl

from aclpy.errors import DeviceError
from aclpy.runtime.devices import make_usable
from aclpy.runtime.selection import choose_device

SOURCE = """
kernel void square(global float *x) {
    float8 v = vload8(0, x);
    vstore8(fma(v, v, 1.0f), 0, x);
}
"""


def launch():
    device = choose_device()
    make_usable(device)
    make_usable(device)  # Each new context calls it again.
    context = cl.Context([device.handle])
    queue = cl.CommandQueue(context)
    x = np.arange(8, dtype=np.float32)
    buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=x)
    device.quirks.compile(context, SOURCE).square(queue, (1,), (1,), buffer).wait()
    result = np.empty_like(x)
    cl.enqueue_copy(queue, result, buffer)
    np.testing.assert_array_equal(result, x * x + 1)
    return {
        "needs_repair": device.needs_repair,
        "compute_units": device.target.compute_units,
        "vector_width": device.target.vector_width,
        "thread_cpus": [sorted(os.sched_getaffinity(int(t.name))) for t in Path("/proc/self/task").glob("*")],
        "variables": sorted(name for name in os.environ if name.startswith("POCL_")),
    }


if __name__ == "__main__":
    try:
        print(json.dumps({"error": None, **launch()}))
    except DeviceError as error:
        print(json.dumps({"error": str(error)}))
