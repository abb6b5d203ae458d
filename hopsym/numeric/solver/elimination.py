"""Linear equations, in portable Python. Matrices are stored by rows."""

from hopsym.numeric.portable.translator import portable
from hopsym.numeric.portable.workspace import Vector


@portable
def factorise(a: Vector, pivots: Vector, n: int) -> None:
    """Gaussian elimination in place, with partial pivoting."""
    for k in range(n):
        best = k
        for i in range(k + 1, n):
            if abs(a[i * n + k]) > abs(a[best * n + k]):
                best = i
        pivots[k] = best
        for j in range(k, n):
            kept = a[k * n + j]
            a[k * n + j] = a[best * n + j]
            a[best * n + j] = kept
        for i in range(k + 1, n):
            if a[i * n + k] != 0:
                multiple = a[i * n + k] / a[k * n + k]
                a[i * n + k] = multiple
                for j in range(k + 1, n):
                    a[i * n + j] -= multiple * a[k * n + j]


@portable
def substitute(a: Vector, pivots: Vector, n: int, b: Vector) -> None:
    """Replace b by the solution of the factorised equations."""
    for k in range(n):
        value = b[int(pivots[k])]
        b[int(pivots[k])] = b[k]
        b[k] = value
        for i in range(k + 1, n):
            b[i] -= a[i * n + k] * value
    for back in range(n):
        k = n - 1 - back
        value = b[k]
        for j in range(k + 1, n):
            value -= a[k * n + j] * b[j]
        b[k] = value / a[k * n + k]


@portable
def determinant_sign(a: Vector, pivots: Vector, n: int) -> int:
    sign = 1
    for k in range(n):
        sign = -sign if a[k * n + k] < 0 else sign
        sign = -sign if pivots[k] != k else sign
    return sign
