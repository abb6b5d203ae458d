"""From a spec's keys to a system, whatever its kind."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import sympy as sp

from hopsym.errors import InputError, Problems, located, quoted, suggestion
from hopsym.model.records import Sampling, Span, Training
from hopsym.model.system import System
from hopsym.specs import schema
from hopsym.specs.controllers import read_controller
from hopsym.specs.declarations import check_bounds, positive
from hopsym.specs.inputs import with_delays
from hopsym.specs.networks import read_network
from hopsym.specs.plants import read_equations
from hopsym.symbolic.reader import expression
from hopsym.symbolic.walk import substitute


def from_spec(keys: dict[str, Any]) -> System:
    """Build the system that `keys` describe, or raise one error that lists all that is wrong."""
    problems = Problems()
    spec = schema.validate(keys, problems)
    if isinstance(spec, schema.ControllerSpec):
        with located("model"):
            model = from_spec(spec.model)
        return read_controller(spec, model, problems)
    if isinstance(spec, schema.NetworkSpec):
        system = _with_scales(read_network(spec, problems), spec, problems)
    else:
        assert isinstance(spec, schema.EquationsSpec)
        system = read_equations(spec, problems)
    system = with_delays(system, getattr(spec, "delay", None), problems)
    system = _with_values(system, spec, problems)
    system = replace(
        system,
        point=_point(system, spec, problems),
        sampling=_sampling(system, spec, problems),
        training=_training(spec.training) if spec.training else None,
    )
    problems.raise_any()
    return system


def _check_among(name: str, valid: Collection[str], what: str) -> None:
    if name not in valid:
        raise InputError(f"{quoted(name)} is not {what}. {suggestion(name, list(valid))}")


def _with_scales(system: System, spec: schema.NetworkSpec, problems: Problems) -> System:
    scales = {}
    for name, table in spec.scales.items():
        scale = positive(table.scale, f"scales.{name}.scale", problems)
        with problems.at(f"scales.{name}"):
            _check_among(name, system.logged_names, "an input or a measured signal")
            scales[name] = (expression(table.offset), scale or 1)
    return system.with_scaling(scales) if scales else system


def _with_values(system: System, spec: schema.Spec, problems: Problems) -> System:
    free = {parameter.name: parameter for parameter in system.free_parameters}
    values = {}
    for name, given in spec.values.items():
        with problems.at(f"values.{name}"):
            _check_among(name, free, "a free parameter")
            check_bounds(free[name], value := expression(given))
            values[name] = value
    return system.with_values(values) if values else system


def _point(
    system: System, spec: schema.Spec, problems: Problems
) -> tuple[tuple[sp.Symbol, sp.Expr], ...]:
    variables = {variable.name: variable for variable in (*system.states, *system.inputs)}
    values = system.values if spec.point else {}
    names = {parameter.name for parameter in values}
    point = []
    for name, given in spec.point.items():
        with problems.at(f"point.{name}"):
            _check_among(name, variables, "a state or an input")
            point.append((variables[name], *substitute([expression(given, names)], values)))
    return tuple(point)


def _sampling(system: System, spec: schema.Spec, problems: Problems) -> Sampling:
    for name in spec.columns:
        with problems.at(f"columns.{name}"):
            _check_among(name, system.logged_names, "an input or a measured signal")
    return Sampling(
        hold=getattr(spec, "hold", "zero-order"),
        time=spec.time,
        sample_time=positive(spec.sample_time, "sample_time", problems),
        columns=tuple(spec.columns.items()),
    )


def _training(table: schema.TrainingTable) -> Training:
    signals, states = (
        tuple(Span(name, span.min, span.mean, span.max) for name, span in spans.items())
        for spans in (table.signals, table.states)
    )
    return Training(table.method, table.seed, table.sample_time, table.penalty, signals, states)
