"""Counts the rows in some hundred cells, by halving any cell that is too wide, full or uneven.

The rows come as sorted bins, each a point or an interval. A cell holds whole bins, or else is part
of one. The cells that share a bin are a bucket, of which only the total is known.
"""

import math

from .._engine.compile import Floats, Record, Records, record_type, subroutine

#: The bins' lows and highs, and the running sums of their weights and squared weights. Plain rows
#: have no sums.
Bins = tuple[Floats, Floats, Floats, Floats]

#: An edge, and the cell that starts at it. `weight` and `square` are the sums below the edge, and
#: `bin` is the first that is not wholly below. An edge that is `shared` lies inside a bucket.
#: The cdf is `allowed` to miss the rows' by so much there.
EDGE = record_type("place weight square count evidence boost raised allowed", "bin", "shared even")

#: About the cells for 1,000 rows; they grow as n ** (1 / 5). More do not lower the error.
CELLS = 44.0
MOST_CELLS = 2048
#: Cells are at most this share of the range wide, and this many times as wide as a neighbour.
WIDEST, GROWTH = 1 / 24, 2.6
#: A cell with no more rows than this is never too full.
FEWEST_ROWS = 3.0
#: A bin is cut up until its parts hold no more than this share of the rows.
FULLEST_PART = 0.08
#: A cell is uneven if its cdf leaves a straight line by this over the root of its rows, which
#: chance does once in 1,500 cells (Kolmogorov's law). It is tried at this many bins.
UNEVEN, PROBES = 2.0, 7
#: A cell tops a cliff if it is this many times as dense as a neighbour with this many more rows.
CLIFF_RATIO, CLIFF_ROWS = 5.0, 4.0
#: Over the root of n: a share of the rows that is slight beside the cdf's sampling error.
LIGHT_BIN = 0.1
#: An empty stretch under this share of the bin beside it gets no cell of its own.
SLIVER = 0.2
#: A unit of the lightest rows' weight gives at most this many times the usual evidence.
MOST_EVIDENCE = 30.0
#: A cell's dispersion is that of at least this many bins on each side, drawn toward the mean
#: dispersion as if this many more had that.
NEAR_BINS, STEADYING_BINS = 6, 4.0


@subroutine
def sum_below(sums: Floats, index: int) -> float:
    if sums.size == 0 or index == 0:
        return float(index)
    return sums[index - 1]


@subroutine
def first_above(highs: Floats, place: float, first: int, last: int) -> int:
    size = last - first
    while size > 0:
        half = size >> 1
        first = first + size - half if highs[first + half] <= place else first
        size = half
    return first


@subroutine
def set_edge(edge: Record, bins: Bins, place: float, index: int) -> None:
    edge.place, edge.bin, edge.shared, edge.even = place, index, False, False
    edge.weight, edge.square = sum_below(bins[2], index), sum_below(bins[3], index)


@subroutine
def sums_between(bins: Bins, first: int, stop: int) -> tuple[float, float]:
    """The weights and the squared weights of some bins."""
    first, stop = max(first, 0), min(stop, bins[0].size)
    weight = sum_below(bins[2], stop) - sum_below(bins[2], first)
    return weight, sum_below(bins[3], stop) - sum_below(bins[3], first)


@subroutine
def _divide(
    left: Record, right: Record, place: float, light: float, bins: Bins, edge: Record
) -> bool:
    """Put an edge near a place in a cell, between bins if possible. False if none fits.

    A narrow bin with under a `light` weight is simply cut, so that a summary gets the rows' cells.
    """
    lows, highs = bins[0], bins[1]
    inside, cut = False, 0.0
    index = first_above(highs, place, left.bin, right.bin)
    if index < lows.size and lows[index] < place:
        low, high = lows[index], highs[index]
        sliver = SLIVER * (high - low)
        low_fits = left.bin < index or low - left.place > sliver
        high_fits = right.bin > index + 1 or right.place - high > sliver
        narrow = high - low < SLIVER * min(place - left.place, right.place - place)
        if narrow and sums_between(bins, index, index + 1)[0] < light:
            cut = (place - low) / (high - low)
        elif low_fits and not (high_fits and high - place < place - low):
            place = low
        elif high_fits:
            place, index = high, index + 1
        else:
            inside = True
    elif index > left.bin and lows[index - 1] == place:  # a row on the edge goes half to each side
        index, cut = index - 1, 0.5
    elif index < right.bin and lows[index] - place < SLIVER * (highs[index] - lows[index]):
        place = lows[index]
    elif index > left.bin and place - highs[index - 1] < SLIVER * (
        highs[index - 1] - lows[index - 1]
    ):
        place = highs[index - 1]
    set_edge(edge, bins, place, index)
    if cut:
        weight, square = sums_between(bins, index, index + 1)
        edge.weight, edge.square = edge.weight + cut * weight, edge.square + cut * square
    if inside:  # its share of the bin is only a first guess
        edge.shared, share = True, (place - left.place) / (right.place - left.place)
        edge.weight = left.weight + share * (right.weight - left.weight)
        edge.square = left.square + share * (right.square - left.square)
    # Floats must still resolve the halves.
    return min(place - left.place, right.place - place) > 4e-15 * abs(place) + 1e-280


