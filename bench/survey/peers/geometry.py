"""A block of points on each manifold, with its batched logs."""

from collections.abc import Callable

import numpy as np

from harness import Array

# The squared distances from x, and the function that sums the logs with given coefficients.
Logs = tuple[Array, Callable[[Array], Array]]


def squares(rows: Array) -> Array:
    flat = rows.reshape(len(rows), -1)
    return np.asarray(np.einsum("ij,ij->i", flat, flat))


def combine(coefficients: Array, rows: Array) -> Array:
    return np.tensordot(coefficients, rows, 1)


def spectral(matrices: Array, function: Callable[[Array], Array]) -> tuple[Array, Array]:
    """The eigenvalues of symmetric matrices, and a function of the matrices."""
    values, vectors = np.linalg.eigh(matrices)
    return values, (vectors * function(values)[..., None, :]) @ vectors.mT


def angles(cosines: Array) -> tuple[Array, Array]:
    """The angles, and each over its sine."""
    cosines = np.clip(cosines, -1 + 1e-15, 1 - 1e-15)
    found = np.arccos(cosines)
    return found, found / np.sqrt((1 - cosines) * (1 + cosines))


def rotation_logs(turns: Array) -> Array:
    stretch = spectral((turns + turns.mT) / 2, lambda cosines: angles(cosines)[1])[1]
    return (turns - turns.mT) / 2 @ stretch


class Points:
    def __init__(self, rows: Array) -> None:
        self.rows = rows

    def total(self, weights: Array, first: Array) -> Array:
        """A sum that projects to a start. `first` is the data's first row, to align others to."""
        return combine(weights, self.rows)

    def logs(self, x: Array) -> Logs:
        raise NotImplementedError

    def project(self, x: Array) -> Array:
        return x

    def written(self, x: Array) -> Array:
        return x


class Euclidean(Points):
    norms: Array | None = None

    def logs(self, x: Array) -> Logs:
        if self.norms is None:
            self.norms = squares(self.rows)
        squared = self.norms - self.rows @ (2 * x) + x @ x
        return squared, lambda c: c @ self.rows - c.sum() * x


class Sphere(Points):
    def logs(self, x: Array) -> Logs:
        found, stretch = angles(self.rows @ x.astype(self.rows.dtype))

        def add(c: Array) -> Array:
            ambient: Array = ((c * stretch) @ self.rows).astype(float)
            return ambient - (ambient @ x) * x

        return found**2, add

    def project(self, x: Array) -> Array:
        return x / float(np.linalg.norm(x))


class PlaceAndDirection(Points):
    """The product of three coordinates and a sphere."""

    def __init__(self, rows: Array) -> None:
        self.rows, self.place, self.direction = rows, Euclidean(rows[:, :3]), Sphere(rows[:, 3:])

    def logs(self, x: Array) -> Logs:
        (near, move), (apart, turn) = self.place.logs(x[:3]), self.direction.logs(x[3:])
        return near + apart, lambda c: np.concatenate([move(c), turn(c)])

    def project(self, x: Array) -> Array:
        return np.concatenate([x[:3], self.direction.project(x[3:])])


class Ball(Points):
    """Row p is the hyperboloid's point (s - 1, s p), with s = 2 / (1 - |p|^2)."""

    def __init__(self, rows: Array) -> None:
        self.rows, self.lift = rows, 2 / (1 - squares(rows))

    def total(self, weights: Array, first: Array) -> Array:
        return np.append(weights @ (self.lift - 1), (weights * self.lift) @ self.rows)

    def logs(self, x: Array) -> Logs:
        cosh = x[0] * (self.lift - 1) - self.lift * (self.rows @ x[1:])
        found = np.arccosh(cosh)
        stretch = found / np.sqrt(cosh**2 - 1)
        return found**2, lambda c: self.total(c * stretch, x) - (c * stretch) @ cosh * x

    def project(self, x: Array) -> Array:
        return x / float(np.sqrt(x[0] ** 2 - x[1:] @ x[1:]))

    def written(self, x: Array) -> Array:
        return x[1:] / float(1 + x[0])


class Affine(Points):
    def logs(self, x: Array) -> Logs:
        root = np.linalg.cholesky(x)
        whiten = np.linalg.inv(root)
        values, logs = spectral(whiten @ self.rows @ whiten.T, np.log)
        return squares(np.log(values)), lambda c: root @ combine(c, logs) @ root.T


