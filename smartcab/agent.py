"""tabrl's own three drivers. Run `python -m smartcab.agent --help` for the ways to try them."""

import random
import sys
from pathlib import Path
from typing import Annotated

import typer

import tabrl
from smartcab.environment import Agent, Environment, Move, Place
from smartcab.planner import RoutePlanner
from smartcab.simulator import Simulator
from tabrl.core.errors import unknown
from tabrl.core.streams import derive


class RandomAgent(Agent):
    """Takes any of the four actions. The other drivers build on its senses."""

    def __init__(self, env: Environment) -> None:
        super().__init__(env)
        self.planner = RoutePlanner(env, self)
        self.random = random.Random(derive(env.seed, "driver"))

    def reset(self, destination: Place | None = None, testing: bool = False) -> None:
        self.planner.route_to(destination)

    def look(self) -> dict[str, Move]:
        inputs, self.next_waypoint = self.env.sense(self), self.planner.next_waypoint()
        self.state = inputs["light"], self.next_waypoint
        return inputs

    def update(self, t: int = 0) -> None:
        self.look()
        self.env.act(self, self.random.choice(self.env.valid_actions))


class LearningAgent(RandomAgent):
    """Random/Initiated: picks a legal action at random, and repeats a move for as long as its reward keeps rising."""

    def reset(self, destination: Place | None = None, testing: bool = False) -> None:
        super().reset(destination)
        self.state, self.last_reward = "Random", 0.0
        self.last_move: Move = None

    def update(self, t: int = 0) -> None:
        mode, inputs = self.state, self.look()
        legal: list[Move]
        if inputs["light"] == "red":
            legal = [None] if inputs["oncoming"] == "left" else [None, "right"]
        else:
            legal = ["forward", "right"] if inputs["oncoming"] == "forward" else ["forward", "right", "left"]
        action = self.last_move if mode == "Initiated" else self.random.choice(legal)
        reward, self.state = self.env.act(self, action), mode
        if action is not None:
            self.state = "Initiated" if reward > self.last_reward else "Random"
            self.last_move, self.last_reward = action, reward


class QLearningAgent(RandomAgent):
    """Q-learning on the state (light, waypoint). `learner.run` holds its table."""

    def __init__(
        self, env: Environment, alpha: float = 0.9, gamma: float = 0.35, epsilon: float = 0.0, initial_q: float = 20.0
    ) -> None:
        super().__init__(env)
        self.learner = tabrl.Stepper(
            tabrl.QLearning(alpha, gamma, epsilon, initial_q),
            actions=env.valid_actions,
            seed=derive(env.seed, "driver"),
        )
        self.reward = 0.0

    def update(self, t: int = 0) -> None:
        # A move is learned from at the next turn, once the lights and the traffic have had theirs.
        self.look()
        action = self.learner.step(self.state, self.reward) if t else self.learner.start(self.state)
        self.reward = self.env.act(self, action)
        out_of_time = self.env.enforce_deadline and t + 1 >= self.env.world.deadline + self.env.world.grace
        if self.env.done or out_of_time:
            self.look()
            self.learner.step(self.state, self.reward, terminated=self.env.done, truncated=out_of_time)


DRIVERS = {"random": RandomAgent, "initiated": LearningAgent, "q-learning": QLearningAgent}


def run(
    agent: Annotated[str, typer.Option(help="random, initiated or q-learning.")] = "q-learning",
    rules: Annotated[str, typer.Option(help="classic, revised or city.")] = "classic",
    trials: Annotated[int, typer.Option(help="How many trips to drive.")] = 100,
    deadline: Annotated[bool, typer.Option(help="Whether the deadline ends a trial.")] = True,
    display: Annotated[bool, typer.Option(help="Whether to open a window, where there is a display.")] = True,
    delay: Annotated[float, typer.Option(help="Seconds between steps in the window.")] = 0.5,
    log: Annotated[Path | None, typer.Option(help="A CSV file for the trial lines.")] = None,
    seed: Annotated[int | None, typer.Option(help="Makes the run repeatable.")] = None,
) -> None:
    """Drive the cab with one of tabrl's own drivers. To run a file of your own: python -m smartcab FILE"""
    drivers = DRIVERS | {driver.__name__.lower(): driver for driver in DRIVERS.values()}
    if agent.lower() not in drivers:
        raise unknown("agent", agent, DRIVERS)
    env = Environment(seed=seed, rules=rules)
    # The course starts a student's own driver with these very words, so say whose this is.
    print(f"This is tabrl's own {agent} driver. To run yours: python -m smartcab path/to/agent.py", file=sys.stderr)
    env.set_primary_agent(env.create_agent(drivers[agent.lower()]), enforce_deadline=deadline)
    Simulator(env, update_delay=delay, display=display, log=log).run(n_trials=trials)


if __name__ == "__main__":
    from tabrl.cli.main import launch, new_app

    app = new_app()
    app.command()(run)
    launch(app, "smartcab.agent")
