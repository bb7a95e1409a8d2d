"""The frame around the pages, and the loop that keeps them true."""

import time
from contextlib import suppress
from functools import partial
from queue import Empty

import lvgl as lv

from station.client import Client

from .calls import Calls, View
from .dialogs import Dialog, Lock, Toast
from .display import Display, Surface
from .page import Services
from .photos_page import Photos
from .trap_pages import Home, Manual, Status
from .upkeep_pages import Settings, System
from .widgets import ALARM, AMBER, DEEP, INK, PAPER, WHITE, Box, Button, Kit, Root, Text

PAGES = {
    "Home": (Home, "HOME"),
    "Manual": (Manual, "EDIT"),
    "Status": (Status, "LIST"),
    "Photos": (Photos, "IMAGE"),
    "Settings": (Settings, "SETTINGS"),
    "System": (System, "DRIVE"),
}
POLL_S, DARK_POLL_S, POLL_TIMEOUT_S = 1, 30, 4
NIGHT_LIGHT = 0.25


class Panel:
    def __init__(self, surface: Surface, client: Client, *, asks_for_pin: bool = True) -> None:
        self._surface, self._asks_for_pin = surface, asks_for_pin
        self.display = Display(surface)
        self.kit = Kit(self.display.height / 480)
        self.calls = Calls(client, lambda reason: self._toast.tell(reason))
        self._build(Root(self.display.screen, self.kit))
        self.view: View = {}
        self.asleep = self._waking = self._polling = False
        self._poll_due_s, self._touched_s = 0.0, time.monotonic()
        self._page = self._pages["Home"]
        self.go_to("Home")
        surface.light(1)  # An earlier panel may have ended in the dark.
        surface.start(lambda *finger: self.calls.inbox.put(partial(self._touch, *finger)))

    def _build(self, root: Root) -> None:
        frame = Box(root, gap=0).size(height=480)
        bar = Box(frame, row=True, pad=10, gap=14).size(height=48).centred().fill(DEEP).ink(WHITE)
        self._name = Text(bar).one_line()
        self._badge = Box(bar, row=True, pad=8).centred().card().fill(AMBER).ink(INK).show(False)
        Text(self._badge, "Simulated", "small")
        self._time = Text(bar)
        middle = Box(frame, gap=0).grow()
        tabs = Box(frame, row=True, gap=0).size(height=70)

        # What the station last said must not pass for what it says now.
        self._absent = Box(root, pad=40).afloat().fill(PAPER).centred().size(height=480)
        self._absent.lv.add_flag(lv.obj.FLAG.CLICKABLE)
        self._absence = Text(self._absent, font="large").wrapping().ink(ALARM)
        Text(self._absent, "This screen reconnects by itself.").wrapping()
        self._dialog, self._lock = Dialog(root), Lock(root, self.calls)
        self._toast = Toast(root)

        use = Services(
            self.calls,
            self._toast,
            self._dialog,
            self._lock,
            lambda: self.view,
            self.refresh,
            self.go_to,
        )
        self._pages = {name: kind(middle, use) for name, (kind, _) in PAGES.items()}
        self._tabs = {}
        for name, (_, icon) in PAGES.items():
            tab = Button(tabs, name, partial(self.go_to, name), icon=icon, font="small").grow()
            tab.lv.set_style_radius(0, 0)
            tab.lv.set_style_border_side(lv.BORDER_SIDE.TOP, 0)
            self._tabs[name] = tab

    def go_to(self, name: str) -> None:
        if name == "Settings":
            self._lock.guard(partial(self._open, name))
        else:
            self._open(name)

    def _open(self, name: str) -> None:
        self._page = self._pages[name]
        for other, page in self._pages.items():
            self._tabs[other].lit(page.show(other == name).visible)
        self._page.entered()
        if self.view:
            self._page.update(self.view)

    def refresh(self) -> None:
        self._poll_due_s = 0

    def show(self, view: View) -> None:
        self._polling = False
        language = view["display"]["language"]
        if language != self.calls.language:
            self.calls.language = language
            self.kit.speak(language)
            self._page.entered()
            self.refresh()
            return
        self.view = view
        if self.asleep:  # Nobody sees it, and each redraw leaks a little.
            return
        self._absent.show(False)
        self.display.turn(view["display"]["upside_down"])
        self._surface.light(NIGHT_LIGHT if view["dark"] else 1)
        self._name.set(view["station"])
        self._badge.show(view["simulated"])
        self._time.set(view["time"])
        self._page.update(view)
        self._lock.insist(self._asks_for_pin and not view["has_pin"])

    def _lose(self, reason: str) -> None:
        self._polling = False
        self._absence.set(self.kit.say(reason))
        self._absent.show()
        self._lock.close()
        self._dialog.close()

    @property
    def connected(self) -> bool:
        return not self._absent.visible

    def _touch(self, x: int, y: int, down: bool) -> None:
        self._touched_s = time.monotonic()
        if self.asleep:
            self.asleep, self._waking = False, True
            self._surface.light(NIGHT_LIGHT)
            self.refresh()
        if self._waking:  # The tap that wakes it presses nothing.
            self._waking = down
        else:
            self.display.touch(x, y, down)

    def _fall_asleep(self) -> None:
        self.asleep = True
        self._lock_up()
        self._open("Home")
        self._surface.light(0)

    def _lock_up(self) -> None:
        self._lock.lock()
        self._dialog.close()  # It may show the login's code.

    def turn_over(self, longest_s: float = POLL_S) -> None:
        """Waits for something to happen, and shows it."""
        now_s = time.monotonic()
        if now_s >= self._poll_due_s and not self._polling:
            self._polling = True
            self._poll_due_s = now_s + (DARK_POLL_S if self.asleep else POLL_S)
            self.calls.ask("GET view", self.show, refused=self._lose, timeout_s=POLL_TIMEOUT_S)
        awake_s = 60 * self.view["display"]["dim_minutes"] if self.view else 120
        if not self.asleep and now_s - self._touched_s > awake_s:
            self._fall_asleep()
        if self._lock.has_run_out:
            self._lock_up()
        until_poll_s = POLL_S if self._polling else self._poll_due_s - now_s
        with suppress(Empty):
            self.calls.inbox.get(timeout=min(longest_s, until_poll_s, self._surface.attend_s))()
            for _ in range(self.calls.inbox.qsize()):
                self.calls.inbox.get()()
        self._toast.age()
        self.display.draw()
        self._surface.attend()
