"""Every example in the manual and in `help()` runs, mypy accepts them, and every link leads somewhere."""

import doctest
import inspect
import re
import shlex
from pathlib import Path

import pytest
from support import EXAMPLES, ROOT, cli, output, python, written

import tabrl

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
STARTS = {"tabrl": cli, "python": python}


def code_of(page, language="python"):
    return "\n".join(re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / target if target else page
        headings = re.findall(r"^#+ (.+)", path.read_text("utf-8"), re.MULTILINE) if anchor else []
        assert path.exists(), target
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]
    Path("examples").symlink_to(EXAMPLES)
    if code := code_of(page):
        output(python(written("page.py", code)))
    for program, *arguments in filter(
        None, (shlex.split(line, comments=True) for line in code_of(page, "sh").splitlines())
    ):
        if program in STARTS:
            output(STARTS[program](*arguments))


def test_mypy_accepts_the_manual_and_rejects_a_slip():
    pytest.importorskip("mypy")
    files = [written(f"{page.stem.replace('-', '_')}_page.py", code_of(page)) for page in PAGES]
    written("slip.py", "import tabrl\n\ntabrl.QLearnig()")
    # A page uses one name for several things in turn, as a notebook does.
    options = "--follow-imports=silent", "--ignore-missing-imports", "--allow-redefinition", "--no-error-summary"
    found = python(
        "-m", "mypy", *options, "--cache-dir", ROOT / ".mypy_cache/manual", *files, "slip.py", MYPYPATH=str(ROOT)
    )
    errors = [line for line in found.stdout.splitlines() if ": error:" in line]
    assert len(errors) == 1 and errors[0].startswith('slip.py:3: error: Module has no attribute "QLearnig"'), errors


def public():
    things = {name: getattr(tabrl, name) for name in tabrl.__all__ if name != "Setting"}  # that is only a type
    return things | {f"MDP.{name}": getattr(tabrl.MDP, name) for name in vars(tabrl.MDP) if name.startswith("from_")}


@pytest.mark.parametrize("name", sorted(public().keys() - {"MDP.from_start", "MDP.from_data"}))
def test_help_shows_an_example_that_runs(name):
    text = inspect.getdoc(public()[name]) or ""
    test = doctest.DocTestParser().get_doctest(text, {"tabrl": tabrl, "MDP": tabrl.MDP}, name, None, None)
    assert test.examples and not doctest.DocTestRunner().run(test).failed
