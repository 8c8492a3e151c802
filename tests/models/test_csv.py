import contextlib
import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import written

import tabrl

CLEAN = """state,action,next_state,reward,probability
NA,wait,NA,0.5,0.75
NA,wait,Café,1.5,0.25
NA,sell,sold,2,1
Café,sell,sold,1200.25,1
"""


def model(text, **options):
    return tabrl.MDP.from_csv(written("model.csv", text), **options)


def answer(text):
    return [tuple(row) for row in tabrl.solve(model(text), 0.5).policy_table()]


def test_the_answer_is_in_the_users_names():
    waiting = (0.75 + 0.5 * 0.25 * 1200.25) / (1 - 0.5 * 0.75)
    assert answer(CLEAN) == [("NA", "wait", pytest.approx(waiting), ""), ("Café", "sell", 1200.25, "")]
    run = tabrl.train(model(CLEAN), tabrl.QLearning(gamma=0.5), steps=100_000)
    assert (run.act("NA"), run.act("Café"), run.exact.gap_closed) == ("wait", "sell", pytest.approx(1))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("state,action,next_state,reward", " State,ACTION,Next State ,Reward (€)"),
        "Stock model,,,,\n,,,,\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("Café,sell", "Cafe\u0301,sell"),
        CLEAN.replace("1200.25", '"1,200.25"').replace("0.75", "75%").replace("0.25\n", "1/4\n"),
        "\n".join(f"{number or 'id'},{line}" for number, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_answer(text):
    assert answer(text) == answer(CLEAN)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.75", "0.7"), "line 2: the probabilities of action 'wait' in state 'NA' sum to 0.95"),
        (CLEAN.replace("1.5", "lots"), "line 3: the reward 'lots' is not a finite number"),
        (CLEAN.replace("1.5", "nan"), "line 3: the reward 'nan'"),
        (CLEAN.replace("1.5", ""), "line 3: the reward ''"),
        (CLEAN.replace("1.5", "1,5"), "line 3 has 6 values"),
        (CLEAN.replace("NA,sell", ",sell"), "line 4 has no state"),
        (CLEAN.replace("Café,sell", "café,sell"), "differ only in case"),
        (CLEAN.replace("reward", "pay"), "no header with the column reward"),
        (CLEAN.replace("probability", "probabilty"), "call it 'probability'"),
        ("state;action;next_state;reward\na;b;c;1.234", "line 2: '1.234' could hold a decimal mark or a thousands"),
        (CLEAN.partition("\n")[0], "no rows"),
        ("", "no header"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(tabrl.TabrlError, match=f"model.csv: .*{message}"):
        model(text)


def test_logged_transitions_become_frequencies():
    mdp = model("state,action,next_state,reward,terminated\na,go,a,1,no\na,go,a,3,no\na,go,a,1,no\na,go,a,8,yes")
    assert tabrl.solve(mdp, 1).start_value == pytest.approx(13)


def test_the_start_can_be_named():
    assert tabrl.solve(model(CLEAN, start="Café")).start_value == 1200.25
    with pytest.raises(tabrl.TabrlError, match="did you mean 'Café'"):
        model(CLEAN, start="Cafe")


def test_names_stay_text_when_written():
    tabrl.solve(model("state,action,next_state,reward\n=1+1,@go,end,-1")).policy_table().to_csv("policy.csv")
    with open("policy.csv", encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1] == ["'=1+1", "'@go", "-1.0", ""]


@settings(max_examples=500)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(',;\t"\n\r\0 .-1e%/(é#', max_size=6))
def test_any_edit_gives_a_sound_model_or_a_clear_error(at, cut, text):
    with contextlib.suppress(tabrl.TabrlError):
        mdp = model(CLEAN[:at] + text + CLEAN[at + cut :])
        assert mdp.probability.sum() == pytest.approx(mdp.allowed.sum())
