"""A device with its OpenCL context, queue and built programs."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Sequence

import pyopencl as cl

from aclpy.errors import ArgumentError, DeviceError, PlanError
from aclpy.plan import Defines
from aclpy.runtime import devices
from aclpy.runtime.cache import Cache
from aclpy.runtime.sources import program_text

# Buffers and events cross the public API as pyopencl's own objects.
CLBuffer = cl.Buffer
CLContext = cl.Context
CLDevice = cl.Device
CLEvent = cl.Event
CLQueue = cl.CommandQueue


class Context:
    """All of aclpy's work on one device goes through one in-order queue."""

    def __init__(self, device: devices.Device, queue: cl.CommandQueue) -> None:
        self.device = device
        self.queue = queue
        self.handle = queue.context
        self._programs: Cache[cl.Program] = Cache(512)

    @classmethod
    def open(cls, device: devices.Device) -> Context:
        devices.make_usable(device)
        try:
            context = cl.Context([device.handle])  # On Intel's runtime a queue does not keep it alive.
            return cls(device, cl.CommandQueue(context))
        except cl.Error as error:
            raise DeviceError(f"{device.name} could not be opened: {error}") from error

    @classmethod
    def adopt(cls, context: object, queue: object, device: object = None) -> Context:
        """Works on the user's own context and queue."""
        if not isinstance(queue, cl.CommandQueue) or queue.context != context:
            raise ArgumentError(f"queue is {queue!r}, but must be a pyopencl.CommandQueue of {context!r}")
        if device is not None and queue.device != device:
            raise ArgumentError(f"device is {device!r}, but must be the queue's, {queue.device!r}")
        if queue.properties & cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE:
            raise ArgumentError("queue runs commands out of order, but must run them in order")
        described = devices.describe_device(queue.device)
        devices.make_usable(described)
        return cls(described, queue)

    def timed(self) -> Context:
        """The same context and programs, with a queue of its own whose events carry times."""
        twin = copy.copy(self)
        twin.queue = cl.CommandQueue(self.handle, self.device.handle, cl.command_queue_properties.PROFILING_ENABLE)
        return twin

    def kernel(self, file: str, name: str, defines: Defines) -> cl.Kernel:
        """A kernel object of the caller's own, from a program that is built once."""
        devices.check_not_forked()
        key = file, *sorted(defines.items())
        try:
            return cl.Kernel(self._programs.get(key, lambda: self._build(program_text(file, defines))), name)
        except cl.Error as error:
            raise PlanError(f"{file} does not build on {self.device.name}: {error}") from error

    def finish(self, events: Sequence[cl.Event] = ()) -> None:
        """Waits for all that is enqueued, and raises if one of `events` failed."""
        devices.check_not_forked()
        try:
            self.queue.finish()
            if events:
                cl.wait_for_events(events)
        except cl.Error as error:
            raise DeviceError(f"{self.device.name} failed while running: {error}") from error

    def _build(self, text: str) -> cl.Program:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cl.CompilerWarning)  # Some drivers log even a clean build.
            program = cl.Program(self.handle, text)
            program.build(["-cl-std=CL1.2", "-w"], devices=[self.device.handle])
            return program