class Bures(Points):
    def logs(self, x: Array) -> Logs:
        root = np.linalg.cholesky(x)
        values, roots = spectral(root.T @ self.rows @ root, np.sqrt)

        def add(c: Array) -> Array:
            half: Array = np.linalg.solve(root.T, combine(c, roots) @ root.T) - c.sum() * x
            return half + half.T

        return np.trace(x) + np.einsum("nii->n", self.rows) - 2 * np.sqrt(values).sum(1), add


class LogEuclidean(Euclidean):
    def __init__(self, rows: Array) -> None:
        self.rows, self.shape = spectral(rows, np.log)[1].reshape(len(rows), -1), rows.shape[1:]

    def written(self, x: Array) -> Array:
        return spectral(x.reshape(self.shape), np.exp)[1]


class Orthonormal(Points):
    def project(self, x: Array) -> Array:
        left, _, right = np.linalg.svd(x, full_matrices=False)
        return np.asarray(left @ right)


class Rotations(Orthonormal):
    def logs(self, x: Array) -> Logs:
        if len(x) > 3:
            logs = rotation_logs(x.T @ self.rows)
            return squares(logs) / 2, lambda c: x @ combine(c, logs)
        found, stretch = angles((self.rows.reshape(-1, 9) @ x.ravel() - 1) / 2)

        def add(c: Array) -> Array:
            ambient = combine(c * stretch, self.rows)
            return (ambient - x @ ambient.T @ x) / 2

        return found**2, add


class Grassmann(Orthonormal):
    def total(self, weights: Array, first: Array) -> Array:
        return combine(weights, self.rows @ (self.rows.mT @ first))

    def logs(self, x: Array) -> Logs:
        overlap = self.rows.mT @ x
        values, stretch = spectral(overlap @ overlap.mT, lambda v: angles(v**0.5)[1] / v**0.5)

        def add(c: Array) -> Array:
            ambient = combine(c, self.rows @ (stretch @ overlap))
            return ambient - x @ (x.T @ ambient)

        return squares(angles(values**0.5)[0]), add


class Stiefel(Orthonormal):
    """Zimmermann's iteration for the canonical metric: turn V until log V has no last block."""

    def logs(self, x: Array) -> Logs:
        rank, eye = x.shape[1], np.eye(x.shape[1])
        inside = x.T @ self.rows
        outside = np.linalg.cholesky(eye - inside.mT @ inside).mT
        mirror = np.linalg.solve((eye + inside).mT, outside.mT)
        turns = np.block([[inside, -(eye + inside) @ mirror], [outside, eye - outside @ mirror]])
        for _ in range(50):
            logs = rotation_logs(turns)
            spin, away, excess = logs[:, :rank, :rank], logs[:, rank:, :rank], logs[:, rank:, rank:]
            if squares(excess).mean() < 1e-16:
                break
            bend = away @ away.mT @ excess
            half = (excess + (bend - bend.mT) / 12) / 2
            turns[:, :, rank:] = turns[:, :, rank:] @ np.linalg.solve(eye + half, eye - half)
        mix = np.linalg.solve(outside, away)
        tangents = self.rows @ mix + x @ (spin - inside @ mix)
        return squares(spin) / 2 + squares(away), lambda c: combine(c, tangents)


class Shapes(Sphere):
    """Of landmarks that are centred and of norm 1."""

    def aligned(self, x: Array) -> tuple[Array, Callable[[Array], Array]]:
        """The cosines to x of the rows turned to face it, and the function that sums those rows."""
        if x.shape[1] == 2:
            rows = self.rows.view(complex)[..., 0]
            overlap = rows @ x.view(complex)[:, 0].conj()
            cosines = np.abs(overlap)
            return cosines, lambda c: ((c / cosines * overlap.conj()) @ rows)[:, None].view(float)
        left, values, right = np.linalg.svd(self.rows.mT @ x)
        sign = np.sign(np.linalg.det(left @ right))
        left[:, :, -1] *= sign[:, None]
        values[:, -1] *= sign
        return values.sum(1), lambda c: combine(c, self.rows @ (left @ right))

    def total(self, weights: Array, first: Array) -> Array:
        return self.aligned(first)[1](weights)

    def logs(self, x: Array) -> Logs:
        cosines, add = self.aligned(x)
        found, stretch = angles(cosines)
        return found**2, lambda c: add(c * stretch) - (c * stretch) @ cosines * x
