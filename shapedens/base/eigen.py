"""The eigenvalues and vectors of a small symmetric matrix."""

from scipy.linalg import eigh

from shapedens.base.arrays import Floats


def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """By QR steps. numpy's method starts threads from 26 rows, which gain nothing and crawl on a busy machine."""
    values, vectors = eigh(matrix, driver="ev", check_finite=False)
    return values, vectors
