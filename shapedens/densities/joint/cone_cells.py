"""Where each of a set of cones in the plane is the highest: an additively weighted Voronoi diagram.

Cone i is ρᵢ − ‖x − Xᵢ‖. Its cell is star-shaped about Xᵢ. With P = x − Xᵢ and r = ‖P‖, the cell is bounded by
the circle r = ρᵢ, by the edges of a convex hull, and by a branch of a hyperbola for each rival cone. A rival
at distance 2c in the direction e, with ρᵢ − ρⱼ = 2a and b² = c² − a², leaves the side c e·P − a r ≤ b², on
whose edge

    P = (c + a cosh s) e + (b sinh s) e⊥,    r = c cosh s + a,    dθ = b ds / r.

An edge of the hull is the case a = 0. For an arc of the circle, c = 0, a = b = ρᵢ, and s is the angle from e.
So the areas ∫ r² dθ / 2 and the volumes ∫ r³ dθ / 3 have closed forms.
"""

import math
from functools import cached_property

import numpy as np

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled, inner

# Columns of a table of arcs. While a cell is being cut, LOW and HIGH hold exp(s); afterwards they hold s.
OWNER, RIVAL, EX, EY, A, B, C, LOW, HIGH = range(9)
HULL, CIRCLE = -1, -2  # in place of a rival


class Apexes:
    """The feet of the cones' axes, and the counterclockwise corners of the hull that confines them."""

    def __init__(self, points: Floats, hull: Floats) -> None:
        self.points, self.hull = points, hull
        ends = np.roll(hull, -1, axis=0)
        sides = ends - hull
        self.normals = np.column_stack((sides[:, 1], -sides[:, 0])) / np.hypot(*sides.T)[:, None]
        # An edge is measured from its nearer end, which has the more digits.
        to_start, to_end = hull - points[:, None], ends - points[:, None]
        nearer = np.abs(to_start).sum(axis=2, keepdims=True) < np.abs(to_end).sum(axis=2, keepdims=True)
        self.clearances = (np.where(nearer, to_start, to_end) * self.normals).sum(axis=2).clip(1e-40)

    @cached_property
    def neighbours(self) -> tuple[Ints, Floats]:
        """For each apex, all the others from the nearest on, and their distances."""
        x, y = self.points.T
        distances = np.hypot(x[:, None] - x, y[:, None] - y)
        order = np.argsort(distances, axis=1)[:, 1:]
        return np.ascontiguousarray(order), np.take_along_axis(distances, order, axis=1)

    def cells(self, radii: Floats) -> "Arcs":
        """The cells of cones with these radii, none of which may be wholly under another."""
        table = np.empty((12 * len(radii) + 4 * len(self.hull), 9))
        tables = (self.points, radii, *self.neighbours, self.normals, self.clearances)
        while (count := _trace(*tables, table)) < 0:
            table = np.empty((2 * len(table), 9))
        return Arcs(table[:count].T.copy(), radii)


