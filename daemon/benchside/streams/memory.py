"""Telling glibc's allocator when memory is needed again at once, and when it is not."""

import ctypes
import platform


def keep_freed_memory(megabytes: int) -> None:
    """glibc keeps twice the largest block that it has freed, up to 32 MB. This frees one.

    Otherwise the memory of each message or batch goes back to the system, only to be faulted in
    again for the next, which costs more than the work itself.
    """
    bytes(megabytes * 2**20)


def return_freed_memory() -> None:
    """For a process that may now be idle for days."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
