"""The points of a table in the coordinates of a mixture, laid out in tiles fold by fold."""

import math

import numpy as np

from .._engine.compile import Floats, Ints
from .._engine.kd_cells import grow_tree
from .._engine.lanes import TILE
from .._engine.locks import cached_property
from .._engine.mixtures import Tiles, tiled
from .columns import SAME_VALUE
from .points import FOLDS, Table
from .scales import Mapper, Own, Scale, Scores

#: Folds are run until this many rows have been held out, and at least two.
HELD_ROWS = 4000
#: In robust sds: the mixtures leave a few rows this far out to the margins' tails.
STRAY = 1e3
#: Columns whose correlations have a smaller eigenvalue need double precision.
COLLINEAR = 1e-4
#: A cell holds about this many points for each dimension.
CELL_ROWS = 5


class Folds:
    """Lays the points out in tiles, with each fold starting a new one."""

    def __init__(self, table: Table) -> None:
        sizes = np.bincount(table.folds.astype(np.int64))
        sizes = sizes[sizes > 0]
        self.bounds: list[int] = np.append(0, (-(-sizes // TILE)).cumsum()).tolist()
        shifts = TILE * np.array(self.bounds[:-1]) - (sizes.cumsum() - sizes)
        #: Where each point lies among the lanes of the tiles.
        self.lanes = np.arange(sizes.sum()) + shifts.repeat(sizes)
        wanted = max(math.ceil(FOLDS * HELD_ROWS / sizes.sum()), 2)
        self.count = sizes.size if table.gappy else min(wanted, sizes.size)
        self.held = int(sizes[: self.count].sum())
        self.starts: list[int] = np.append(0, sizes.cumsum()).tolist()

    def padded(self, values: np.ndarray) -> np.ndarray:
        """With the points along the last axis."""
        out = np.zeros((*values.shape[:-1], self.bounds[-1] * TILE), values.dtype)
        for tile, start, stop in zip(self.bounds, self.starts, self.starts[1:], strict=False):
            out[..., tile * TILE : tile * TILE + stop - start] = values[..., start:stop]
        return out


class Coordinates:
    """The points in one system of coordinates. `log_slopes` are those of the held-out ones."""

    def __init__(
        self, table: Table, folds: Folds, name: str, scales: list[Scale], widths: Floats
    ) -> None:
        self.name, self.scales, self.widths, self.folds = name, scales, widths, folds
        layout, x = table.layout, table.rows.T[list(table.layout.numeric)]
        self.gaps = np.isnan(x) if table.gappy else np.zeros(x.shape, np.bool_)
        if table.gappy:
            x = np.where(self.gaps, np.fmax.reduce(x, axis=1)[:, None], x)
        self.columns, logs = Mapper(scales)(x)
        for axis, (scale, (i, column)) in enumerate(
            zip(scales, layout.numeric.items(), strict=True)
        ):
            if isinstance(scale, Own) and scale.atoms.size:  # a value that is merely near one stays
                near = column.on_atom(x[axis]) & ~column.on_atom(table.recorded[:, i], SAME_VALUE)
                self.columns[axis, near], logs[axis, near] = scale.smooth_forward(x[axis, near])
            elif isinstance(scale, Own) and scale.period:
                self.columns[axis] = scale.opened_out(x[axis])
            elif isinstance(scale, Scores) and table.own_margins:
                # A row raises its own margin's log density by about the variance of that.
                logs[axis, : folds.held] -= np.minimum(
                    scale.curve.variance(x[axis, : folds.held]), 1.0
                )
        if table.gappy:
            logs[self.gaps] = 0.0
            self.columns[self.gaps] = np.random.default_rng(0).normal(size=self.gaps.sum())
        self.log_slopes = np.maximum(logs[:, : folds.held].sum(axis=0), -1e30)
        self.codes, self.weights = layout.codes(table.rows), table.weights
        if abs(self.columns).max(initial=0) > STRAY:
            strays = abs(self.columns).max(axis=0) > STRAY
            self.weights = np.where(strays & (strays.mean() < 0.01), 0, table.weights)
            self.columns = self.columns.clip(-1e6, 1e6)
        self.dtype = (
            np.float64 if _is_collinear(self.columns[:, self.weights > 0][:, :2048]) else np.float32
        )
        self.tiles = Tiles(
            tiled(folds.padded(self.columns), self.dtype), tiled(folds.padded(self.codes), np.int32)
        )
        self.level_logs = folds.padded(np.log(np.append(layout.shares, 1))[self.codes].sum(axis=0))

    @cached_property
    def tree(self) -> tuple[Floats, Ints, Ints]:
        """The padded points as rows; and the order and spans of the nodes among them."""
        size, dimensions = self.weights.size, len(self.scales)
        depth = max(int(math.log2(size / (CELL_ROWS * dimensions))), 1)
        _, order, spans = grow_tree(self.columns.T, depth)
        rows = np.ascontiguousarray(self.folds.padded(self.columns).T)
        return rows, self.folds.lanes[order].astype(np.uint32), spans


def _is_collinear(columns: Floats) -> bool:
    if len(columns) < 2 or columns.shape[1] <= len(columns):
        return False
    offsets = columns - columns.mean(axis=1, keepdims=True)
    products = np.einsum("an,bn->ab", offsets, offsets)
    sds = np.sqrt(products.diagonal()) + 1e-300
    return bool(np.linalg.eigvalsh(products / sds / sds[:, None])[0] < COLLINEAR)
