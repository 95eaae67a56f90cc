"""Fewer tokens where an image is plain, such as on a bare table.

Of the squares of four patches, those whose patches are most alike go on as one token each. Every
patch keeps what set it apart from the other three, and shares what that token then learns.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

Op = Callable[..., str]


def merged(
    op: Op, tokens: str, normed: str, grid: tuple[int, int], share: float
) -> tuple[str, Callable[[str], str]]:
    """The fewer tokens, and what makes all of them again from those at a later block.

    `op` adds a node to the graph. `normed` is `tokens`, scaled so that its channels compare.
    """
    rows, columns = grid
    numbers = 1 + np.arange(rows * columns).reshape(grid)  # the class token is the first
    squares = numbers[: rows // 2 * 2, : columns // 2 * 2].reshape(rows // 2, 2, -1, 2)
    squares = squares.swapaxes(1, 2).reshape(-1, 4)
    others, count = np.setdiff1d(np.arange(numbers.size + 1), squares), round(share * len(squares))

    members = op("Gather", normed, squares, axis=1)
    apart = op("Sub", members, op("ReduceMean", members, axes=[2]))
    spread = op("ReduceMean", op("Mul", apart, apart), axes=[0, 2, 3], keepdims=0)
    ranked = op("Gather", squares, _argsort(op, spread, len(squares)))
    plain, detailed = (
        op("Slice", ranked, np.array([start]), np.array([end]))
        for start, end in ((0, count), (count, len(squares)))
    )
    kept = op("Concat", others, op("Reshape", detailed, np.array([-1])), axis=0)
    means = op("ReduceMean", op("Gather", tokens, plain, axis=1), axes=[2], keepdims=0)
    fewer = op("Concat", op("Gather", tokens, kept, axis=1), means, axis=1)

    kept_count = numbers.size + 1 - 4 * count
    places = np.r_[np.arange(kept_count), kept_count + np.arange(count).repeat(4)]
    order = op("Concat", kept, op("Reshape", plain, np.array([-1])), axis=0)
    source = op("Gather", places, _argsort(op, order, len(places)))
    own = op("Sub", tokens, op("Gather", fewer, source, axis=1))
    return fewer, lambda later: op("Add", own, op("Gather", later, source, axis=1))


def _argsort(op: Op, values: str, count: int) -> str:
    return op("TopK", values, np.array([count]), largest=0, outputs=2)
