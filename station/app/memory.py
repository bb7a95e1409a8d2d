"""Keeps a long-running process from holding on to the memory of photos that it is done with."""

import ctypes

M_MMAP_THRESHOLD = -3
LARGE_BYTES = 2_000_000


def return_large_blocks() -> None:
    """By itself glibc raises this limit, and each thread then keeps room for a whole photo."""
    ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, LARGE_BYTES)
