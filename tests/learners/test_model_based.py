"""The learners that answer with the solution of a learned model."""

import gymnasium
import numpy as np
import pytest
from support import Corridor

import tabrl
from tabrl.core.state import resize
from tabrl.core.streams import Stream
from tabrl.learners.certainty_equivalence import LearnedModel, choices
from tabrl.learners.experience import Experience
from tabrl.learners.hidden_state import MarkovTest
from tabrl.learners.review import recommended
from tabrl.planning.objective import Objective


def model_of(*steps):
    """From (state, action, reward, next state or None for the end), with three actions and a start in state 0."""
    experience = Experience()
    resize(experience, 8, 3)
    experience.links, experience.tallies = np.zeros((99, 5), np.uint32), np.zeros((99, 2))
    for state, action, reward, after in steps:
        experience.add(3 * state + action, reward, state if after is None else after, after is None)
    return LearnedModel(experience, 3, np.eye(8)[0])


def answer(learned, objective):
    _, best = learned.best(objective)
    return learned.recommending(best.q, choices(best))


def test_the_model_has_the_frequencies_seen_and_only_the_states_acted_in():
    learned = model_of((0, 0, 1, 5), (0, 0, 3, 5), (0, 0, 2, None), (0, 2, 0, 5), (5, 1, 12, None))
    q = answer(learned, Objective(0.5))
    assert learned.rows.tolist() == [0, 5]
    assert q[[0, 0, 1], [0, 2, 1]] == pytest.approx([2 + 0.5 * 2 / 3 * 12, 0.5 * 12, 12])


@pytest.mark.parametrize("reward", [-1e6, 0, 1e-6])
def test_an_untried_action_is_never_recommended(reward):
    q = answer(model_of((0, 1, reward, None)), Objective(0.9))
    assert max(q[0, 0], q[0, 2]) < q[0, 1] == pytest.approx(reward)


def test_a_state_never_acted_in_is_no_free_exit_unless_episodes_keep_being_cut_off_there():
    ending, cut_off = [(0, 0, -5, None)], [(0, 1, -1, 7)]
    assert answer(model_of(*ending, *cut_off), Objective(0.9)).argmax() == 0
    assert answer(model_of(*ending, *cut_off * 2), Objective(0.9))[0, 1] == pytest.approx(-1)


@pytest.mark.parametrize(
    ("objective", "action"),
    [(Objective(0.5), 0), (Objective(horizon=4), 0), (Objective(horizon=5), 1), (Objective(average=True), 1)],
    ids=str,
)
def test_the_answer_is_for_the_objective(objective, action):
    """Staying pays 1 a step. Leaving pays nothing for three steps, and then 3 a step."""
    learned = model_of((0, 0, 1, 0), (0, 1, 0, 1), (1, 0, 0, 2), (2, 0, 0, 3), (3, 0, 3, 3))
    assert answer(learned, objective)[0].argmax() == action


def test_a_total_prefers_progress_to_waiting_and_survives_an_endless_gain():
    assert answer(model_of((0, 0, 0, 0), (0, 1, 1, None)), Objective()).argmax() == 1
    assert answer(model_of((0, 0, 1, 0), (0, 1, 5, None)), Objective()).argmax() == 0


@pytest.mark.parametrize(("few", "action"), [(2, 0), (50, 1)])
def test_a_close_call_goes_to_the_action_that_is_better_known(few, action):
    learned = model_of((0, 0, 0.9, None), (0, 1, 1, None))
    tries, deviations = np.array([[100, few, 0]]), 0.25 * np.array([[100, few, 0]])
    assert recommended(learned, Objective(0.9), tries, deviations)[1].tolist() == [action]


@pytest.mark.parametrize(("memory", "rejected"), [(0, False), (0.5, True)])
def test_the_markov_test_finds_outcomes_that_depend_on_the_step_before(memory, rejected):
    test, rng, before, tries = MarkovTest(), Stream(0), 0, [0, 0]
    resize(test, 1, 2)
    for _ in range(1000):
        action = rng.integers(2)
        tries[action] += 1
        test.add(action, tries[action], before if rng.random() < memory else rng.integers(2))
        before = action
    assert test.rejects() == rejected


def lock(scale=1.0):
    """Random play would need 3³⁰ steps to open it."""

    def move(state, action):
        opens = action == state % 3 and state == 29
        return [(1.0, (state + 1) % 30 * (action == state % 3), scale * opens, opens)]

    return tabrl.MDP.from_table([[move(state, action) for action in range(3)] for state in range(30)])


@pytest.mark.parametrize("agent", ["model-based", "r-max", "mbie", "posterior-sampling"])
@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_explorers_open_a_lock_whatever_the_scale_of_its_reward(agent, scale):
    assert tabrl.train(lock(scale), agent, steps=10_000).exact.gap_closed == pytest.approx(1)


class Line(gymnasium.Env):
    """It never ends. Action 1 moves along, and the far end pays; action 2 falls into a pit, for good."""

    observation_space, action_space = gymnasium.spaces.Discrete(8), gymnasium.spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = 7 if self.place == 7 or action == 2 else min(self.place + action, 6)
        return self.place, float(self.place == 6), False, False, {}


def test_it_resets_to_get_out_of_a_trap_and_stops_once_it_has_settled():
    run = tabrl.train(Line())
    assert [run.act(place) for place in range(6)] == [1] * 6
    assert (run.agent.name, run.unsettled, run.steps < 10_000) == ("model-based", "", True)


