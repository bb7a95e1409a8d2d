"""Ctrl-C and SIGTERM, as one KeyboardInterrupt."""

import signal

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def _interrupt(*_: object) -> None:
    for number in STOP_SIGNALS:
        # With SIG_IGN, Python would complain of one that is already pending.
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def interrupt_once() -> None:
    """A second signal would break into the orderly stop."""
    for number in STOP_SIGNALS:
        signal.signal(number, _interrupt)