@subroutine
def _is_uneven(left: Record, right: Record, bins: Bins, row_square: float) -> bool:
    """`row_square` turns squared weights into variances."""
    weight = right.weight - left.weight
    rate = weight / (right.place - left.place)
    limit = UNEVEN * math.sqrt((right.square - left.square) * row_square)
    for probe in range(PROBES if limit < weight else 0):
        index = left.bin + (right.bin - 1 - left.bin) * probe // (PROBES - 1)
        before = sum_below(bins[2], index) - left.weight
        after = sum_below(bins[2], index + 1) - left.weight
        low, high = ((bins[0][index] - left.place) * rate, (bins[1][index] - left.place) * rate)
        if low == high:  # a point lies in the middle of its step
            before = after = (before + after) / 2
        if max(abs(before - max(low, 0.0)), abs(after - min(high, weight))) > limit:
            return True
    return False


@subroutine
def _tops_a_cliff(edges: Records, k: int, size: int, row_square: float) -> bool:
    """Whether a cell is surely far denser than one beside it."""
    weight, width = edges[k + 1].weight - edges[k].weight, edges[k + 1].place - edges[k].place
    row = (edges[k + 1].square - edges[k].square) / weight * row_square
    for other in (max(k - 1, 0), min(k + 1, size - 1)):
        scaling = width / (edges[other + 1].place - edges[other].place)
        beside = edges[other + 1].weight - edges[other].weight
        if weight > CLIFF_RATIO * (beside + CLIFF_ROWS * row) * scaling:
            return True
    return False


@subroutine
def _first_cells(bins: Bins, job: Record, edges: Records) -> int:
    """One cell, and one more for each open-ended bucket."""
    size = 0
    set_edge(edges[0], bins, job.start, 0)
    for limit in (job.first_limit, job.last_limit):
        if job.start < limit < job.end:
            size, index = size + 1, 0
            while bins[1][index] <= limit:
                index += 1
            set_edge(edges[size], bins, limit, index)
    set_edge(edges[size + 1], bins, job.end, bins[0].size)
    return size + 1


@subroutine
def split_cells(bins: Bins, job: Record, both: Records) -> int:
    """Put the cells in `both[0]`, with `both[1]` as room. Returns their number."""
    edges, finer = both[0], both[1]
    size = _first_cells(bins, job, edges)
    wanted = CELLS * job.turns * (job.worth / job.turns / 1000) ** 0.2
    total, widest = edges[size].weight, WIDEST * (job.last_limit - job.first_limit) / job.turns
    row_square = total * total / edges[size].square / job.worth
    light = LIGHT_BIN * total / math.sqrt(job.worth)
    fewest = FEWEST_ROWS / job.worth
    while True:
        count = 0
        for k in range(size):
            left, right = edges[k], edges[k + 1]
            width, share = right.place - left.place, (right.weight - left.weight) / total
            closed = job.first_limit <= left.place < job.last_limit
            split = closed and width > widest
            split |= k > 0 and width > GROWTH * (left.place - edges[k - 1].place)
            split |= k + 1 < size and width > GROWTH * (edges[k + 2].place - right.place)
            if not (split or left.even):
                whole_bins = share > 0 and not (left.shared or right.shared)
                if whole_bins and bins[0][left.bin] < bins[1][right.bin - 1]:
                    rank = left.weight / total + share / 2
                    at_bound = left.place == job.low_bound or right.place == job.high_bound
                    outer = rank * (1 - rank)  # cells hold less and less toward the ends
                    fullest = (
                        min(3 * math.sqrt(outer) / wanted, outer) if job.turns == 1 else 1 / wanted
                    )
                    split = right.bin - left.bin > 1 and share > max(
                        fullest, fewest / 3 if at_bound else fewest
                    )
                    split = split or (closed and _is_uneven(left, right, bins, row_square))
                if share > FULLEST_PART / job.turns and right.bin - left.bin <= 1:
                    split = bins[1][left.bin] > bins[0][left.bin]
                left.even = not split
            if not split and closed and share > 4 * fewest and right.bin - left.bin > 2:
                split = _tops_a_cliff(edges, k, size, row_square)
            finer[count] = left
            count += 1
            # Cells that start from the median barely move with the extremes.
            place = job.median if size == 1 else left.place / 2 + right.place / 2
            if (
                split
                and count + size - k <= MOST_CELLS
                and _divide(left, right, place, light, bins, finer[count])
            ):
                finer[count - 1].even = False
                count += 1
        finer[count] = edges[size]
        if count == size:  # both now hold the same cells
            return size
        edges, finer, size = finer, edges, count


@subroutine
def count_cells(bins: Bins, edges: Records, job: Record) -> None:
    """Set each cell's count of effective rows, and the evidence that each of those gives.

    That is 1 over the quasi-Poisson dispersion, which comes from the squared weights nearby.
    """
    size = edges.size - 1
    total, squares = edges[size].weight, edges[size].square
    job.uneven = False
    for k in range(size):
        edge, before, after = edges[k], edges[max(k - 2, 0)], edges[min(k + 3, size)]
        edge.count = max(edges[k + 1].weight - edge.weight, 0.0) / total * job.worth
        first, stop = (
            min(before.bin, edge.bin - NEAR_BINS),
            max(after.bin, edges[k + 1].bin + NEAR_BINS),
        )
        weight, square = sums_between(bins, first, stop)
        # Differences of running sums lose the lightest rows, which then count as usual.
        local = min((weight / total + 1e-12) / (square / squares + 1e-12), MOST_EVIDENCE)
        edge.evidence = local ** (1 - STEADYING_BINS / (STEADYING_BINS + stop - first))
        edge.boost = 1.0
        job.uneven |= abs(edge.evidence - 1) > 0.1
        edge.shared |= k > 0 and not job.first_limit <= edge.place <= job.last_limit
