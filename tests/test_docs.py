"""Every example in the manual runs, and every link leads somewhere."""

import re
import shlex

import pytest
from support import ROOT, output, python, written

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
STARTS = {"tabrl": ["-m", "tabrl"], "python": []}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_page(page):
    text = page.read_text("utf-8")
    for target in re.findall(r"\]\((?!https:)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    if blocks := re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        output(python(written("page.py", "\n".join(blocks))))
    for line in "".join(re.findall(r"```sh\n(.*?)```", text, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program in STARTS:
            output(python(*STARTS[program], *arguments))
