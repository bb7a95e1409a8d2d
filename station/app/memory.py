"""Keeps a long-running process from holding on to the memory of photos that it is done with."""

import ctypes

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8
LARGE_BYTES = 2_000_000


def return_large_blocks() -> None:
    """By itself, glibc comes to keep room for a whole photo in each thread. Call it before them."""
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_THRESHOLD, LARGE_BYTES)
    libc.mallopt(M_ARENA_MAX, 1)
    libc.malloc_trim(0)  # What starting up has left free.
