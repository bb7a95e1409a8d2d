"""Where the programs' logs go."""

import logging


def log_to_stderr() -> None:
    logging.basicConfig(format="%(levelname)-7s %(message)s", level=logging.WARNING)
    logging.getLogger("station").setLevel(logging.INFO)
