"""Relative order of a Hopfield chain with symbolic weights and r = n, beside other tools.

Each time includes building the model. CasADi reads the Jacobian's sparsity and evaluates the gain
at one point, which proves nothing. sympy and symbtools run the textbook loop, and stop at the size
beyond which they take minutes.
"""

from functools import partial

import numpy as np
import sympy as sp
from sympy.core.cache import clear_cache
from threadpoolctl import threadpool_limits

import hopsym as hs
from analysis.timing import cpu_seconds, print_table


def dense(n):
    return hs.hopfield(n, relative_order=n)


def tridiagonal(n):
    W = [["*" if abs(i - j) <= 1 else 0 for j in range(n)] for i in range(n)]
    return hs.hopfield(n, relative_order=n, matrices={"W": W})


def chain_text(n):
    """Return the equations of the dense chain as text, and its weights."""
    dynamics, weights = {}, ["gamma"]
    for i in range(1, n + 1):
        reads = range(1, min(i + 1, n) + 1)
        dynamics[f"x{i}"] = f"-b{i}*x{i}" + "".join(f" + w{i}_{j}*tanh(x{j})" for j in reads)
        weights += [f"b{i}", *(f"w{i}_{j}" for j in reads)]
    dynamics[f"x{n}"] += " + gamma*u"
    return dynamics, dict.fromkeys(weights, "*")


def typed_chain(n):
    dynamics, weights = chain_text(n)
    return hs.equations(dynamics, outputs={"y": "x1"}, parameters=weights)


def forked_chain(n):
    """Halfway along, the signal splits into two lags whose difference goes on."""
    dynamics, weights = chain_text(n - 2)
    k = n // 2
    dynamics[f"x{k}"] = dynamics[f"x{k}"].replace(f"tanh(x{k + 1})", "tanh(p - q)")
    dynamics |= {"p": f"tanh(x{k + 1}) - p", "q": f"tanh(x{k + 1}) - 2*q"}
    return hs.equations(dynamics, outputs={"y": "x1"}, parameters=weights)


def mixed_chain(n):
    """A chain in coordinates that mix all of its states, so that the graph says nothing."""
    lower = sp.Matrix(np.tril(np.random.default_rng(0).integers(-1, 2, (n, n)), -1)) + sp.eye(n)
    x, T = sp.Matrix(sp.symbols(f"x:{n}")), lower * lower.T
    z = T * x
    links = sp.Matrix([*z.applyfunc(sp.tanh)[1:], sp.Symbol("u")])
    return hs.equations(dict(zip(x, T.inv() * links - x, strict=True)), outputs={"y": z[0]})


def ours(build, n):
    result = hs.relative_order(build(n))
    assert result.proved and result.decoupling is not None
    return result.orders[0]


def fields(n, symbol, tanh):
    x = [symbol(f"x{i}") for i in range(n)]
    f = [
        sum(symbol(f"w{i}_{j}") * tanh(x[j]) for j in range(min(i + 2, n))) - symbol(f"b{i}") * x[i]
        for i in range(n)
    ]
    return x, f, [0] * (n - 1) + [symbol("gamma")]


def with_sympy(n):
    x, f, g = map(sp.Matrix, fields(n, sp.Symbol, sp.tanh))
    h = sp.Matrix([x[0]])
    for order in range(1, n + 1):
        slope = h.jacobian(x)
        if (slope * g)[0] != 0:
            return order
        h = slope * f


def with_symbtools(n):
    import symbtools

    x, f, g = map(sp.Matrix, fields(n, sp.Symbol, sp.tanh))
    h = x[0]
    for order in range(1, n + 1):
        if symbtools.lie_deriv(h, g, x) != 0:
            return order
        h = symbtools.lie_deriv(h, f, x)


def order_at_a_point(x, weights, f, g):
    """Return the order of x[0] as the shortest path gives it, or None if the gain there is 0.

    The first J^k g whose sparsity has an entry for x[0] holds the gain. Once paths cancel, later
    powers are no Lie derivatives, so the method can go no further.
    """
    import casadi

    uniform = np.random.default_rng(0).uniform
    # Slopes near 1 keep the product along a chain of 1,000 from underflowing.
    point = [uniform(0, 0.1, x.numel())]
    point += [casadi.DM(w.sparsity(), uniform(0.5, 1.5, w.nnz())) for w in weights]
    J, reached = casadi.Function("slopes", [x, *weights], [casadi.jacobian(f, x), g])(*point)
    for order in range(1, x.numel() + 1):
        if reached.has_nz(0, 0):
            return order if float(reached[0]) else None
        reached = J @ reached


def with_casadi(n, banded=False):
    """Write the network with matrix symbols, which is CasADi's quickest form."""
    from casadi import MX, Sparsity, tanh

    links = Sparsity.banded(n, 1) if banded else Sparsity.lower(n) + Sparsity.band(n, -1)
    x, b, W = MX.sym("x", n), MX.sym("b", n), MX.sym("W", links)
    g = MX.sym("gamma", Sparsity.unit(n, n - 1))
    return order_at_a_point(x, [b, W, g], W @ tanh(x) - b * x, g)


def with_casadi_scalars(n):
    """Write the network term by term, with a symbol for each weight as hopsym has."""
    from casadi import SX, sparsify, tanh, vertcat

    symbols = []

    def symbol(name):
        symbols.append(SX.sym(name))
        return symbols[-1]

    x, f, g = (vertcat(*v) for v in fields(n, symbol, tanh))
    return order_at_a_point(x, [vertcat(*symbols[n:])], f, sparsify(g))


def seconds(job, n):
    def run():
        clear_cache()
        return job(n)

    first, order = cpu_seconds(run)
    assert order == n
    return first if first > 1 else cpu_seconds(run, repeats=5)[0]


def dense_row(n):
    jobs = partial(ours, dense), with_casadi, with_casadi_scalars
    own, matrices, scalars = (seconds(job, n) for job in jobs)
    loops = [seconds(job, n) if n <= 7 else "" for job in (with_sympy, with_symbtools)]
    return [n, own, matrices, matrices / own, scalars, scalars / own, *loops]


def other_row(name, build, n, peer=None):
    own = seconds(partial(ours, build), n)
    theirs = peer and seconds(peer, n)
    return [name, f"{n:,}", own, *([theirs, theirs / own] if peer else ["", ""])]


def main():
    for job in (partial(ours, dense), with_casadi, with_sympy, with_symbtools):
        job(2)  # imports are not timed
    casadi = ["CasADi, matrices", "Ratio"]
    chains = [
        ("Tridiagonal", tridiagonal, 1000, partial(with_casadi, banded=True)),
        ("Typed as equations", typed_chain, 50),
        ("One cancellation halfway", forked_chain, 20),
        ("In coordinates that mix all states, so 19 cancellations", mixed_chain, 20),
    ]
    with threadpool_limits(1):
        print_table(
            ["n", "hopsym", *casadi, "CasADi, scalars", "Ratio", "sympy", "symbtools"],
            map(dense_row, (3, 5, 7, 15, 50, 100, 200)),
        )
        print_table(["Chain", "n", "hopsym", *casadi], (other_row(*chain) for chain in chains))


if __name__ == "__main__":
    main()