class Arcs:
    """The pieces of the cells' boundaries. Each spans a sector from its owner's apex."""

    def __init__(self, table: Floats, radii: Floats) -> None:
        self.table, self.radii = table, radii
        self.owners, self.rivals = table[OWNER].astype(np.int64), table[RIVAL].astype(np.int64)

    def __getitem__(self, chosen: np.ndarray) -> "Arcs":
        return Arcs(self.table[:, chosen], self.radii)

    def cosh_integrals(self, stop: Floats | None = None) -> tuple[Floats, Floats, Floats]:
        """∫ coshᵏ s ds for k = 0, 1, 2 along each arc, up to `stop` or to its end."""
        low, high = self.table[LOW], self.table[HIGH] if stop is None else stop
        span, total = high - low, high + low
        return span, 2 * np.cosh(total / 2) * np.sinh(span / 2), (span + np.cosh(total) * np.sinh(span)) / 2

    def areas_and_volumes(self, stop: Floats | None = None) -> tuple[Floats, Floats]:
        """Of each sector, and of the owner's cone over it."""
        a, b, c = self.table[A : C + 1]
        span, first, second = self.cosh_integrals(stop)
        areas = b * (c * first + a * span) / 2
        return areas, self.radii[self.owners] * areas - b * (c * c * second + 2 * a * c * first + a * a * span) / 3

    @cached_property
    def _sectors(self) -> tuple[Floats, Floats]:
        return self.areas_and_volumes()

    @property
    def cell_areas(self) -> Floats:
        return np.bincount(self.owners, self._sectors[0], len(self.radii)).astype(np.float64, copy=False)

    @property
    def volume(self) -> float:
        """Under the highest cone."""
        return float(self._sectors[1].sum())

    def yields(self) -> Floats:
        """The area that crosses each arc as its owner's radius grows by 1."""
        b, c = self.table[B], self.table[C]
        span, _, second = self.cosh_integrals()
        against_rival = (c * c * (second - span).clip(0) + b * b * span) / (2 * b)
        return np.where(self.rivals >= 0, against_rival, np.where(self.rivals == CIRCLE, b * span, 0))

    def integral_of_square(self) -> float:
        """Of the highest cone."""
        a, b, c = self.table[A : C + 1]
        span, first, second = self.cosh_integrals()
        third = first + (np.sinh(self.table[HIGH]) ** 3 - np.sinh(self.table[LOW]) ** 3) / 3
        quartic = b * (c**3 * third + 3 * c * c * a * second + 3 * c * a * a * first + a**3 * span) / 4
        areas, volumes = self.areas_and_volumes()
        radii = self.radii[self.owners]
        return float(np.sum(radii * (2 * volumes - radii * areas) + quartic))

    def offsets(self, s: Floats) -> Floats:
        """P at the parameter s of each arc, as [..., arc, axis]."""
        ex, ey, a, b, c = self.table[EX : C + 1]
        circle = self.rivals == CIRCLE
        along, across = (
            c + a * np.where(circle, np.cos(s), np.cosh(s)),
            b * np.where(circle, np.sin(s), np.sinh(s)),
        )
        return np.stack((along * ex - across * ey, along * ey + across * ex), axis=-1)


@inner
def _copy(source: Floats, row: int, target: Floats, to: int) -> None:
    for column in range(9):
        target[to, column] = source[row, column]


@inner
def _cut(arcs: Floats, first: int, count: int, curves: Floats, k: int) -> tuple[int, bool]:
    """Keep of arcs[first:count] what is inside curve k. Returns the new count, and whether any was lost.

    Along an arc, with t = exp(s), inside is where a quadratic in t is negative.
    """
    ex, ey, a, b, c = curves[k, EX], curves[k, EY], curves[k, A], curves[k, B], curves[k, C]
    changed = False
    for m in range(count - 1, first - 1, -1):
        along, across = ex * arcs[m, EX] + ey * arcs[m, EY], ey * arcs[m, EX] - ex * arcs[m, EY]
        even, odd = c * along * arcs[m, A] - a * arcs[m, C], c * across * arcs[m, B]
        square, half, constant = even + odd, c * along * arcs[m, C] - a * arcs[m, A] - b * b, even - odd
        low, high = arcs[m, LOW], arcs[m, HIGH]
        low_in = (square * low + 2 * half) * low + constant <= 0
        high_in = (square * high + 2 * half) * high + constant <= 0
        turns = (square * low + half) * (square * high + half) < 0
        discriminant = half * half - square * constant
        twice = turns and discriminant > 0 and (square < 0) == low_in
        if low_in and high_in and not twice:
            continue
        changed = True
        root = math.sqrt(max(discriminant, 0.0))
        leaves = constant / (-half - root) if half > 0 else (root - half) / square
        enters = (-half - root) / square if half > 0 else constant / (root - half)
        leaves, enters = max(low, min(high, leaves)), max(low, min(high, enters))
        if low_in and high_in:
            _copy(arcs, m, arcs, count)
            arcs[m, HIGH], arcs[count, LOW] = leaves, enters
            count += 1
        elif low_in or high_in or twice:
            arcs[m, LOW], arcs[m, HIGH] = low if low_in else enters, high if high_in else leaves
        else:
            count -= 1
            _copy(arcs, count, arcs, m)
    return count, changed


@inner
def _reach(arcs: Floats, m: int, t: float) -> float:
    return arcs[m, C] * (t + 1 / t) / 2 + arcs[m, A]


