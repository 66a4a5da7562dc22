"""Keeping the allocator from giving back memory that is needed again at once."""


def keep_freed_memory(megabytes: int) -> None:
    """glibc keeps twice the largest block that it has freed, up to 32 MB. This frees one.

    Otherwise the memory of each message or batch goes back to the system, only to be faulted in
    again for the next, which costs more than the work itself.
    """
    bytes(megabytes * 2**20)
