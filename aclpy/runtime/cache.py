"""A bounded cache that threads may share."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """Keeps the `capacity` most recently used values."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.RLock()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value under `key`. `make` makes it if it is missing, in one thread at a time."""
        with self._lock:
            value = self._values.pop(key, None)
            self._values[key] = value = make() if value is None else value
            if len(self._values) > self._capacity:
                self._values.popitem(last=False)
            return value
