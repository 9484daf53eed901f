"""The one search loop of the kernel methods.

Imposing a shape is not a convex problem, so the result depends on where a solver begins. A method is an ordered list
of starts. A *start* proposes guesses and says how to refine them; a *candidate* is a refined guess. The loop keeps
the cheapest candidate that the shape's certificate passes.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from shapedens.solvers.shapes.shape import Shape, SignChanges


class Candidate(Protocol):
    @property
    def cost(self) -> float: ...

    @property
    def converged(self) -> bool:
        """Whether it is a local minimum of the cost."""

    def certify(self, shape: Shape) -> SignChanges | None: ...


C = TypeVar("C", bound=Candidate)


class Start(NamedTuple):
    """Both functions are given the `Search`, so guesses may depend on the best candidate so far."""

    guesses: Callable[[Any], Iterable[Any]]
    refine: Callable[[Any, Any], Iterable[Any]]
    always: bool = False  # otherwise it is tried only until the search is finished


class Search(Generic[C]):
    """The search for one shape. `relaxed` is the finished search for that shape without its given places."""

    def __init__(self, shape: Shape, relaxed: "Search[C] | None") -> None:
        self.wanted, self.relaxed = shape, relaxed
        self.shape = shape.rounded()  # as solvers see it
        self.best: C | None = None
        self.sign_changes: SignChanges = {}

    @property
    def is_finished(self) -> bool:
        return self.best is not None and self.best.converged

    def offer(self, candidate: C) -> bool:
        """Keep the candidate if it is the cheapest so far and has the shape."""
        if self.best is not None and not candidate.cost < self.best.cost:
            return False
        if (sign_changes := candidate.certify(self.wanted)) is not None:
            self.best, self.sign_changes = candidate, sign_changes
        return sign_changes is not None

    def run(self, starts: Sequence[Start]) -> None:
        for start in starts:
            if start.always or not self.is_finished:
                for guess in start.guesses(self):
                    for candidate in start.refine(self, guess):
                        self.offer(candidate)


def find_best(
    begin: Callable[[Shape, Any], Search[C]], shapes: list[Shape], unchanged: C, starts: Sequence[Start]
) -> tuple[C, SignChanges] | None:
    """The best candidate with the last of `shapes`, and its sign changes. `unchanged` is the ordinary KDE.

    An earlier shape leaves out the places that were given. Its solution stands if it has those places anyway, so
    passing a fit's constraint back gives the same fit.
    """
    search, wanted = None, shapes[-1]
    for shape in shapes:
        search = begin(shape, search)
        if not search.offer(unchanged):
            search.run(starts)
        if search.best is not None:
            sign_changes = search.sign_changes if shape is wanted else search.best.certify(wanted)
            if sign_changes is not None:
                return search.best, sign_changes
    return None
