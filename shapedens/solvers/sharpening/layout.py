"""What compiled solvers know of a problem: the bins that move, the kernels that they carry, and their homes."""

from typing import NamedTuple

from shapedens.base.arrays import Floats, Ints
from shapedens.base.jit import compiled


class Bins(NamedTuple):
    """A bin is a point, or a block of close points that move as one.

    At y, bin i puts a kernel of mass[l, i] at sign[l] · y + offset[l, i] for each layer l: one layer for a
    point, more for a block, and more again for reflections at the bounds.
    """

    sign: Floats
    offset: Floats
    mass: Floats
    weight: Floats
    mobility: Floats  # 1, or 0 for a bin that must stay
    exchange_group: Ints  # bins of one group can swap places
    group_start: Ints  # where each group begins in `homes`
    homes: Floats  # sorted within each group
    spread: Floats  # a mirrored pair of points has two homes: this far on either side of the one in `homes`


@compiled
def match_homes(exchange_group: Ints, group_start: Ints, order: Ints, cursor: Ints, slot: Ints) -> int:
    """Give the k-th lowest bin of a group its k-th lowest home. Return a hash of the matching."""
    for t in range(len(group_start)):
        cursor[t] = group_start[t]
    fingerprint = 0
    for i in order:
        slot[i] = cursor[exchange_group[i]]
        cursor[exchange_group[i]] += 1
        mixed = (slot[i] * 1000003 + i * 7919 + 12345) * 6364136223846793005
        fingerprint += (mixed ^ (mixed >> 29)) * 1442695040888963407 >> 7
    return fingerprint
