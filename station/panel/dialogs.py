"""What lies over the screens: a notice, a question, and the keypad for the PIN."""

import time
from collections.abc import Callable
from functools import partial

import lvgl as lv

from station.vision.photo import Picture

from .calls import Calls
from .widgets import ALARM, INK, MUTED, TARGET, WHITE, Action, Box, Button, Image, Text, Widget

TOAST_S = 6
UNLOCKED_S = 120
PIN_DIGITS = range(4, 9)


def _sheet(root: Widget, *, row: bool = False) -> tuple[Box, Box]:
    """A veil that takes every touch, and a card on it."""
    veil = Box(root, pad=20).afloat().fill(INK).show(False)
    veil.lv.set_size(lv.pct(100), lv.pct(100))
    veil.lv.set_style_bg_opa(170, 0)
    veil.lv.add_flag(lv.obj.FLAG.CLICKABLE)
    return veil, Box(veil, row=row, pad=18, gap=12).card().grow()


class Toast:
    """Touches pass through it."""

    def __init__(self, root: Widget) -> None:
        self._box = Box(root, pad=10).afloat().fill(ALARM).ink(WHITE).show(False)
        self._text, self._until_s = Text(self._box).wrapping(), 0.0
        self._box.lv.set_style_min_height(root.kit.px(48), 0)

    def tell(self, text: str, colour: int = ALARM, seconds: float = TOAST_S) -> None:
        self._text.set(self._box.kit.say(text))
        self._box.fill(colour).show()
        self._until_s = time.monotonic() + seconds

    def age(self) -> None:
        self._box.show(time.monotonic() < self._until_s)

    def hide(self) -> None:
        self._until_s = 0


class Dialog:
    def __init__(self, root: Widget) -> None:
        self._veil, card = _sheet(root)
        self._title = Text(card, font="large").wrapping()
        middle = Box(card, row=True, gap=16).grow()
        self._picture = Image(middle)
        self._body = Box(middle).grow().scrolling()
        self._body.lv.set_style_pad_right(root.kit.px(12), 0)
        self._text = Text(self._body).wrapping()
        buttons = Box(card, row=True).size(height=TARGET)
        self._no = Button(buttons, "", self.close).grow()
        self._yes = Button(buttons, "", self._agree).grow().fill(ALARM).ink(WHITE)
        self._agreed: Action | None = None

    def open(
        self, title: str, text: str, picture: Picture | None = None, agreed: Action | None = None
    ) -> None:
        """With `agreed` it is a question, and its title names the answer."""
        self._title.set(self._veil.kit.say(title))
        self._yes.show(agreed).text.set(self._veil.kit.say(title))
        self._no.text.set(self._veil.kit.say("Cancel" if agreed else "Close"))
        self._text.set(text)
        self._body.lv.scroll_to_y(0, False)
        self._picture.show(picture is not None)
        if picture is not None:
            self._picture.set(picture)
        self._agreed = agreed
        self._veil.show()

    def _agree(self) -> None:
        self.close()
        if self._agreed:
            self._agreed()

    def close(self) -> None:
        self._veil.show(False)


class Lock:
    """The PIN. The station keeps it and counts wrong tries, which a restart here cannot undo."""

    def __init__(self, root: Widget, calls: Calls) -> None:
        self._calls, self._kit = calls, root.kit
        self._veil, card = _sheet(root, row=True)
        side = Box(card).grow()
        self._title = Text(side, font="large").wrapping()
        self._hint = Text(side).wrapping().ink(MUTED)
        self._dots = Text(side, font="large").grow()
        self._cancel = Button(side, "Cancel", self.close)
        keys = Box(card).grow()
        for row in ("123", "456", "789", "<0>"):
            line = Box(keys, row=True).grow()
            for key in row:
                icon = {"<": "BACKSPACE", ">": "OK"}.get(key, "")
                press = partial(self._press, key)
                Button(line, "" if icon else key, press, icon=icon, font="large").grow().lit(
                    key == ">"
                )
        self._typed, self._unlocked_until_s = "", 0.0
        self._first = self._unsaveable = False
        self._entered: Callable[[str], None] = lambda _: None

    @property
    def has_run_out(self) -> bool:
        return 0 < self._unlocked_until_s < time.monotonic()

    def insist(self, none_is_set: bool) -> None:
        """Asks for the first PIN until there is one, be it set here or on the phone page."""
        if none_is_set and not self._veil.visible and not self._unsaveable:
            self.choose(first=True)
        elif self._first and not none_is_set:
            self.close()

    def guard(self, action: Action) -> None:
        def unlocked(_: object = None) -> None:
            self._unlocked_until_s = time.monotonic() + UNLOCKED_S
            self.close()
            action()

        if time.monotonic() < self._unlocked_until_s:
            unlocked()
        else:
            self._prompt("Enter the PIN", "", partial(self._send, "POST pin/check", unlocked))

    def choose(self, *, first: bool = False, hint: str = "") -> None:
        def again(chosen: str) -> None:
            self._prompt("Once more", "", partial(compare, chosen))

        def compare(chosen: str, repeated: str) -> None:
            if chosen == repeated:
                self._send("PUT pin", lambda _: self.close(), chosen)
            else:
                self.choose(first=first, hint="The two differ. Begin again.")

        self._prompt(
            "Choose a PIN", hint or "4 to 8 digits. It guards the settings and the heat.", again
        )
        self._first = first
        self._cancel.show(not first)

    def _send(self, request: str, then: Callable[[object], None], pin: str) -> None:
        def refused(reason: str) -> None:
            self._hint.set(self._kit.say(reason))
            # On a failing disk the screen must still be able to show that fault.
            self._unsaveable |= self._first
            self._cancel.show()

        self._calls.ask(request, then, {"pin": pin}, refused)

    def _prompt(self, title: str, hint: str, entered: Callable[[str], None]) -> None:
        self._title.set(self._kit.say(title))
        self._hint.set(self._kit.say(hint))
        self._entered = entered
        self._press("")
        self._veil.show()

    def _press(self, key: str) -> None:
        typed = self._typed
        if key == ">" and len(typed) not in PIN_DIGITS:
            return
        self._typed = typed[:-1] if key == "<" else typed + key if key.isdigit() else ""
        self._typed = self._typed[: PIN_DIGITS[-1]]
        self._dots.set(" ".join("*" * len(self._typed)))
        if key == ">":
            self._entered(typed)

    def close(self) -> None:
        self._veil.show(False)
        self._cancel.show()
        self._first = False

    def lock(self) -> None:
        self._unlocked_until_s, self._unsaveable = 0, False
        self.close()
