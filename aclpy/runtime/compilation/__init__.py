"""From a kernel's source to a built program, by way of the cache on disk."""
