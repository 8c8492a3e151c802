import numpy as np

from tabrl.core.part import Part
from tabrl.core.state import array, counter


def _items(queue: "PriorityQueue", rows: int, actions: int) -> int:
    return rows * actions if queue.of_pairs else rows


class PriorityQueue(Part):
    """A binary max-heap, from position 1, of states or of pairs. It knows where each is, so none is in it twice."""

    count: int = counter()
    heap = array(lambda *sizes: _items(*sizes) + 1, dtype=np.uint32, below=_items)
    position = array(_items, dtype=np.uint32)
    priority = array(_items)

    def __init__(self, of_pairs: bool) -> None:
        self.of_pairs = of_pairs

    def consistent(self) -> bool:
        positions = self.position[self.heap[1 : self.count + 1]]
        return self.count == np.count_nonzero(self.position) and np.array_equal(positions, np.arange(self.count) + 1)

    def highest(self) -> float:
        return float(self.priority[self.heap[1]]) if self.count else 0.0

    def place(self, item: int, at: int) -> None:
        self.heap[at], self.position[item] = item, at

    def raise_by(self, item: int, amount: float, threshold: float) -> None:
        """Small amounts add up, so that many slight changes are not lost."""
        self.priority[item] += amount
        if self.priority[item] <= threshold:
            return
        if not self.position[item]:
            self.count += 1
            self.position[item] = self.count
        at = int(self.position[item])
        while at > 1 and self.priority[self.heap[at >> 1]] < self.priority[item]:
            self.place(self.heap[at >> 1], at)
            at >>= 1
        self.place(item, at)

    def pop(self) -> int:
        top, last, at = self.heap[1], self.heap[self.count], 1
        self.count -= 1
        while 2 * at <= self.count:
            child = 2 * at
            child += child < self.count and self.priority[self.heap[child + 1]] > self.priority[self.heap[child]]
            if self.priority[self.heap[child]] <= self.priority[last]:
                break
            self.place(self.heap[child], at)
            at = child
        self.place(last, at)
        self.position[top], self.priority[top] = 0, 0.0
        return int(top)
