"""Chooses where the touchscreen is shown, and runs it."""

import os
from contextlib import closing, suppress
from pathlib import Path

from station.client import Client
from station.signals import interrupt_once

from .app import Panel
from .display import Surface
from .memory import Memory


def _surface(size: tuple[int, int], browser_port: int | None) -> Surface:
    if browser_port is not None:
        from .browser import Browser

        return Browser(size, browser_port)
    if os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"):
        os.environ["PYGAME_HIDE_SUPPORT_PROMPT"] = "1"
        from .window import Window

        return Window(size)
    from .framebuffer import Framebuffer

    return Framebuffer()


def run(client: Client, size: tuple[int, int], browser_port: int | None) -> None:
    interrupt_once()
    panel = Panel(_surface(size, browser_port), client)
    with closing(panel.calls), suppress(KeyboardInterrupt):
        while True:
            panel.turn_over()


def screenshot(client: Client, size: tuple[int, int], path: Path) -> None:
    client.call("GET", "view", timeout_s=10)  # A station that is not there is an error.
    surface = Memory(size)
    panel = Panel(surface, client, asks_for_pin=False)
    for _ in range(5):
        if not panel.connected:
            panel.turn_over()
    path.write_bytes(surface.png())
