import csv
import os
from pathlib import Path

import pytest

from tabrl import TabrlError
from tabrl.core.files import replacing, write_csv


def test_a_failed_write_leaves_the_older_file_and_nothing_else():
    Path("a").write_text("old")
    with pytest.raises(TabrlError, match="cannot write a: No space"), replacing("a") as temporary:
        temporary.write_text("ne")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("a", "old")]


def test_a_file_that_another_program_holds_is_named_as_such(monkeypatch):
    def refuse(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(TabrlError, match="close any program that has it open"):
        write_csv("a.csv", ["name"], [])


def test_text_stays_text_in_a_spreadsheet():
    write_csv("a.csv", ["name"], [["=1+1"], ["@x"], [" +y"], ["-a"], ["-3"], [-2.5], ["é"]])
    with open("a.csv", encoding="utf-8-sig") as file:
        assert [row[0] for row in csv.reader(file)] == ["name", "'=1+1", "'@x", "' +y", "'-a", "-3", "-2.5", "é"]
