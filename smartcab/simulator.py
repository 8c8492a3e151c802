"""Running trials, with or without a window."""

import itertools
import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from smartcab import logs
from smartcab.environment import Environment
from tabrl.core.errors import TabrlError, number, whole
from tabrl.core.files import FilePath, write_csv
from tabrl.display.window import Window

LAST = 10  # trials that the summary shows apart
LEAST_TRAINING = 20
PATIENCE = 20_000  # training trials in which ε must reach a new low, or it is taken never to reach the tolerance


class Trial(NamedTuple):
    trial: int
    arrived: bool  # in time
    steps: int
    deadline: int
    net_reward: float
    violations: int


class Simulator:
    """Runs an environment's primary agent through trials, printing a line for each and a summary.

    update_delay: seconds between steps in the window; 1, or 2 for a driver of 2017. With no window there is no delay.
    display: whether to open a window, where there is a display.
    log_metrics: write the course's files in logs/. `optimized` names a learner's "improved" in place of "default".
    log: a CSV file for the trial lines.
    quiet: print nothing.

    `size`, `frame_delay` and `live_plot` are taken, as some versions of the course had them, and have no effect.

    >>> from smartcab.agent import RandomAgent
    >>> env = Environment()
    >>> env.set_primary_agent(env.create_agent(RandomAgent), enforce_deadline=True)
    >>> len(Simulator(env, display=False, quiet=True).run(n_trials=3))
    3
    """

    def __init__(
        self,
        env: Environment,
        size: object = None,
        update_delay: float | None = None,
        display: bool = True,
        log_metrics: bool = False,
        optimized: bool = False,
        *,
        log: FilePath | None = None,
        quiet: bool = False,
        frame_delay: object = None,
        live_plot: object = None,
    ) -> None:
        self.env, self.display, self.log, self.quiet = env, display, log, quiet
        usual_delay = 2.0 if env.edition == 2017 else 1.0
        self.update_delay = usual_delay if update_delay is None else number("update_delay", update_delay, 0)
        self.log_metrics, self.optimized = log_metrics, optimized
        name = logs.log_name(self._learning(), optimized)
        self.log_filename, self.table_filename = f"{name}.csv", f"{name}.txt"
        self.trials: list[Trial] = []
        self.grades: dict[str, str] = {}  # of the last run's testing trials, under the city rules
        self.quit = False
        self._rows: list[dict[str, Any]] = []

    def run(self, *ordered: Any, n_trials: int | None = None, tolerance: float = 0.05, n_test: int = 0) -> list[Trial]:
        """Train, then test. Returns the trials that were finished; Esc or Ctrl-C ends the run early.

        n_trials: how many training trials. Without it a driver of 2016 gets one. A driver of 2017 gets 20 and, if it
            is `learning`, more until its `epsilon` is below `tolerance`.
        n_test: how many testing trials.

        By position they are (n_trials) or, for a driver of 2017, (tolerance, n_test).
        """
        if self.env.edition == 2017:
            tolerance, n_test = ordered + (tolerance, n_test)[len(ordered) :]
        else:
            (n_trials,) = ordered or (1 if n_trials is None else n_trials,)
        first, tests = len(self.trials), range(1, whole("n_test", n_test) + 1)
        if n_trials is None:
            training = self._until(number("tolerance", tolerance))
        else:
            training = iter(range(first + 1, first + 1 + whole("n_trials", n_trials)))
        self.quit, self.grades = False, {}
        self._write_logs()  # a log that cannot be written is better found out now
        window, measures = self._open_window(), []
        try:
            for trial, testing in itertools.chain(
                zip(training, itertools.repeat(False)), zip(tests, itertools.repeat(True))
            ):
                self._drive(trial, testing, window)
                if self.quit:
                    break
                self._record(trial, testing)
                if testing:
                    measures.append(self.env.world.measure())
        except KeyboardInterrupt:
            self.quit = True
        finally:
            if window:
                window.close()
            self._write_logs()
        if measures:
            self.grades = self.env.world.grades(dict(zip(self.env.world.metrics, np.mean(measures, 0), strict=True)))
        trials = self.trials[first:]
        if not self.quiet:
            self._summarise(trials[: len(trials) - len(measures)], trials[len(trials) - len(measures) :])
        return trials

    def _learning(self) -> bool:
        return bool(getattr(self.env.primary_agent, "learning", False))

    def _until(self, tolerance: float) -> Iterator[int]:
        """The numbers of the training trials of 2017."""
        yield from range(1, LEAST_TRAINING + 1)
        driver: Any = self.env.driver()
        lowest, since = math.inf, 0
        for trial in itertools.count(LEAST_TRAINING + 1):
            if not self._learning() or driver.epsilon < tolerance:
                return
            if driver.epsilon < lowest:
                lowest, since = driver.epsilon, trial
            if trial - since >= PATIENCE:
                raise TabrlError(
                    f"training would never end: epsilon has not fallen below {lowest:g} in {PATIENCE:,} trials, and "
                    f"the tolerance is {tolerance:g}; lower epsilon in the driver's reset, or raise the tolerance"
                )
            yield trial

    def _open_window(self) -> Window | None:
        try:
            return Window("Smartcab", 1 / max(self.update_delay, 0.001)) if self.display else None
        except TabrlError as error:
            print(f"Running without a window: {str(error).removesuffix('; record a video instead')}.", file=sys.stderr)
            return None

    def _drive(self, trial: int, testing: bool, window: Window | None) -> None:
        env = self.env
        env.reset(testing)
        if window:
            window.title = f"Smartcab, {self._kind(testing).lower()} {trial}"
        while not self.quit:
            if window and not self._show(window):
                self.quit = True
            elif env.done:
                return
            else:
                env.step()

    def _show(self, window: Window) -> bool:
        """Returns False if the user quits."""
        from tabrl.worlds.pictures.smartcab import draw

        state = self.env.step_data.get("state")
        return window.show(draw(self.env.world, "" if state is None else " ".join(str(state).split())))

    def _kind(self, testing: bool) -> str:
        return "Testing trial" if testing else "Training trial" if self.env.edition == 2017 else "Trial"

    def _record(self, count: int, testing: bool) -> None:
        env, data = self.env, self.env.trial_data
        violations = sum(data["actions"].values()) - data["actions"][0]
        trial = Trial(count, bool(data["success"]), env.t, data["initial_deadline"], data["net_reward"], violations)
        self.trials.append(trial)
        if self.log_metrics:
            self._rows.append(data | {"trial": count})
        if not self.quiet:
            outcome = "arrived" if trial.arrived else "arrived late" if env.world.arrived else "did not arrive"
            print(
                f"{self._kind(testing)} {count:3}: {outcome:14}  {trial.steps:3} steps of {trial.deadline}  "
                f"net reward {trial.net_reward:6.1f}  violations {trial.violations}"
            )

    def _write_logs(self) -> None:
        if self.log:
            write_csv(self.log, Trial._fields, self.trials)
        if self.log_metrics:
            logs.write_trials(self.log_filename, self._rows)
            if self._learning():
                logs.write_table(self.table_filename, getattr(self.env.primary_agent, "Q", {}))

    def _summarise(self, training: Sequence[Trial], testing: Sequence[Trial]) -> None:
        kind = f"{self._kind(False).lower()}s"
        groups = ("All", training, kind), ("Last", training[-LAST:], kind), ("All", testing, "testing trials")
        lines = [f"{which} {len(trials)} {kind}: {_averages(trials)}" for which, trials, kind in groups if trials]
        if self.log_metrics:
            lines.append(f"Wrote {self.log_filename}{f' and {self.table_filename}' if self._learning() else ''}.")
        if self.grades:
            lines.append(f"Grades: {', '.join(f'{name} {grade}' for name, grade in self.grades.items())}.")
        elif self.env.edition == 2017 and not testing and not self.quit:
            lines.append("There are no safety and reliability grades without testing trials; give run an n_test.")
        if lines:
            print("", *lines, sep="\n")


def _averages(trials: Sequence[Trial]) -> str:
    _, arrived, steps, _, reward, violations = map(sum, zip(*trials, strict=True))
    count = len(trials)
    return (
        f"{arrived} arrived in time; a trial averaged {steps / count:.1f} steps, "
        f"net reward {reward / count:.1f} and {violations / count:.2f} violations."
    )
