"""The exact test of one filter."""

from collections.abc import Iterable
from typing import SupportsFloat

from hopsym.rigour.roots import filter_polynomial, schur_cohn
from hopsym.symbolic.numbers import exact


def is_schur_stable(
    denominator: Iterable[SupportsFloat | str], nu: SupportsFloat | str = 1
) -> bool:
    """Say whether z^r + a_1 z^(r-1) + a_2 nu z^(r-2) + ... has all its roots in |z| < 1.

    The test is exact, and a float means its shortest decimal, as it does in a saved model.

    Parameters
    ----------
    denominator : list of float
        a_1, ..., a_r, without the leading 1.
    nu : float, default 1
        The factor from one state of the filter to the next. It scales a_j by nu^(j-1).

    Returns
    -------
    bool

    Examples
    --------
    >>> from hopsym.certificates.filters import is_schur_stable
    >>> is_schur_stable([-1.5, 0.5625]), is_schur_stable([-1.9, 0.9])
    (True, False)
    >>> is_schur_stable([0, 1.5]), is_schur_stable([0, 1.5], nu=0.5)
    (False, True)
    """
    return bool(schur_cohn(filter_polynomial([*map(exact, denominator)], exact(nu))))