@inner
def _angle(arcs: Floats, m: int, t: float) -> float:
    along = arcs[m, C] + arcs[m, A] * (t + 1 / t) / 2
    return math.atan2(arcs[m, EY], arcs[m, EX]) + math.atan2(arcs[m, B] * (t - 1 / t) / 2, along)


@inner
def _add_circle(arcs: Floats, count: int, owner: int, radius: float, out: Floats, size: int) -> int:
    """Write the arcs of the circle, which run from where an arc ends on it to where the next one starts."""
    for m in range(max(count, 1)):
        start, gap = 0.0, 2 * math.pi
        if count:
            if _reach(arcs, m, arcs[m, HIGH]) < radius * (1 - 1e-12):
                continue
            start, nearest = _angle(arcs, m, arcs[m, HIGH]), np.inf
            for other in range(count):
                low, high = _angle(arcs, other, arcs[other, LOW]), _angle(arcs, other, arcs[other, HIGH])
                to_middle = ((low + high) / 2 - start) % (2 * math.pi)
                if to_middle < nearest:
                    nearest, gap = to_middle, to_middle - (high - low) / 2
        if gap > 0:
            out[size, OWNER], out[size, RIVAL] = owner, CIRCLE
            out[size, EX], out[size, EY] = math.cos(start), math.sin(start)
            out[size, A], out[size, B], out[size, C] = radius, radius, 0.0
            out[size, LOW], out[size, HIGH] = 0.0, gap
            size += 1
    return size


@compiled
def _trace(
    points: Floats,
    radii: Floats,
    order: Ints,
    distances: Floats,
    normals: Floats,
    clearances: Floats,
    out: Floats,
) -> int:
    """Fill `out` with the arcs of every cell and return their number, or -1 if it has too few rows."""
    n_apexes, edges = len(points), len(normals)
    curves, arcs = np.empty((n_apexes + edges, 9)), np.empty((4 * (n_apexes + edges), 9))
    size = 0
    for i in range(n_apexes):
        kept = count = 0
        reach, closed = radii[i], False
        for turn in range(n_apexes - 1 + edges):
            # The nearest few rivals come first, then the hull: together they rule out most of the rest.
            edge = turn - min(8, n_apexes - 1)
            if 0 <= edge < edges:
                rival, a, c = HULL, 0.0, clearances[i, edge]
            else:
                rank = turn if edge < 0 else turn - edges
                rival = order[i, rank]
                a, c = (radii[i] - radii[rival]) / 2, distances[i, rank] / 2
                a = max(min(a, c * (1 - 1e-15)), -c * (1 - 1e-15))
            if c + a >= reach:
                continue
            if rival == HULL:
                curves[kept, EX], curves[kept, EY] = normals[edge, 0], normals[edge, 1]
            else:
                curves[kept, EX] = (points[rival, 0] - points[i, 0]) / (2 * c)
                curves[kept, EY] = (points[rival, 1] - points[i, 1]) / (2 * c)
            curves[kept, A], curves[kept, B], curves[kept, C] = a, math.sqrt((c - a) * (c + a)), c
            count, changed = _cut(arcs, 0, count, curves, kept)
            if closed and not changed:
                continue
            rim = max((radii[i] - a) / c, 1.0)  # cosh s where the curve meets the circle
            curves[kept, OWNER], curves[kept, RIVAL] = i, rival
            curves[kept, HIGH] = rim + math.sqrt(rim * rim - 1)
            curves[kept, LOW] = 1 / curves[kept, HIGH]
            _copy(curves, kept, arcs, count)
            first, count = count, count + 1
            for earlier in range(kept):
                count, _ = _cut(arcs, first, count, curves, earlier)
            kept += changed or count > first
            reach = 0.0 if count else radii[i]
            for m in range(count):
                reach = max(reach, _reach(arcs, m, arcs[m, LOW]), _reach(arcs, m, arcs[m, HIGH]))
            closed = reach < radii[i] * (1 - 1e-12)
        if size + 2 * count + 1 > len(out):
            return -1
        size = _add_circle(arcs, count, i, radii[i], out, size)
        for m in range(count):
            _copy(arcs, m, out, size)
            out[size, LOW], out[size, HIGH] = math.log(arcs[m, LOW]), math.log(arcs[m, HIGH])
            size += 1
    return size
