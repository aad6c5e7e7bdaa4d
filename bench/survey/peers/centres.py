"""Means, medians and their regions."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from harness import Array
from survey.peers.geometry import Points, Sphere, angles, squares
from survey.peers.iteration import ACCURACY, block_sum, blocks, fixed_point, workers

Pull = Callable[[Array], Array]  # Of a row, from its squared distance: rho'(d) / d.


def centre(
    kind: type[Points], pull: Pull | None, rows: Array, weights: Array | None = None
) -> Array:
    """Karcher's and Weiszfeld's iteration. With no `pull`, the extrinsic mean that starts it."""
    split = blocks(rows)
    ones = np.ones(len(split[0]), rows.dtype)
    shares = (
        [ones[: len(part)] for part in split]
        if weights is None
        else np.array_split(weights, len(split))
    )
    with workers() as spread:
        parts = list(zip(spread(kind, split), shares, strict=True))
        space = parts[0][0]
        total = sum(spread(lambda part: part[0].total(part[1], rows[0]).astype(float), parts))
        x = space.project(total / (len(rows) if weights is None else weights.sum()))
        if pull is None:
            return np.asarray(space.written(x))

        def step(x: Array) -> Array:
            def pulled(part: tuple[Points, Array]) -> Array:
                squared, add = part[0].logs(x)
                coefficients = part[1] * pull(squared)
                return np.append(add(coefficients), coefficients.sum())

            sums = np.sum(list(spread(pulled, parts)), axis=0)
            return np.asarray(sums[:-1] / sums[-1])

        return np.asarray(space.written(fixed_point(step, x, space.project)))


def chordal_subspace(bases: Array) -> Array:
    scatter = block_sum(lambda block: np.tensordot(block, block, ([0, 2], [0, 2])), bases)
    return np.asarray(np.linalg.eigh(scatter)[1][:, -bases.shape[2] :])


def procrustes_shape(shapes: Array) -> Array:
    """In the plane, where landmarks are complex numbers."""
    scatter = block_sum(lambda block: block.T @ block.conj(), shapes.view(complex)[..., 0])
    return np.asarray(np.linalg.eigh(scatter)[1][:, -1:].copy().view(float))


def weighted_direction(table: Array) -> Array:
    return centre(Sphere, np.ones_like, table[:, :-1], table[:, -1].copy())


def direction_covariance(rows: Array) -> Array:
    """The sandwich of the mean on a sphere, in the coordinates of the space around it."""
    x = centre(Sphere, np.ones_like, rows)
    across = np.eye(len(x)) - np.outer(x, x)

    def moments(block: Array) -> Array:
        cosines = block @ x
        stretch = angles(cosines)[1]
        sideways = stretch * cosines
        logs = block * stretch[:, None]
        radial = block * np.sqrt((1 - sideways) / (1 - cosines**2))[:, None]
        return np.array([radial.T @ radial + sideways.sum() * across, logs.T @ logs])

    hessian, scatter = across @ block_sum(moments, rows) @ across
    inverse = np.linalg.inv(hessian + np.outer(x, x))
    return np.asarray(inverse @ scatter @ inverse * len(rows) / (len(rows) - 1))


def directions_by_group(table: Array) -> Array:
    """The mean on a sphere of each group 1, 2, ... of the last column, many groups at a time."""
    labels = table[:, -1].astype(int) - 1
    order, ends = np.argsort(labels), np.r_[0, np.cumsum(np.bincount(labels))]

    def solve(groups: Array) -> Array:
        bounds = ends[groups[0] : groups[-1] + 2]
        rows, counts = table[order[bounds[0] : bounds[-1]], :-1], np.diff(bounds)
        members = csr_array((np.ones(len(rows)), np.arange(len(rows)), bounds - bounds[0]))
        x = np.zeros((len(groups), rows.shape[1]))
        for _ in range(100):
            previous, x = x, members @ rows
            x /= np.sqrt(squares(x))[:, None]
            if squares(x - previous).max() < (10 * ACCURACY) ** 2:
                break
            members.data = angles(np.einsum("ij,ij->i", rows, np.repeat(x, counts, axis=0)))[1]
        return x

    with workers() as spread:
        split = np.array_split(np.arange(len(ends) - 1), len(blocks(table)))
        return np.concatenate(list(spread(solve, split)))
