"""Runs a loop beside a test."""

import threading
from contextlib import contextmanager


@contextmanager
def in_background(run):
    """`run` gets the event that tells it to stop."""
    stopping = threading.Event()
    thread = threading.Thread(target=run, args=[stopping])
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join()
