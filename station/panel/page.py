"""What every page is, and what it may use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from .calls import Calls, View
from .dialogs import Dialog, Lock, Toast
from .widgets import GAP, Action, Box, Button, Widget


@dataclass
class Services:
    calls: Calls
    toast: Toast
    dialog: Dialog
    lock: Lock
    view: Callable[[], View]
    refresh: Action
    go_to: Callable[[str], None]

    def command(self, then: Action = lambda: None, **command: object) -> None:
        def answered(answer: View) -> None:
            self.toast.tell(answer["problem"]) if answer["problem"] else then()
            self.refresh()

        self.toast.hide()
        self.calls.ask("POST view/command", answered, command | {"expires": self.view()["expires"]})


class Page(Box):
    def __init__(self, parent: Widget, *, row: bool = True) -> None:
        super().__init__(parent, row=row, pad=GAP)
        self.grow().show(False)

    def entered(self) -> None:
        pass

    def update(self, view: View) -> None:
        """Each second, while it is shown."""


class ModeSwitch:
    def __init__(self, row: Box, use: Services) -> None:
        def choose(mode: str) -> None:
            use.command(action="set_mode", mode=mode)

        self._buttons = {
            mode: Button(row, label, partial(choose, mode)).grow()
            for mode, label in (("auto", "Auto mode"), ("manual", "Manual mode"))
        }

    def update(self, view: View) -> None:
        for mode, button in self._buttons.items():
            button.lit(view["mode"] == mode)
