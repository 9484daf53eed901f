"""The peaks and the mass of a fit in the plane, from its `logpdf` alone. Its chart only says where to look."""

import numpy as np

NEIGHBOURS = np.array([(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)])


def _grid(density, step):
    axes = [np.arange(column.min() - 6, column.max() + 6, step) for column in density.centres.T]
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def _log_heights(density, t):
    return density.logpdf(density.chart.inverse(t.reshape(-1, 2))).reshape(t.shape[:-1])


def _climbed(density, t, d=1e-3):
    """Newton's method on finite differences, in steps of at most 0.2, since a ridge fools a grid."""
    t, moving = t.copy(), np.arange(len(t))
    for _ in range(3000):
        f = _log_heights(density, t[moving, None] + d * NEIGHBOURS).T
        slope = np.column_stack((f[7] - f[1], f[5] - f[3])) / (2 * d)
        twist = (f[8] - f[6] - f[2] + f[0]) / 4
        hessian = np.array([[f[7] - 2 * f[4] + f[1], twist], [twist, f[5] - 2 * f[4] + f[3]]]).T / d**2
        steepness = np.hypot(*slope.T)
        damping = np.linalg.eigvalsh(hessian)[:, 1].clip(0) + 5 * steepness + 1e-9
        t[moving] += np.linalg.solve(damping[:, None, None] * np.eye(2) - hessian, slope[..., None])[..., 0]
        moving = moving[steepness > 1e-6]
        if not len(moving):
            break
    return t


def peaks_and_mass(density, step=0.3):
    grid = _grid(density, step)
    heights = _log_heights(density, grid)
    padded, (rows, columns) = np.pad(heights, 1, constant_values=-np.inf), heights.shape
    around = np.max([padded[1 + i : 1 + i + rows, 1 + j : 1 + j + columns] for i, j in NEIGHBOURS], axis=0)
    ends = _climbed(density, grid[heights >= around])
    together = np.abs(ends[:, None] - ends).max(axis=2) < 0.01
    t = grid.reshape(-1, 2)
    u, v = (density.chart.inverse(t + side) - density.chart.inverse(t - side) for side in np.eye(2) * 1e-3)
    areas = np.abs(u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]) * (step / 2e-3) ** 2
    return density.chart.inverse(ends[np.unique(together.argmax(axis=1))]), areas @ np.exp(heights.ravel())
