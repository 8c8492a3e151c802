import contextlib
import csv
import io
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import written

import tabrl
from tabrl.planning.objective import Objective

CLEAN = """state,action,next_state,reward,probability
NA,wait,NA,0.5,0.75
NA,wait,Café,1.5,0.25
NA,sell,sold,2,1
Café,sell,sold,1200.25,1
"""
HEAD = "state,action,next_state,reward"


def model(text, **options):
    return tabrl.MDP.from_csv(written("model.csv", text), **options)


def contents(mdp):
    return mdp.observations, mdp.choices, [array.tolist() for array in mdp.arrays().values()]


def value(text, gamma, **options):
    return Objective(gamma).solve(model(text, **options)).start_value


def test_the_answer_is_in_the_users_names():
    waiting = (0.75 + 0.5 * 0.25 * 1200.25) / (1 - 0.5 * 0.75)
    answer = [tuple(row) for row in tabrl.solve(model(CLEAN), 0.5).policy_table()]
    assert answer == [("NA", "wait", pytest.approx(waiting), ""), ("Café", "sell", 1200.25, "")]
    run = tabrl.train(model(CLEAN), tabrl.QLearning(gamma=0.5), steps=100_000)
    assert (run.act("NA"), run.act("Café"), run.exact.gap_closed) == ("wait", "sell", pytest.approx(1))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1\xa0200"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(HEAD, " State,ACTION,Next State ,Reward (€)"),
        CLEAN.replace(HEAD, "s,a,s',r"),
        CLEAN.replace(HEAD, "from_state,decision,to_state,payoff"),
        "Stock model,,,,\n,,,,\n" + CLEAN.replace("\n", "\n\n,,,,\n"),
        'The "best" model, by state and action\n' + CLEAN.replace("NA,sell", "# for now\nNA,sell"),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", ',"two\nlines"\n'),
        CLEAN.replace("Café,sell", "Cafe\u0301,sell"),
        CLEAN.replace("1200.25", '"1,200.25"').replace("0.75", "75%").replace("0.25\n", "1/4\n"),
        CLEAN.replace("0.75", "75").replace("0.25\n", "25\n").replace(",1\n", ",100\n"),
        "\n".join(f"{number or 'id'},{line}" for number, line in enumerate(CLEAN.splitlines())),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_model(text):
    assert contents(model(text)) == contents(model(CLEAN))


def test_every_kind_of_table_gives_the_same_model():
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False)
    frame.to_parquet("model.parquet")
    with pd.ExcelWriter("model.xlsx") as book:
        pd.DataFrame({"about": ["this book"]}).to_excel(book, sheet_name="Cover")
        frame.to_excel(book, sheet_name="Model", startrow=2, startcol=1, index=False)
    for source in frame, frame.set_index(["state", "action"]), "model.parquet", Path("model.xlsx"):
        assert contents(tabrl.MDP.from_file(source)) == contents(model(CLEAN))


def test_a_workbook_with_two_tables_needs_a_sheet():
    frame = pd.read_csv(io.StringIO(CLEAN), keep_default_na=False)
    with pd.ExcelWriter("model.xlsx") as book:
        frame.to_excel(book, sheet_name="2023")
        frame.assign(reward=1).to_excel(book, sheet_name="2024")
    with pytest.raises(tabrl.TabrlError, match="'2023' and '2024' both hold a table; choose one with sheet="):
        tabrl.MDP.from_file("model.xlsx")
    assert set(tabrl.MDP.from_file("model.xlsx", sheet=2024).reward) == {1}


@pytest.mark.parametrize(
    ("name", "message"), [("a.xlsx", "it is damaged"), ("a.parquet", "it is damaged"), ("a.xls", r"save it as \.xlsx")]
)
def test_a_file_that_is_not_what_it_says(name, message):
    with pytest.raises(tabrl.TabrlError, match=message):
        tabrl.MDP.from_file(written(name, CLEAN))


