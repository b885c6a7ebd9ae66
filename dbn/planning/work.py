"""What a fit asks of a cluster, estimated without reading rows."""

from collections.abc import Sequence

from dbn.planning.shapes import Shape

_PASSES = {"ls": 1, "batch-avg": 1, "batch-median": 5, "cauchy-tree": 5, "cauchy": 5, "robust": 3}
_NOISY_OR_PASSES = 6
_EM_PASSES = 30


def usual_passes(shapes: Sequence[Shape], method: str) -> int:
    """Nodes share scans, so a network costs the passes of its slowest node."""

    def passes(shape: Shape) -> int:
        if shape.hidden:
            return _EM_PASSES
        if shape.kind == "noisy_or" and shape.parents > 16:
            return _NOISY_OR_PASSES
        return 1 if shape.states else _PASSES[method]

    return max(map(passes, shapes))


def memory_per_task(shapes: Sequence[Shape], rows: int, block_bytes: int) -> int:
    """Bytes for a block, the stored columns that it is made from, and two summaries to merge."""
    row_bytes = 8 + sum(2 if shape.states else 8 for shape in shapes)
    summary = 8 * sum(s.cases * (s.states or (s.parents + 2) ** 2) for s in shapes)
    return 2 * min(block_bytes, rows * row_bytes) + 2 * summary
