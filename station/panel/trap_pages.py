"""The pages that show the trap as it is now: Home, Manual and Status."""

from functools import partial

from station.core.machine import HEATERS, SENSOR_NAMES, Actuator

from .calls import View
from .page import ModeSwitch, Page, Services
from .widgets import ALARM, BLUSH, INK, LEAF, MUTED, SKY, WHITE, Box, Button, Table, Text, Widget


class Home(Page):
    def __init__(self, parent: Widget, use: Services) -> None:
        super().__init__(parent)
        left, right = Box(self).grow(4), Box(self).grow(3)
        now = Box(left, pad=16).card().grow().scrolling()
        self._doing = Text(now, font="large").wrapping()
        self._why = Text(now).wrapping()
        self._faults = Button(left, "", partial(use.go_to, "Status")).fill(BLUSH).ink(ALARM)
        self._mode = ModeSwitch(Box(left, row=True).size(height=64), use)

        tonight = Box(right, pad=16, gap=6).card().grow()
        heading = Box(tonight, row=True).centred()
        Text(heading, "Tonight's catch").ink(MUTED).grow()
        self._total = Text(heading, font="large")
        self._none = Text(tonight, "No photo counted yet", "small").ink(MUTED)
        self._species = Table(tonight, 4, "body")
        outside = Box(right, pad=12, gap=2).card()
        Text(outside, "Weather", "small").ink(MUTED)
        self._weather, self._minute = Text(outside), ""
        Text(outside, "Signal", "small").ink(MUTED)
        self._signal = Text(outside)

    def entered(self) -> None:
        self._minute = ""

    def update(self, view: View) -> None:
        self._doing.set(view["doing"]).ink(SKY if view["held"] else LEAF)
        self._why.set(view["why"])
        self._faults.show(view["faults"]).text.set(self.kit.say(f"Faults: {len(view['faults'])}"))
        self._mode.update(view)
        total = view["tonight"]["total"]
        self._total.set("–" if total is None else str(total))
        self._none.show(total is None)
        self._species.set(view["tonight"]["species"])
        if view["time"] != self._minute:  # Or the wind would make it flicker.
            self._minute = view["time"]
            self._weather.set(view["weather"])
        self._signal.set(view["signal"])


class Manual(Page):
    def __init__(self, parent: Widget, use: Services) -> None:
        super().__init__(parent, row=False)
        self._use = use
        top = Box(self, row=True).grow()
        self._mode = ModeSwitch(top, use)
        self._trap = Button(top, "Trap", self._toggle_trap, icon="PLAY").grow()
        Button(top, "Photo", self._photo, icon="IMAGE").grow()
        rows = [Box(self, row=True).grow() for _ in range(3)]
        buttons = (Button(rows[n // 3], "", partial(self._toggle, n)) for n in range(len(Actuator)))
        self._outputs = [(button.grow(), Text(button, font="small")) for button in buttons]

    def _send(self, heats: bool, **command: object) -> None:
        send = partial(self._use.command, lambda: None, **command)
        if heats and command["on"]:
            self._use.lock.guard(send)
        else:
            send()

    def _toggle(self, number: int) -> None:
        output = self._use.view()["outputs"][number]
        name = output["name"]
        self._send(name in HEATERS, action="actuator", name=name, on=not output["on"])

    def _toggle_trap(self) -> None:
        self._send(True, action="trap", on=not self._use.view()["trapping"])

    def _photo(self) -> None:
        toast = self._use.toast
        self._use.command(lambda: toast.tell("The photo is counted.", LEAF), action="capture")
        toast.tell("Taking the photo", SKY, 60)

    def update(self, view: View) -> None:
        self._mode.update(view)
        self._trap.lit(view["trapping"])
        for (button, state), output in zip(self._outputs, view["outputs"], strict=True):
            button.lit(output["on"]).text.set(output["label"])
            state.set(output["text"])


class Status(Page):
    def __init__(self, parent: Widget, _: Services) -> None:
        super().__init__(parent)
        self._trouble = Box(self, pad=12).card().grow(9).scrolling()
        self._faults = Text(self._trouble, font="small").wrapping()
        self._sensors = Table(Box(self, pad=12).card().grow(9), len(SENSOR_NAMES), gap=5)
        self._outputs = Table(Box(self, pad=12).card().grow(7), len(Actuator), gap=5)

    def update(self, view: View) -> None:
        faults = "\n\n".join(view["faults"])
        self._trouble.fill(BLUSH if faults else WHITE).ink(ALARM if faults else INK)
        self._faults.set(faults or self.kit.say("No faults."))
        self._sensors.set(view["sensors"])
        self._outputs.set([(output["label"], output["text"]) for output in view["outputs"]])
