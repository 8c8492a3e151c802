import pickle

import numpy as np

from tabrl.core.compiling import compiled
from tabrl.core.part import Part, clone


class Counter(Part):
    def __init__(self):
        self.count, self.history = 0, np.zeros(4)

    def add(self, amount):
        self.count += amount
        self.history[self.count % 4] += 1
        return self.count


def test_python_and_compiled_code_share_one_state():
    counter = Counter()
    assert compiled(counter.add, int)(2) == 2
    counter.count += 10
    assert (counter.add(1), compiled(counter.add, int)(1), counter.count) == (13, 14, 14)
    assert counter.history.tolist() == [0, 1, 2, 0]


def test_copies_are_independent():
    counter = Counter()
    compiled(counter.add, int)(1)
    for copy in clone(counter), pickle.loads(pickle.dumps(counter)):
        assert compiled(copy.add, int)(1) == 2
        assert (copy.history.sum(), counter.count, counter.history.sum()) == (2, 1, 1)