@pytest.mark.parametrize(
    ("text", "gamma", "expected"),
    [
        *((f"{HEAD},{name}\na,go,win,10,0.1\na,go,lose,0,0.9", 0.9, 1) for name in ("transition_probability", "probs")),
        (f"{HEAD},count\na,go,win,10,0.1\na,go,lose,0,0.9", 0.9, 1),
        (f"{HEAD},count\na,go,win,10,1\na,go,lose,0,9", 0.9, 1),
        *((f"{HEAD},{name}\na,go,a,1,True", 0.9, 1) for name in ("is_done", "dones", "is_terminal")),
        (f"{HEAD},done,truncated\na,go,a,1,False,False\na,go,a,1,True,True", 0.9, 10),
        (f"{HEAD},terminated,truncated,done\na,go,a,1,False,False,False\na,go,a,1,False,True,True", 0.9, 10),
        (f"{HEAD},terminated\na,go,a,1,no\na,go,a,3,no\na,go,a,1,no\na,go,a,8,yes", 1, 13),
        (f"{HEAD}\na,go,end,0\na,go,end,0\na,go,end,18", 0.9, 6),
        ("s,a,r,sp\n1,1,0,2\n2,1,4,3", 1, 4),
        ("idstatefrom,idaction,idstateto,probability,reward\n0,0,0,1,1\n0,1,1,1,0\n1,0,1,1,3", 0.9, 27),
        (f",{HEAD},done\n0,0,0,1.0,1,False\n1,1,0,,2,True", 1, 3),
        (f"# {HEAD},done\n0.0e+00,0,1.0e+00,1,0\n1,0,NA,2,1", 1, 3),
        ("State_1,State_2,Action,Reward,NextState_1,NextState_2\n2,wet,eat,1,1,dry\n1,dry,eat,1,0,dry", 1, 2),
        ("x,y,action,reward,next_x,y_next\n2,wet,eat,1,1,dry\n1,dry,eat,1,0,dry", 1, 2),
        ("state,action,next_state,cost,probability\na,x,a,1,1", 0.9, -10),
        (f"{HEAD}\nroom A,go,room B,1\nroom B,go,room C,1", 1, 2),
        (f"{HEAD}\nworn,go,old,1\nold,sell,sold,1\nold,bet,won,2", 1, 3),
    ],
)
def test_the_usual_headings_are_known(text, gamma, expected):
    assert value(text, gamma) == pytest.approx(expected)


def test_any_headings_can_be_named_as_text_or_lists():
    text = "Lager,Tag,Wahl,Lager2,Tag2,Kosten,W,Notiz\n1,Mo,a,0,Di,4,0.5,\n1,Mo,a,1,Di,2,0.5,\n1,Di,a,0,Di,1,1,"
    options = {"action": "wahl", "cost": "Kosten", "probability": "W", "start": "1,Di"}
    mdp = model(text, state="Lager, Tag", next_state=["Lager2", "Tag2"], **options)
    assert (mdp.observations, mdp.dimensions) == ([(0, "Di"), (1, "Mo"), (1, "Di")], ["Lager", "Tag"])
    assert mdp.costs and mdp.start.tolist() == [0, 0, 1] and mdp.reward.tolist() == [-4, -2, -1]
    assert mdp.notes[:3] == ["Read as a model.", "Taken as terminal: (0, 'Di').", "Columns not used: 'Notiz'."]


def test_numbers_are_numbers_and_text_is_text():
    mdp = model(f"{HEAD}\n1,0,end,5\n1,1,007,0\n0,0,0.5,0\n0,1,1.0,7")
    assert (mdp.observations, mdp.choices, mdp.start.argmax()) == ([0, 0.5, 1, "end", "007"], [0, 1], 2)
    frame = pd.DataFrame({"state": ["1"], "action": ["2"], "next_state": ["3"], "reward": [1]})
    assert tabrl.MDP.from_file(frame).observations == ["1", "3"]
    assert tabrl.MDP.from_file(frame.assign(state=1)).observations == [1, 3]


def test_a_state_that_stays_put_and_pays_nothing_ends_the_episode():
    mdp = model(f"{HEAD},probability\na,go,end,1,1\na,wait,a,0,1\nend,stay,end,0,1")
    assert mdp.terminated.tolist() == [True, False, True]


