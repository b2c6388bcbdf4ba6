"""The default device and queue."""

from __future__ import annotations

import threading
import weakref

from aclpy.errors import attributed_to
from aclpy.runtime.cache import Cache
from aclpy.runtime.context import CLContext, CLDevice, CLQueue, Context
from aclpy.runtime.devices import Device
from aclpy.runtime.engine import Engine
from aclpy.runtime.selection import choose_device
from aclpy.runtime.tuning.tuner import CLTuner


class CLScheduler:
    """Says where new tensors and functions are made. Each keeps the context that it was made on."""

    def __init__(self) -> None:
        self._engine: Engine | None = None
        self._contexts: dict[int, Context] = {}
        self._adopted: weakref.WeakSet[Context] = weakref.WeakSet()
        self._earlier_engines: Cache[Engine] = Cache(8)
        self._lock = threading.RLock()

    @staticmethod
    def get() -> CLScheduler:
        """The process's scheduler."""
        return _SCHEDULER

    def default_init(
        self, cl_tuner: CLTuner | None = None, *, device: int | str | None = None, plans: str = "auto"
    ) -> None:
        """Opens a device. Without this call, the first use opens the default one.

        `device`, or else the variable `ACLPY_DEVICE`, is an index or a piece of a name. `plans`, or else
        `ACLPY_PLANS`, is the family of kernels to prefer: "auto", "cpu", "gpu" or "general". "desktop" and
        "mobile" are "gpu" in the order for that kind of GPU. A device is opened only once, so tensors that are
        already on it stay usable.
        """
        with self._lock, attributed_to("CLScheduler.default_init"):
            chosen = choose_device(device)
            if chosen.index not in self._contexts:
                self._contexts[chosen.index] = Context.open(chosen)
            self._engine = Engine(self._contexts[chosen.index], plans, cl_tuner)

    default_reinit = default_init

    def init(
        self,
        context: CLContext,
        queue: CLQueue,
        device: CLDevice | None = None,
        cl_tuner: CLTuner | None = None,
        *,
        plans: str = "auto",
    ) -> None:
        """Works on the caller's own pyopencl context and in-order queue. Tensors already on that queue stay usable."""
        with self._lock, attributed_to("CLScheduler.init"):
            adopted = Context.adopt(context, queue, device)
            adopted = next((other for other in self.open_contexts() if other.queue == adopted.queue), adopted)
            self._adopted.add(adopted)
            self._engine = Engine(adopted, plans, cl_tuner)

    def set_tuner(self, tuner: CLTuner | None) -> None:
        """Sets the tuner of the functions that are configured from now on."""
        with self._lock, attributed_to("CLScheduler.set_tuner"):
            self._engine = Engine(self.engine.context, self.engine.plans, tuner)

    def sync(self) -> None:
        """Waits for all that is enqueued on the current queue."""
        if self._engine:
            self._engine.context.finish()

    @property
    def is_initialised(self) -> bool:
        """Whether a device is open."""
        return self._engine is not None

    @property
    def device(self) -> Device:
        """The device's description."""
        return self.engine.context.device

    @property
    def context(self) -> CLContext:
        """The pyopencl context."""
        return self.engine.context.handle

    @property
    def queue(self) -> CLQueue:
        """The pyopencl queue."""
        return self.engine.context.queue

    @property
    def engine(self) -> Engine:
        """The runtime's view of the current settings. Not part of the stable API."""
        if self._engine is None:
            with self._lock:
                if self._engine is None:
                    self.default_init()
        assert self._engine
        return self._engine

    def open_contexts(self) -> list[Context]:
        """Those that tensors may be on, the current one first. Not part of the stable API."""
        with self._lock:
            return [*([self._engine.context] if self._engine else []), *self._contexts.values(), *self._adopted]

    def engine_on(self, context: Context) -> Engine:
        """As `engine`, for tensors that may have been made under earlier settings."""
        engine = self.engine
        return engine if engine.context is context else self._earlier_engines.get(context, lambda: Engine(context))


_SCHEDULER = CLScheduler()
