import numpy as np
import pytest

from tabrl.core.state import resize
from tabrl.learners.progress import Progress

NOISE = np.resize([-1.0, 1.0], 300)


@pytest.mark.parametrize(
    ("returns", "why"),
    [
        (np.minimum(np.arange(300), 50) + NOISE, ""),
        (np.minimum(np.arange(300), 50) + 20 * NOISE, "its return varies too much to tell"),
        (np.arange(300) + NOISE, "its return is still rising, from 149.5 to 249.5"),
        (np.full(300, -200), "its return is no better than at the start"),
        (np.arange(15), "too few episodes have ended to tell"),
    ],
)
def test_it_says_why_the_return_has_not_settled(returns, why):
    progress = Progress()
    resize(progress, 0, 0)
    for count, total in enumerate(returns, 1):
        progress.add(total)
        progress.close()
        if count % 10 == 0:
            progress.mark()
    assert progress.unsettled(patient=True) == why
