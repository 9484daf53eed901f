"""What shape is wanted, as small frozen objects, and the names that stand for them."""

from collections.abc import Sequence
from typing import TypeAlias

from shapedens.base.errors import ShapedensError, look_up
from shapedens.spec.constraints.base import Constraint
from shapedens.spec.constraints.kernel import (
    Bell,
    Combined,
    KernelConstraint,
    Modes,
    Symmetric,
    Unconstrained,
    Unimodal,
)
from shapedens.spec.constraints.likelihood import Decreasing, Lipschitz, LogConcave, Smooth

ConstraintLike: TypeAlias = str | Constraint | Sequence[str | Constraint]

CONSTRAINTS: dict[str, Constraint] = {
    "unimodal": Unimodal(),
    "bimodal": Modes(2),
    "bell": Bell(),
    "symmetric": Symmetric(),
    "none": Unconstrained(),
    "lipschitz": Lipschitz(),
    "decreasing": Decreasing(),
    "log-concave": LogConcave(),
    "smooth": Smooth(),
}


def as_constraint(wanted: ConstraintLike) -> Constraint:
    if isinstance(wanted, Constraint):
        return wanted
    if not isinstance(wanted, list | tuple) or not wanted:
        return look_up("constraint", wanted, CONSTRAINTS)
    members = [as_constraint(member) for member in wanted]
    if len(members) == 1:
        return members[0]
    parts: list[KernelConstraint] = []
    for member in members:
        if not isinstance(member, KernelConstraint):
            raise ShapedensError(
                "Only Unimodal, Modes, Bell, Symmetric, MonotoneTails and Bounded can be combined; "
                f"got {member!r} in a list."
            )
        parts += member.parts
    for part in parts:
        if sum(type(other) is type(part) for other in parts) > 1:
            raise ShapedensError(f"A list of constraints may name {type(part).__name__} once; got {parts!r}.")
    return Combined(tuple(parts))
