"""The touchscreen in a window on a desktop, with the mouse for a finger."""

import numpy as np
import pygame

from station.errors import StationError
from station.vision.photo import Picture

from .display import Touch


class Window:
    attend_s = 0.02

    def __init__(self, size: tuple[int, int]) -> None:
        self.size, self._changed = size, False
        try:
            pygame.display.init()
            self._window = pygame.display.set_mode(size)
        except pygame.error as error:
            raise StationError(f"No window can be opened: {error}. Try --browser.") from None
        pygame.display.set_caption("Corn pest station")
        self._frame, self._dark = pygame.Surface(size), False

    def start(self, touch: Touch) -> None:
        self._touch = touch

    def attend(self) -> None:
        for event in pygame.event.get():
            if event.type == pygame.QUIT:
                raise KeyboardInterrupt
            if event.type in (pygame.MOUSEBUTTONDOWN, pygame.MOUSEBUTTONUP) and event.button == 1:
                self._touch(event.pos[0], event.pos[1], event.type == pygame.MOUSEBUTTONDOWN)
            elif event.type == pygame.MOUSEMOTION and event.buttons[0]:
                self._touch(event.pos[0], event.pos[1], True)
            self._changed |= event.type == pygame.WINDOWEXPOSED
        if self._changed:
            self._window.blit(self._frame, (0, 0))
            if self._dark:
                self._window.fill((60, 60, 60), special_flags=pygame.BLEND_MULT)
            pygame.display.flip()
            self._changed = False

    def show(self, left: int, top: int, bgrx: Picture) -> None:
        rgb = np.ascontiguousarray(bgrx[..., 2::-1])
        self._frame.blit(pygame.image.frombuffer(rgb.data, rgb.shape[1::-1], "RGB"), (left, top))
        self._changed = True

    def light(self, share: float) -> None:
        self._changed |= self._dark != (share == 0)
        self._dark = share == 0
