"""Running trials, with or without a window."""

import contextlib
import sys
from collections.abc import Sequence
from typing import NamedTuple

from smartcab.environment import Environment
from tabrl.core.errors import TabrlError, number, whole
from tabrl.core.files import FilePath, write_csv
from tabrl.display.window import Window

LAST = 10  # trials that the summary shows apart


class Trial(NamedTuple):
    trial: int
    arrived: bool  # in time
    steps: int
    deadline: int
    net_reward: float
    violations: int


class Simulator:
    """Prints a line for each trial unless `quiet`, and writes them to the CSV file `log` if one is given."""

    def __init__(
        self,
        env: Environment,
        size: object = None,
        update_delay: float = 1.0,
        display: bool = True,
        log: FilePath | None = None,
        quiet: bool = False,
    ) -> None:
        self.env, self.display, self.log, self.quiet = env, display, log, quiet
        self.update_delay = number("update_delay", update_delay, 0)
        self.trials: list[Trial] = []
        self.quit = False

    def run(self, n_trials: int = 1) -> list[Trial]:
        """Returns the trials that were finished. Esc or Ctrl-C ends the run early."""
        count, first, self.quit = whole("n_trials", n_trials), len(self.trials), False
        self._write_log()  # a log that cannot be written is better found out now
        window = self._open_window()
        try:
            with contextlib.suppress(KeyboardInterrupt):
                while len(self.trials) < first + count and self._drive(window):
                    self._record()
        finally:
            if window:
                window.close()
            self._write_log()
        trials = self.trials[first:]
        self.quit = len(trials) < count
        if trials and not self.quiet:
            print(f"\n{_summary('All', trials)}\n{_summary('Last', trials[-LAST:])}")
        return trials

    def _open_window(self) -> Window | None:
        try:
            return Window("Smartcab", 1 / max(self.update_delay, 0.001)) if self.display else None
        except TabrlError as error:
            print(f"Running without a window: {str(error).removesuffix('; record a video instead')}.", file=sys.stderr)
            return None

    def _drive(self, window: Window | None) -> bool:
        """Returns False if the user quits."""
        env = self.env
        env.reset()
        while window is None or self._show(window):
            if env.done:
                return True
            env.step()
        return False

    def _show(self, window: Window) -> bool:
        from tabrl.worlds.pictures.smartcab import draw

        window.title = f"Smartcab, trial {len(self.trials) + 1}"
        state = self.env.primary_agent and self.env.primary_agent.state
        return window.show(
            draw(self.env.world, "" if state is None or not self.env.t else " ".join(str(state).split()))
        )

    def _record(self) -> None:
        env = self.env
        success, violations, _ = env.world.trial_metrics()
        trial = Trial(len(self.trials) + 1, bool(success), env.t, env.world.deadline, env.net_reward, int(violations))
        self.trials.append(trial)
        if not self.quiet:
            outcome = "arrived" if trial.arrived else "arrived late" if env.world.arrived else "did not arrive"
            print(
                f"Trial {trial.trial:3}: {outcome:14}  {trial.steps:3} steps of {trial.deadline}  "
                f"net reward {trial.net_reward:5.1f}  violations {trial.violations}"
            )

    def _write_log(self) -> None:
        if self.log:
            write_csv(self.log, Trial._fields, self.trials)


def _summary(label: str, trials: Sequence[Trial]) -> str:
    _, arrived, steps, _, reward, violations = map(sum, zip(*trials, strict=True))
    count = len(trials)
    return (
        f"{label} {count} trials: {arrived} arrived in time; a trial averaged {steps / count:.1f} steps, "
        f"net reward {reward / count:.1f} and {violations / count:.2f} violations."
    )
