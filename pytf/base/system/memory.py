"""Hints to the system about memory. Only Linux takes them."""

import ctypes
import gc
import mmap
import sys

_HUGE_PAGE = 1 << 21


def prefer_huge_pages(address: int, size: int) -> None:
    """A fresh buffer's page faults take longer than filling it does. NumPy does the same."""
    if sys.platform == "linux" and size >= 2 * _HUGE_PAGE:
        skipped = -address % mmap.PAGESIZE
        ctypes.CDLL(None).madvise(
            ctypes.c_void_p(address + skipped), ctypes.c_size_t(size - skipped), mmap.MADV_HUGEPAGE
        )


def give_back_unused() -> None:
    gc.collect()
    if sys.platform == "linux":
        ctypes.CDLL(None).malloc_trim(0)
