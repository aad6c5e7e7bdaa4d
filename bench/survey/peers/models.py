"""Components, regressions, densities and posteriors."""

from functools import reduce

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular
from scipy.sparse.linalg import LinearOperator, eigsh

import gp_experts
from harness import Array
from survey.peers.iteration import block_sum, blocks, fixed_point, workers

LOGISTIC_PRIOR_VARIANCE = 100


def moments(rows: Array) -> tuple[Array, Array]:
    """The mean and the scatter about it."""

    def sums(block: Array) -> Array:
        return np.vstack([np.ones(len(block)) @ block, block.T @ block])

    total = sums(rows) if rows.shape[1] > 500 else block_sum(sums, rows)
    mean = total[0] / len(rows)
    return mean, total[1:] - np.outer(total[0], mean)


def components(rank: int, rows: Array) -> Array:
    width = rows.shape[1]
    if width < 500:
        return np.asarray(np.linalg.eigh(moments(rows)[1])[1][:, -rank:])
    mean = np.ones(len(rows)) @ rows / len(rows)
    with workers() as spread:

        def scatter(v: Array) -> Array:
            total = sum(spread(lambda block: (block @ v) @ block, blocks(rows)))
            return np.asarray(total - len(rows) * (mean @ v) * mean)

        operator = LinearOperator((width, width), scatter, dtype=float)
        return np.asarray(eigsh(operator, rank, tol=1e-8)[1])


def least_squares(table: Array) -> Array:
    mean, scatter = moments(table)
    slopes = cho_solve(cho_factor(scatter[:-1, :-1], check_finite=False), scatter[:-1, -1])
    return np.append(mean[-1] - mean[:-1] @ slopes, slopes)


def probabilities(coefficients: Array, table: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-coefficients[0] - table[:, :-1] @ coefficients[1:])))


def logistic(table: Array) -> Array:
    """Newton's method, with the Hessian of a sample."""
    sample = table[:20_000]
    design = np.c_[np.ones(len(sample)), sample[:, :-1]]
    prior = np.eye(table.shape[1]) / LOGISTIC_PRIOR_VARIANCE

    def newton(rows: Array, x: Array) -> Array:
        def slope(block: Array) -> Array:
            residuals = block[:, -1] - probabilities(x, block)
            return np.append(residuals.sum(), residuals @ block[:, :-1])

        return np.linalg.solve(hessian * len(rows) + prior, block_sum(slope, rows) - prior @ x)

    x = np.zeros(table.shape[1])
    for _ in range(4):
        fitted = probabilities(x, sample)
        scaled = design * np.sqrt(fitted * (1 - fitted))[:, None]
        hessian = scaled.T @ scaled / len(sample)
        x = x + newton(sample, x)
    return fixed_point(lambda x: newton(table, x), x, lambda x: x)


def inducing_points(table: Array, queries: Array, count: int) -> Array:
    """Titsias's predictive mean, on `count` points chosen by pivoted Cholesky."""
    candidates = table[: 2 * count, :-1]
    factor, pivots, rank, _ = lapack.dpstrf(gp_experts.rbf(candidates, candidates), lower=True)
    count = min(count, rank)
    points = candidates[pivots[:count] - 1]
    whiten = solve_triangular(factor[:count, :count], np.eye(count), lower=True)

    def features(rows: Array) -> Array:
        return np.asarray(whiten @ gp_experts.rbf(points, rows[:, :-1]))

    def sums(block: Array) -> Array:
        found = features(block)
        return np.vstack([found @ block[:, -1], found @ found.T])

    total = block_sum(sums, table, 8 * count)
    precision = total[1:] + gp_experts.NOISE * np.eye(count)
    return np.asarray(np.linalg.solve(precision, total[0]) @ features(queries))


def density(rows: Array, grid: Array, bandwidths: Array) -> Array:
    """Exact sums on a grid, where the product of kernels along the axes is a matrix product."""
    axes = [np.unique(axis) / width for axis, width in zip(grid.T, bandwidths, strict=True)]

    def kernel(column: Array, axis: Array) -> Array:
        exponents = np.c_[column, -(column**2) / 2, np.ones_like(column)] @ [
            axis,
            axis**0,
            -(axis**2) / 2,
        ]
        return np.asarray(np.exp(exponents, out=exponents))

    def outer(left: Array, right: Array) -> Array:
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)

    def sums(block: Array) -> Array:
        *first, last = map(kernel, (block / bandwidths).T, axes)
        return reduce(outer, first, np.ones((len(block), 1))).T @ last

    total = block_sum(sums, rows, 8 * max(len(axes[-1]), len(grid) // len(axes[-1])))
    return np.asarray(total / len(rows) / np.prod(np.sqrt(2 * np.pi) * bandwidths))


def consensus_draws(shards: int, draws: Array) -> Array:
    """The mean of the combined draws. It finds their quantiles too, as manifork does."""
    chains = np.array_split(draws, shards)
    precisions = [np.linalg.inv(moments(chain)[1] / (len(chain) - 1)) for chain in chains]
    weights = np.linalg.solve(sum(precisions), precisions)
    combined = sum(w @ chain[: len(chains[-1])].T for w, chain in zip(weights, chains, strict=True))
    with workers() as spread:
        list(spread(np.ndarray.sort, combined))
    return np.asarray(combined.mean(axis=1))


def sequence_posterior(table: Array) -> Array:
    """The posterior mean at the regularity with the most evidence. Column 0 holds the sizes."""
    sizes = table[:, 0].copy()
    n, pooled = sizes.sum(), (sizes @ table)[1:] / sizes.sum()
    priors = np.exp(np.outer(-1 - 2 * np.linspace(0.1, 5, 99), np.log1p(np.arange(len(pooled)))))
    best = priors[(np.log(priors + 1 / n) + pooled**2 / (priors + 1 / n)).sum(axis=1).argmin()]
    return np.asarray(pooled * best / (best + 1 / n))
