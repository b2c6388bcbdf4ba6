"""Whether enqueued work succeeded. A driver tells only through events, and would let a stale result be read."""

from __future__ import annotations

import threading
from collections.abc import Sequence

import pyopencl as cl

_FEWEST_TO_POLL = 64


class EventStatus:
    """How some launches ended. They fail too if what made their inputs did."""

    __slots__ = ("causes", "events", "fault", "is_open", "work")

    def __init__(self, work: str, events: Sequence[cl.Event], causes: Sequence[EventStatus]) -> None:
        self.work, self.events, self.causes = work, events, causes
        self.is_open = True
        self.fault: str | None = None

    def poll(self) -> None:
        """Closes it if the launches have ended. Its causes must have been polled first."""
        causes, codes = self.causes, [event.command_execution_status for event in self.events]
        if causes or any(codes):
            faults = [cause.fault for cause in causes if cause.fault]
            faults += [f"{self.work} failed with status {code}" for code in codes if code < 0]
            if faults:
                self.fault = faults[0]
            elif any(codes) or any(cause.is_open for cause in causes):
                return
        self.is_open, self.events, self.causes = False, (), ()


class PendingStatuses:
    """Those of one queue that are still open."""

    def __init__(self) -> None:
        self._open: list[EventStatus] = []
        self._poll_at = _FEWEST_TO_POLL
        self._lock = threading.RLock()  # A finalizer that waits for the queue may run at any time.

    def add(self, status: EventStatus) -> None:
        with self._lock:
            self._open.append(status)
        if len(self._open) >= self._poll_at:  # A caller that never waits must not make the list grow.
            self.poll()

    def poll(self) -> str | None:
        """Closes those that have ended, without waiting. Gives the first fault among them."""
        with self._lock:
            polled = self._open
            for status in polled:
                status.poll()
            self._open = [status for status in polled if status.is_open]
            self._poll_at = 2 * len(self._open) + _FEWEST_TO_POLL
        return next((status.fault for status in polled if status.fault), None)
