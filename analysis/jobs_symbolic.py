"""The jobs of bench_all that need no log. A result is timed together with its printout."""

import tomllib
from functools import partial
from pathlib import Path

import numpy as np

import hopsym as hs
from analysis import bench_relative_order, bench_stability, bench_structure
from analysis.jobs import Job, dense_loop, filter_network, minimum_phase_chain, saved
from analysis.timing import cpu_seconds
from hopsym.certificates.zero_dynamics import zero_dynamics_stability
from hopsym.export.pictures.saving import save_picture


def on_dense(sizes, run, command=""):
    """Make the feature that does `run` to a dense Hopfield network."""

    def feature(large):
        system = saved(dense_loop(sizes[large]).system())
        return Job(f"{sizes[large]} neurons", partial(run, system), command)

    return feature


def load(large):
    def peers(_):
        text = Path("spec.toml").read_text()
        return {"tomllib alone": cpu_seconds(lambda: tomllib.loads(text))[0]}

    return on_dense((6, 200), lambda _: hs.load("spec.toml"))(large)._replace(peers=peers)


def show(large):
    n = 1000 if large else 6
    system = saved(bench_relative_order.tridiagonal(n))
    return Job(f"{n:,} neurons, tridiagonal", partial(str, system), "show spec.toml")


def hopfield_form(large):
    states, hidden = (8, 40) if large else (3, 4)
    system = saved(hs.hidden_layer(states, hidden))

    def peers(proved):
        def by_sympy(system):
            return bench_structure.difference_in_sympy(system).expand().is_zero_matrix

        seconds, agreed = bench_structure.from_cold(by_sympy, states, hidden)
        assert proved and agreed
        return {"sympy": seconds}

    run = partial(bench_structure.by_hopsym, system)
    return Job(f"{states} states, {hidden} hidden", run, "show spec.toml --hopfield-form", peers)


def relative_order(large):
    n = 14 if large else 4
    saved(bench_relative_order.dense(n))

    def peers(order):
        assert order == n
        tools = {"CasADi": bench_relative_order.with_casadi}
        tools |= {} if large else {"sympy": bench_relative_order.with_sympy}
        return {name: bench_relative_order.seconds(tool, n) for name, tool in tools.items()}

    run = partial(bench_relative_order.ours, bench_relative_order.dense, n)
    return Job(f"order {n}, free weights", run, "check spec.toml", peers)


def on_chain(sizes, analyse, command):
    def feature(large):
        system = saved(minimum_phase_chain(sizes[large]))
        return Job(f"{sizes[large]} neurons, order 2", lambda: str(analyse(system)), command)

    return feature


def stability(large):
    """We judge all three claims, near the edge of what can be proved; cvxpy seeks one proof."""
    loop = dense_loop(60 if large else 6)
    bound = bench_stability.first_unstable_scale(loop, np.ones((1, len(loop.A))))
    loop = loop.times(0.95 * bound * bench_stability.reach_of(loop, "contracting", bound))
    system = saved(loop.system())

    def peers(result):
        seconds, proposal = cpu_seconds(lambda: bench_stability.by_cvxpy(loop, "SCS"))
        assert result.contracting.verdict == "proved" and proposal["P"] is not None
        return {"cvxpy with SCS": seconds}

    return Job(f"{len(loop.A)} neurons", partial(hs.stability, system), "check spec.toml", peers)


def check_filters(large):
    layers = [20, 20, 20] if large else [4, 3]
    system = saved(filter_network(layers))

    def run():
        zeros = hs.zero_dynamics(system)
        return [
            *map(str, (zeros.order, zeros, zero_dynamics_stability(zeros), hs.stability(system)))
        ]

    return Job(f"{'-'.join(map(str, layers))} neurons", run, "check spec.toml")


def graph(system):
    save_picture(hs.draw_connectivity(system), Path("graph.png"))


def first_evaluation(system):
    return hs.to_numpy(system).dynamics(np.ones(len(system.states)), [1])


def controller(large):
    n = 30 if large else 4
    system = saved(minimum_phase_chain(n))
    return Job(f"{n} neurons, order 2", lambda: str(hs.linearizing_controller(system)))


def closed_loop(large):
    n = 30 if large else 4
    law = hs.linearizing_controller(saved(minimum_phase_chain(n)))

    def run():
        assert hs.closed_loop(law, target=0.1).settling_time

    return Job(f"{n} neurons, order 2", run, "control spec.toml --target 0.1")


FEATURES = {
    "load": load,
    "save": on_dense((6, 200), lambda system: hs.save(system, "copy.toml")),
    "show": show,
    "hopfield_form": hopfield_form,
    "connectivity": on_dense((6, 200), hs.connectivity),
    "graph": on_dense((6, 200), graph, "show spec.toml --graph graph.png"),
    "relative_order": relative_order,
    "zero_dynamics": on_chain((6, 100), hs.zero_dynamics, "check spec.toml"),
    "normal_form": on_chain((6, 30), hs.normal_form, "check spec.toml --normal-form"),
    "stability": stability,
    "check-filters": check_filters,
    "controller": controller,
    "closed_loop": closed_loop,
    "to_c": on_dense((6, 100), hs.to_c, "export spec.toml --to c"),
    "to_latex": on_dense((6, 100), hs.to_latex, "export spec.toml --to latex"),
    "to_numpy": on_dense((6, 100), first_evaluation),
    "to_control": on_dense((6, 100), hs.to_control),
}