def test_a_ruinous_risk_elsewhere_does_not_blur_small_differences():
    arms = (
        [(1.0, 0, 1.0, False)],
        [(0.5, 0, 0.7, False), (0.5, 0, 1.5, False)],
        [(0.9, 0, 0, False), (0.1, 0, -1e9, True)],
    )
    assert tabrl.train(tabrl.MDP.from_table([arms]), steps=20_000).act(0) == 1


def test_it_plays_at_random_where_progress_is_hidden():
    assert tabrl.train(Corridor(), actions=3, steps=3000, states=lambda place: place > 2).evaluate(1).mean == 1


def test_it_says_why_it_has_not_settled():
    assert "still finding" in tabrl.train(lock(), steps=200).unsettled


def test_it_finds_its_way_though_the_step_limit_hides_most_states():
    """The state at the limit can never be tried, and must not keep it from learning which of two arms is better."""
    arms = [[(1.0, 1, 0, False)], *([(p, 0, 1, True), (1 - p, 0, 0, True)] for p in (0.45, 0.55))]
    corridor = [[[(1.0, min(state + 1, 19), 0, False)]] * 3 for state in range(1, 20)]
    run = tabrl.train(tabrl.MDP.from_table([arms, *corridor]), steps=4000, max_episode_steps=5)
    assert run.act(0) == 2
    assert run.step.learner.visits()[0, 1:].min() > 100


def test_where_the_observation_hides_something_it_does_better_than_its_model():
    """Minipong's level 2 does not show which way the ball is going. The model's own policy soon misses."""
    run = tabrl.train("minipong", tabrl.ModelBased(), level=2, steps=1_000_000)
    assert run.step.learner.hidden
    assert run.evaluate(20).truncated == 20


def test_neither_concluding_nor_saving_changes_how_a_run_goes_on():
    options = {"agent": tabrl.ModelBased(), "level": 2, "seed": 3}
    whole = tabrl.train("minipong", steps=30_000, **options)
    tabrl.train("minipong", steps=17_001, checkpoints=5, **options).save("run.npz")
    resumed = tabrl.load("run.npz").resume(steps=12_999)
    np.testing.assert_array_equal(whole.step.learner.visits(), resumed.step.learner.visits())
    np.testing.assert_array_equal(whole.q, resumed.q)


def river():
    """RiverSwim (Strehl and Littman, 2008)."""
    left = [[(1.0, max(state - 1, 0), 5.0 * (state == 0), False)] for state in range(6)]
    middle = [[(0.1, state - 1, 0, False), (0.6, state, 0, False), (0.3, state + 1, 0, False)] for state in range(1, 5)]
    right = [[(0.7, 0, 0, False), (0.3, 1, 0, False)], *middle, [(0.3, 5, 1e4, False), (0.7, 4, 0, False)]]
    return tabrl.MDP.from_table([list(moves) for moves in zip(left, right, strict=True)], [0, 0.5, 0.5, 0, 0, 0])


def six_arms():
    doors = [[(p, arm + 1, 0, False), (1 - p, 0, 0, False)] for arm, p in enumerate([1, 0.15, 0.1, 0.05, 0.03, 0.01])]
    stays = np.vstack([np.arange(6) != 4, np.eye(6, dtype=bool)[1:]]).tolist()
    pays = enumerate([50, 133, 300, 800, 1660, 6000])
    rooms = [[[(1.0, (room + 1) * stay, pay * stay, False)] for stay in stays[room]] for room, pay in pays]
    return tabrl.MDP.from_table([doors, *rooms])


def earned(mdp, agent, seeds):
    runs = (tabrl.train(mdp, agent, steps=5000, max_episode_steps=5000, seed=seed) for seed in range(seeds))
    return np.mean([run.episodes.returns.sum() for run in runs])


def test_mbie_earns_as_it_learns():
    assert earned(river(), tabrl.MBIE(r_max=10_000), 20) > 3.1e6
    assert earned(six_arms(), tabrl.MBIE(r_max=6000), 40) > 8e6


def test_r_max_recommends_from_its_model_and_not_from_its_optimism():
    assert tabrl.train(six_arms(), tabrl.RMax(), steps=500_000).exact.gap_closed > 0.95


def test_posterior_sampling_swims_the_river():
    assert earned(river(), tabrl.PosteriorSampling(), 10) > 2e6


def test_values_for_the_average_are_relative_to_the_start():
    swing = tabrl.MDP.from_table([[[(1, 1, 10.0, False)]], [[(1, 0, 12.0, False)]]], 0)
    assert tabrl.train(swing, average=True, steps=500).values == pytest.approx([0, 1], abs=0.01)


def test_an_untried_action_is_preferred_to_one_that_has_only_lost():
    """In each of 200 deals one move of two wins, so one try of either tells which."""
    deals = tabrl.MDP.from_table(
        {deal: {move: [(1.0, deal, float(move == deal % 2), True)] for move in (0, 1)} for deal in range(200)},
        start=np.full(200, 1 / 200),
    )
    run = tabrl.train(deals, tabrl.ModelBased(), steps=150)
    met = np.flatnonzero(run.visits.sum(axis=1))
    assert (run.visits[met].sum(axis=1) == 1).sum() > 30
    assert [run.act(int(deal)) for deal in met] == list(met % 2)
