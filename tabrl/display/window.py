import os
import sys
import time
from typing import Any

from tabrl.core.arrays import AnyArray
from tabrl.core.errors import TabrlError, require


def load_pygame() -> Any:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # it would go to standard output, among the results
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        os.environ.setdefault("SDL_VIDEODRIVER", "x11,offscreen")  # looking for Wayland would print an error
    return require("pygame", "video")


class Window:
    """Shows frames at a steady pace. Space pauses, → steps while paused, ↑ and ↓ change the speed, and Esc quits."""

    def __init__(self, title: str, fps: float) -> None:
        self.pygame, self.title, self.fps = load_pygame(), title, fps
        try:
            self.pygame.display.init()
            driver = self.pygame.display.get_driver()
        except self.pygame.error:
            driver = ""
        # With no display, SDL falls back to drawing where nobody can see.
        if not driver or (driver in ("offscreen", "dummy") and os.environ.get("SDL_VIDEODRIVER") != driver):
            raise TabrlError("there is no display to open a window on; record a video instead")
        self.screen: Any = None
        self.paused, self.due = False, 0.0

    def show(self, frame: AnyArray) -> bool:
        """Waits until the frame's time is up. Returns False, and closes the window, if the user has quit."""
        pygame, size = self.pygame, frame.shape[1::-1]
        if self.screen is None or self.screen.get_size() != size:
            self.screen = pygame.display.set_mode(size)
        self._retitle()
        pygame.surfarray.blit_array(self.screen, frame.swapaxes(0, 1))
        pygame.display.flip()
        while True:
            for event in pygame.event.get():
                key = event.key if event.type == pygame.KEYDOWN else None
                if event.type == pygame.QUIT or key == pygame.K_ESCAPE:
                    self.close()
                    return False
                if key == pygame.K_RIGHT and self.paused:
                    return True
                self._handle(key)
            if not self.paused and time.monotonic() >= self.due + 1 / self.fps:
                self.due = time.monotonic()
                return True
            pygame.display.flip()
            time.sleep(min(0.02, 0.25 / self.fps))

    def _handle(self, key: int | None) -> None:
        pygame = self.pygame
        if key == pygame.K_SPACE:
            self.paused = not self.paused
        elif key in (pygame.K_UP, pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS):
            self.fps = min(self.fps * 2, 1024)
        elif key in (pygame.K_DOWN, pygame.K_MINUS, pygame.K_KP_MINUS):
            self.fps = max(self.fps / 2, 0.25)
        else:
            return
        self._retitle()

    def _retitle(self) -> None:
        pace = "paused" if self.paused else f"{self.fps:g} steps/s"
        caption = f"{self.title} - {pace} - Space pauses, Up/Down for speed, Esc quits"
        if caption != self.pygame.display.get_caption()[0]:
            self.pygame.display.set_caption(caption)

    def close(self) -> None:
        self.pygame.display.quit()
