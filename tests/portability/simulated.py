"""What `test_oclgrind.py` runs inside the simulator: `case NAME PLAN...`, or `kernel SOURCE`."""

import sys

import pyopencl as cl
from selection import ROOMY

from aclpy.ops.cases import CASES
from aclpy.runtime.context import Context
from aclpy.runtime.engine import plans_of_all_families
from aclpy.runtime.executable import Executable
from aclpy.runtime.selection import choose_device
from aclpy.runtime.tuning.trial import Trial


def run_case(context, name, *plan_names):
    case = next(case for case in CASES if case.name == name)
    trial = Trial(context, case.operator, case.sample())
    is_right = True
    plans = {plan.name: plan for plan in plans_of_all_families(case.operator, case.inputs, ROOMY)}
    for plan in map(plans.__getitem__, plan_names):
        fault = trial.fault(Executable(context, plan, case.inputs))
        print(f"{plan.name}: {fault or 'right'}", flush=True)
        is_right &= fault is None
    return is_right


def run_kernel(context, source):
    """Eight work-items on a buffer of eight integers."""
    (kernel,) = cl.Program(context.handle, source).build().all_kernels()
    buffer = cl.Buffer(context.handle, cl.mem_flags.READ_WRITE, 8 * 4)
    kernel(context.queue, (8,), (4,), buffer).wait()
    return True


if __name__ == "__main__":
    run = {"case": run_case, "kernel": run_kernel}[sys.argv[1]]
    sys.exit(not run(Context.open(choose_device("oclgrind")), *sys.argv[2:]))
