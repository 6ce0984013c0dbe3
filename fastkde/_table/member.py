"""One mixture of a stack, in its own coordinates, cut off at their limits."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from .._engine.compile import Bools, Floats, Interval, Ints
from .._engine.locks import cached_property
from .._engine.mixtures import Parts, Ready, log_densities, prepared
from .cutting import roots_of, rough_masses, total_mass, with_axes
from .scales import Scale

#: A draw that falls outside the limits is repeated this often, and then clipped.
MOST_TRIES = 40


class Member:
    """The weights of `parts` are those before cutting."""

    def __init__(self, scales: Sequence[Scale], parts: Parts) -> None:
        self.scales, self.parts = tuple(scales), parts

    def __getstate__(self) -> dict[str, object]:
        rows, columns = np.tril_indices(len(self.scales))
        halves = self.parts.covariances[:, rows, columns]
        return {"scales": self.scales, "parts": self.parts._replace(covariances=halves)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.scales, halves = state["scales"], state["parts"].covariances
        rows, columns = np.tril_indices(len(self.scales))
        whole = np.empty((len(halves), len(self.scales), len(self.scales)))
        whole[:, rows, columns] = whole[:, columns, rows] = halves
        self.parts = state["parts"]._replace(covariances=whole)

    @cached_property
    def ready(self) -> Ready:
        return prepared(self.parts)

    @cached_property
    def _roots(self) -> Floats:
        return roots_of(self.parts)

    @property
    def limits(self) -> list[Interval]:
        return [scale.limits for scale in self.scales]

    @cached_property
    def masses(self) -> Floats:
        """About what each part keeps after cutting."""
        return self.parts.weights * rough_masses(self.parts, self.limits)

    def mass(self) -> float:
        return total_mass(self.parts, self.limits, self.masses)

    def logs(self, t: Floats, codes: Ints, log_slopes: Floats) -> Floats:
        return log_densities(self.ready, t, codes, 1) + log_slopes.sum(axis=0)

    def scaled(self, factor: float) -> "Member":
        return Member(self.scales, self.parts._replace(weights=self.parts.weights * factor))

    def resolved_by(self, axes: list[Floats]) -> "Member":
        """Each part is blurred by half the step of these axes at its mean."""
        covariances = self.parts.covariances.copy()
        for axis, (scale, x) in enumerate(zip(self.scales, axes, strict=True)):
            t = np.unique(scale.forward(x)[0])
            if t.size > 2:
                steps = np.diff(t)
                steps = np.minimum(steps[1:], steps[:-1])  # a gap between two stretches is no step
                own = np.interp(self.parts.means[:, axis], t[1:-1], steps, 0, 0)
                covariances[:, axis, axis] += (own / 2) ** 2
        return Member(self.scales, self.parts._replace(covariances=covariances))

    def _around(self, chosen: Ints, uniforms: Floats) -> Floats:
        noise, t = ndtri(uniforms.clip(1e-16)), self.parts.means[chosen]
        for axis in range(t.shape[1]):
            t[:, axis] += np.einsum("na,na->n", self._roots[:, axis][chosen], noise)
        return t

    def _outside(self, t: Floats) -> Bools:
        lows, highs = np.reshape(self.limits, (-1, 2)).T
        return (t < lows) | (t > highs)

    def draws(self, chosen: Ints, uniforms: Floats, rng: np.random.Generator) -> list[Floats]:
        """The values of each axis, for draws from the chosen parts."""
        t = self._around(chosen, uniforms)
        again = np.flatnonzero(self._outside(t).any(axis=1))
        for _ in range(MOST_TRIES):
            if again.size:
                t[again] = self._around(chosen[again], rng.random((again.size, t.shape[1])))
                again = again[np.flatnonzero(self._outside(t[again]).any(axis=1))]
        pairs = zip(self.scales, t.T, strict=True)
        return [scale.inverse(column.clip(*scale.limits)) for scale, column in pairs]

    def reordered(self, axes: list[int], levels: Ints) -> "Member":
        parts = with_axes(self.parts, axes)._replace(levels=self.parts.levels[:, levels])
        return Member([self.scales[axis] for axis in axes], parts)

    def marginal(self, axes: list[int], levels: Ints) -> "Member":
        """Each part keeps its mass, though a cut on another axis would also skew it a little."""
        parts, scales = with_axes(self.parts, axes), [self.scales[axis] for axis in axes]
        kept = np.maximum(rough_masses(parts, [scale.limits for scale in scales]), 1e-300)
        return Member(
            scales, parts._replace(weights=self.masses / kept, levels=parts.levels[:, levels])
        )

    def conditional(self, values: dict[int, float], codes: Ints) -> tuple["Member", Floats]:
        """Each part slides along its regression; the logs are those of the parts' new weights."""
        weights, means, covariances, chances = self.parts
        given, free = list(values), [a for a in range(len(self.scales)) if a not in values]
        mapped = np.reshape(
            [self.scales[a].forward(np.array([x])) for a, x in values.items()], (-1, 2)
        )
        offsets, block = mapped[:, 0] - means[:, given], covariances[:, given][:, :, given]
        across = covariances[:, given][:, :, free]
        solved = np.linalg.solve(block, np.concatenate([offsets[:, :, None], across], axis=2))
        logs = (
            np.log(weights + 1e-300)
            + np.log(chances[:, codes] + 1e-300).sum(axis=1)
            + mapped[:, 1].sum()
        )
        logs -= (
            np.einsum("ka,ka->k", offsets, solved[:, :, 0])
            + np.linalg.slogdet(2 * np.pi * block)[1]
        ) / 2
        moved = np.einsum("kab,kac->kbc", across, solved)
        rest = covariances[:, free][:, :, free]
        rest = rest * (1 + 1e-12 * np.eye(len(free))) - moved[:, :, 1:]
        parts = Parts(weights, means[:, free] + moved[:, :, 0], rest, chances)
        return Member([self.scales[axis] for axis in free], parts), logs
