"""Binary search for compiled loops."""

from .compile import Floats, jit


@jit
def first_at_least(ordered: Floats, origin: float, offset: float) -> int:
    """The first index whose value minus `origin` is at least `offset`.

    Subtracting first keeps an offset that is small beside the origin from being rounded away.
    """
    low, size = 0, ordered.size
    while size > 0:
        half = size >> 1
        below = ordered[low + half] - origin < offset
        low = low + size - half if below else low
        size = half
    return low
