"""A weighted sum of members over the same columns."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from .._density.axis import UNBOUNDED
from .._engine.compile import Floats, Ints
from .._engine.locks import cached_property
from .._engine.part_grid import parts_on_grid
from .columns import Column, Layout
from .cutting import even_uniforms
from .member import Member
from .scales import Mapper, Own

#: A conditional drops parts that are this many nats lighter than its heaviest.
NEGLIGIBLE = 40
ROOT_TWO_PI = math.sqrt(2 * math.pi)


class Stack:
    """Its methods take finite rows in internal units."""

    def __init__(self, columns: Sequence[Column], members: Sequence[Member]) -> None:
        self.layout, self.members = Layout(columns), list(members)

    @staticmethod
    def normalised(columns: Sequence[Column], members: Sequence[Member]) -> "Stack":
        total = sum(member.mass() for member in members)
        if not total > 0:
            raise ValueError("those values have no density; pass ones nearer to the data")
        return Stack(columns, [member.scaled(1 / total) for member in members])

    def __getstate__(self) -> dict[str, object]:
        return {"layout": self.layout, "members": self.members}

    @cached_property
    def _mappers(self) -> list[Mapper]:
        return [Mapper(member.scales) for member in self.members]

    def logpdf(self, x: Floats) -> Floats:
        layout, logs = self.layout, np.full(len(x), -math.inf)
        codes, columns = layout.codes(x), x.T[list(layout.numeric)]
        for member, mapper in zip(self.members, self._mappers, strict=True):
            t, log_slopes = mapper(columns)
            logs = np.logaddexp(logs, member.logs(t, codes, log_slopes))
            # The other values have a density at the place of a point mass too.
            for axis, scale in enumerate(member.scales):
                if (
                    isinstance(scale, Own)
                    and scale.atoms.size
                    and (rows := np.flatnonzero(t[axis] < scale.floor)).size
                ):
                    moved, slopes = t[:, rows], log_slopes[:, rows]
                    moved[axis], slopes[axis] = scale.smooth_forward(columns[axis, rows])
                    logs[rows] = np.logaddexp(
                        logs[rows], member.logs(moved, codes[:, rows], slopes)
                    )
        for i, column in layout.levels.items():
            logs += column.log_factors(x[:, i])
        return logs

    def _at_each_point(self, axes: list[Floats]) -> Floats:
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        return np.exp(self.logpdf(points.reshape(-1, len(axes)))).reshape(points.shape[:-1])

    def log_masses(self, x: Floats) -> Floats:
        """The log density per robust sd, with each point mass counted by its probability."""
        x, widths = x.copy(), np.full(len(x), self._log_widths)
        for i, column in self.layout.numeric.items():
            on_atom = column.on_atom(x[:, i]) if column.fit.shares else np.False_
            if column.fit.shares:
                widths += on_atom * math.log(column.fit.spike_width * ROOT_TWO_PI / column.spread)
            if column.recorded.step and column.axis.bounds != UNBOUNDED:
                # A value rounded to a bound stands for those inside it.
                low, high = column.axis.bounds
                x[:, i] += (
                    column.recorded.step
                    / 4
                    * ~on_atom
                    * (1.0 * (x[:, i] == low) - (x[:, i] == high))
                )
        return self.logpdf(x) + widths

    @cached_property
    def _log_widths(self) -> float:
        spikes = [
            column.width * ROOT_TWO_PI for column in self.layout.levels.values() if column.width
        ]
        return sum(
            map(math.log, spikes + [column.spread for column in self.layout.numeric.values()])
        )

    def on_grid(self, axes: list[Floats]) -> Floats:
        shape = tuple(axis.size for axis in axes)
        if self.layout.levels:
            return self._at_each_point(axes)
        total = np.zeros(shape)
        for member in self.members:
            mapped = [scale.forward(axis) for scale, axis in zip(member.scales, axes, strict=True)]
            rising = [_as_rising(t) for t, _ in mapped]
            heights = parts_on_grid(member.parts, [t for t, _ in rising])
            for i, ((_, log_slopes), (_, places)) in enumerate(zip(mapped, rising, strict=True)):
                heights = heights if places is None else heights.take(places, axis=i)
                slopes = np.exp(log_slopes).reshape(-1, *[1] * (len(axes) - 1 - i))
                heights = np.multiply(
                    heights, slopes, out=heights if heights.dtype == float else None
                )
            total += heights
        for i, column in self.layout.numeric.items():
            if column.fit.shares and (spikes := column.on_atom(axes[i])).any():
                slab = [axis[spikes] if j == i else axis for j, axis in enumerate(axes)]
                total[(slice(None),) * i + (spikes,)] = self._at_each_point(slab)
        return total

    def from_uniforms(self, uniforms: Floats, rng: np.random.Generator) -> Floats:
        """Draws made from `width + 1` uniform numbers each, of which the first picks the part."""
        layout, masses = self.layout, np.concatenate([member.masses for member in self.members])
        picks = masses.cumsum()[:-1].searchsorted(uniforms[:, 0] * masses.sum())
        x, start = np.empty((len(uniforms), len(layout.columns))), 0
        for member in self.members:
            rows = ((picks >= start) & (picks < start + member.masses.size)).nonzero()[0]
            chosen, own = picks[rows] - start, uniforms[rows, 1:]
            start += member.masses.size
            if not rows.size:
                continue
            drawn = member.draws(chosen, own[:, list(layout.numeric)], rng)
            for i, values in zip(layout.numeric, drawn, strict=True):
                x[rows, i] = values
            for i, column in layout.levels.items():
                chances = member.parts.levels[:, layout.spans[i]]
                # One search serves every part, whose chances each add up to 1.
                places = (
                    chances.cumsum().searchsorted(chosen + own[:, i]) - chosen * chances.shape[1]
                )
                x[rows, i] = column.values.take(places, mode="clip")
        return x

    def even_draws(self, bits: int) -> Floats:
        """2 ** bits draws that cover the density more evenly than random ones, and never vary."""
        uniforms = even_uniforms(1 << bits, len(self.layout.columns) + 1)
        return self.from_uniforms(uniforms, np.random.default_rng(0))

    def reordered(self, order: list[int]) -> "Stack":
        return Stack(*self._only(order, self.members, list(self.layout.numeric), Member.reordered))

    def marginal(self, kept: list[int]) -> "Stack":
        return Stack.normalised(*self._only(kept, self.members, list(self.layout.numeric)))

    def _only(
        self,
        kept: list[int],
        members: Sequence[Member],
        numeric: list[int],
        take: Callable[[Member, list[int], Ints], Member] = Member.marginal,
    ) -> tuple[list[Column], list[Member]]:
        """`numeric` are the columns that the members' axes stand for."""
        layout, places = self.layout, np.arange(self.layout.unseen + 1)
        levels = np.concatenate(
            [*(places[layout.spans[i]] for i in kept if i in layout.spans), places[-1:]]
        )
        axes = [numeric.index(i) for i in kept if i in numeric]
        return [layout.columns[i] for i in kept], [take(member, axes, levels) for member in members]

    def conditional(self, values: dict[int, float]) -> "Stack":
        layout, numeric = self.layout, list(self.layout.numeric)
        point = np.array([[values.get(i, 0.0) for i in range(len(layout.columns))]])
        codes = layout.codes(point)[[i in values for i in layout.levels], 0]
        given = {numeric.index(i): x for i, x in values.items() if i in numeric}
        slices = [member.conditional(given, codes) for member in self.members]
        top, members = max(logs.max() for _, logs in slices), []
        for member, logs in slices:
            if (heavy := logs > top - NEGLIGIBLE).any():
                parts = member.parts.take(heavy)._replace(weights=np.exp(logs[heavy] - top))
                members.append(Member(member.scales, parts))
        kept = [i for i in range(len(layout.columns)) if i not in values]
        return Stack.normalised(*self._only(kept, members, [i for i in numeric if i not in values]))


def _as_rising(t: Floats) -> tuple[Floats, Ints | None]:
    """The values in order, and where each given one lies among them, unless they were in order."""
    return (t, None) if (t[1:] >= t[:-1]).all() else np.unique(t, return_inverse=True)