TYPO = f"{HEAD},probability\nnew,run,new,100,0.8\nnew,run,wron,100,0.2\nworn,run,new,70,1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("0.75", "0.7"), "line 2: the probabilities of action 'wait' in state 'NA' sum to 0.95"),
        (CLEAN.replace("1.5", "lots"), "line 3: the reward 'lots' is not a finite number"),
        (CLEAN.replace("1.5", "nan"), "line 3: the reward 'nan'"),
        (CLEAN.replace("1.5", "$1.5"), "line 3: .* no unit or currency sign"),
        (CLEAN.replace("1.5", ""), "line 3 has no reward"),
        (CLEAN.replace("1.5", "1,5"), "line 3 has 6 values"),
        (CLEAN.replace("0.5,0.75", "0,5,0,75"), "line 2 has 7 values"),
        ("title\n" + CLEAN.replace("1.5,0.25", "1,5,0,25"), "line 4 has 7 values"),
        (CLEAN.replace("NA,sell", ",sell"), "line 4 has no state"),
        (CLEAN.replace("NA,sell", "NA,"), "line 4 has no action"),
        (CLEAN.replace("sold,2", ",2"), "line 4 has no next state"),
        (CLEAN.replace("Café,sell", "café,sell"), "differ only in case"),
        (CLEAN.replace("Café,sell", "Café,sell."), "'sell' and 'sell.' differ only in case or spelling"),
        (f"{HEAD}\n1.1,go,1.10,0", "'1.1' and '1.10' differ only"),
        (f"{HEAD}\n1,go,2,0\n#N/A,go,1,0", "line 3 has no state"),
        (CLEAN.replace("reward", "pay"), "no header with the column reward .* reward= or cost="),
        (CLEAN.replace("probability", "probabilty"), "call it 'probability'"),
        (CLEAN.replace("probability", "W"), "give probability='W' if it is that"),
        (CLEAN.replace("next_state", "then"), "no next state; say which column"),
        (CLEAN.replace("probability", "prob,p"), "two probability columns"),
        (CLEAN.replace("reward,probability", "profit,cost"), "only one of 'profit' and 'cost'"),
        (f"{HEAD},end\na,go,a,1,True", "give terminated='end' if it is that, and terminated=False if not"),
        (f"{HEAD},weight\na,go,win,10,1\na,go,lose,0,9", "give count='weight' if it is that"),
        (f"{HEAD},month,next_month\na,go,a,1,1,2\na,go,a,5,2,1", "look like a part of the state"),
        (f"{HEAD},done\na,go,a,1,maybe", "line 2: done is 'maybe'"),
        (f'{HEAD},note\na,slow,end,1,"first try\na,fast,end,9,ok', "line 2 opens a quote that is never closed"),
        (f'{HEAD},note\na,go,end,0,sunny\na,go,end,0,"\na,go,end,18,"', "line 3 opens a quote that takes in"),
        (TYPO, "line 3 has 'wron', which looks like a slip for 'worn'"),
        (TYPO.replace("wron", "worn") + "\nwornn,fix,new,0,1", "line 5 has 'wornn'"),
        ("state;action;next_state;reward\na;b;c;1.234", "line 2: '1.234' could hold a decimal mark or a thousands"),
        (CLEAN.partition("\n")[0], "no rows"),
        ("", "no header"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, message):
    with pytest.raises(tabrl.TabrlError, match=f"model.csv: .*{message}"):
        model(text)


def test_a_name_that_looks_like_a_slip_can_be_confirmed():
    assert value(TYPO, 1, terminal="wron") == pytest.approx(500)


def test_the_start_can_be_named():
    assert value(CLEAN, 0.9, start="Café") == 1200.25
    with pytest.raises(tabrl.TabrlError, match="did you mean 'Café'"):
        model(CLEAN, start="Cafe")
    with pytest.raises(tabrl.TabrlError, match="unknown option 'starts'; did you mean 'start'"):
        model(CLEAN, starts="Café")


def test_names_stay_text_when_written():
    tabrl.solve(model(f"{HEAD}\n=1+1,@go,end,-1")).policy_table().to_csv("policy.csv")
    with open("policy.csv", encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[1][:3] == ["'=1+1", "'@go", "-1.0"]


@settings(max_examples=300)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text(',;\t"\n\r\0 .-1e%/(é#', max_size=6))
def test_any_edit_gives_a_sound_model_or_a_clear_error(at, cut, text):
    with contextlib.suppress(tabrl.TabrlError):
        mdp = model(CLEAN[:at] + text + CLEAN[at + cut :])
        assert mdp.probability.sum() == pytest.approx(mdp.allowed.sum())
