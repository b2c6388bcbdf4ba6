"""Giving freed memory back to the system."""

import mmap
import platform

import pytest

from tests.support import python


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's heap is trimmed")
def test_trimming_gives_back_pages_in_the_middle_of_the_heap():
    code = """if True:
        from aclpy.runtime.memory import heap
        pages = lambda: int(open("/proc/self/statm").read().split()[1])
        blocks = [b"x" * (60_000 + number) for number in range(1000)][::100]
        before = pages()
        heap.trim()
        print(before - pages())
    """
    assert int(python("-c", code)) * mmap.PAGESIZE > 40 << 20
