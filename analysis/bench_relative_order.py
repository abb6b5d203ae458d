"""Relative order of a Hopfield chain with symbolic weights and r = n, beside other tools.

Each time includes building the model. The peers run the textbook loop, and stop at the sizes
beyond which they take minutes.
"""

import numpy as np
import sympy as sp
from sympy.core.cache import clear_cache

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


def with_casadi(n):
    import casadi

    x, f, g = (casadi.vertcat(*v) for v in fields(n, casadi.SX.sym, casadi.tanh))
    h = x[0]
    for order in range(1, n + 1):
        if not casadi.jtimes(h, x, g).is_zero():
            return order
        h = casadi.jtimes(h, x, f)


def seconds(job, n):
    def run():
        clear_cache()
        return job(n)

    first, order = cpu_seconds(run)
    assert order == n
    return first if first > 1 else cpu_seconds(run, repeats=3)[0]


def main():
    peers = {
        "sympy": (with_sympy, 7),
        "symbtools": (with_symbtools, 7),
        "CasADi": (with_casadi, 15),
    }
    for job in (lambda n: ours(dense, n), *(job for job, _ in peers.values())):
        job(2)  # imports are not timed
    rows = []
    for n in (3, 5, 7, 12, 15):
        own = seconds(lambda n: ours(dense, n), n)
        times = [seconds(job, n) if n <= most else "" for job, most in peers.values()]
        rows.append([n, own, *times, times[-1] / own])
    print_table(["n", "hopsym, s", *(f"{name}, s" for name in peers), "CasADi / hopsym"], rows)

    casadi, large = rows[-1][-2], []
    for name, build, n in [
        ("dense below the chain", dense, 100),
        ("tridiagonal", tridiagonal, 1000),
        ("typed as equations", typed_chain, 50),
        ("one cancellation halfway", forked_chain, 20),
        ("mixed coordinates: 19 cancellations", mixed_chain, 20),
    ]:
        own = seconds(lambda n, build=build: ours(build, n), n)
        large.append([name, n, own, casadi / own])
    print_table(["Chain", "n", "hopsym, s", "CasADi at n = 15 / hopsym"], large)


if __name__ == "__main__":
    main()
