"""The keys that a spec may have, and the types of their values."""

import math
from decimal import Decimal
from numbers import Real
from typing import Annotated, Any, Literal

import sympy as sp
from pydantic import BaseModel, ConfigDict, Field, PlainValidator, ValidationError

from hopsym import limits
from hopsym.errors import Problems, quoted, suggestion
from hopsym.model.learned import NEURONS
from hopsym.model.lure import Feedback
from hopsym.model.records import Hold

FORMAT = 1


def is_scalar(given: object) -> bool:
    return isinstance(given, str | Decimal | sp.Expr | Real) and not isinstance(given, bool)


def _scalar(given: object) -> object:
    if not is_scalar(given):
        raise ValueError("expected a number, or an expression in quotes")
    return given


def _matrix(given: object) -> object:
    if not isinstance(given, list | dict):
        raise ValueError("expected a list in [ ], or a table of diagonals and entries")
    return given


def _orders(given: object) -> list[int]:
    orders: list[Any] = given if isinstance(given, list) else [given]
    if not orders or not all(type(order) is int and order > 0 for order in orders):
        raise ValueError("expected a whole number from 1 up, or a list with one for each output")
    return orders


Scalar = Annotated[Any, PlainValidator(_scalar)]
Size = Annotated[int, Field(ge=1, le=limits.STATES)]
Names = Annotated[list[str], Field(max_length=limits.STATES)]
Sizes = Annotated[list[Size], Field(min_length=1, max_length=limits.STATES)]
Measurement = Annotated[float, Field(strict=False, allow_inf_nan=False)]


class StrictTable(BaseModel):
    # Building a validator takes milliseconds, and one run needs few of them.
    model_config = ConfigDict(strict=True, extra="forbid", defer_build=True)


class ScalingTable(StrictTable):
    offset: Scalar
    scale: Scalar


class SpanTable(StrictTable):
    min: Measurement
    mean: Measurement
    max: Measurement


class TrainingTable(StrictTable):
    method: str
    seed: int
    sample_time: Annotated[Measurement, Field(gt=0)]
    penalty: Measurement
    signals: dict[str, SpanTable]
    states: dict[str, SpanTable]


class Spec(StrictTable):
    format: int | None = None
    kind: str
    inputs: Names | None = None
    disturbances: Names | None = None
    measured: Annotated[Names, Field(min_length=1)] | None = None
    time: str | None = None
    sample_time: Scalar = None
    columns: dict[str, str] = Field(default_factory=dict)
    parameters: dict[str, Any] = Field(default_factory=dict)
    point: dict[str, Scalar] = Field(default_factory=dict)
    values: dict[str, Scalar] = Field(default_factory=dict)
    training: TrainingTable | None = None


class LearnedTable(StrictTable):
    neurons: Annotated[int, Field(ge=0, le=limits.STATES)] = NEURONS
    ranges: list[Annotated[list[Scalar], Field(min_length=2, max_length=2)]] | None = None
    size: Scalar = None


class EquationsSpec(Spec):
    dynamics: dict[str, Scalar] = Field(default_factory=dict, max_length=limits.STATES)
    definitions: dict[str, Scalar] = Field(default_factory=dict, max_length=limits.STATES)
    learned: dict[str, LearnedTable] = Field(default_factory=dict, max_length=limits.STATES)
    outputs: Annotated[dict[str, Scalar], Field(max_length=limits.STATES)] | None = None
    dt: Scalar = None
    hold: Hold = "zero-order"
    delay: Any = None


class NetworkSpec(Spec):
    outputs: Annotated[Names, Field(min_length=1)] = Field(default_factory=lambda: ["y"])
    activation: Literal["tanh", "logistic"] = "tanh"
    matrices: dict[str, Annotated[Any, PlainValidator(_matrix)]] = Field(default_factory=dict)
    scaling: bool = True
    scales: dict[str, ScalingTable] = Field(default_factory=dict)


class ContinuousSpec(NetworkSpec):
    feedback: Feedback = "diagonal"
    relative_order: Annotated[Any, PlainValidator(_orders)] = None
    hold: Hold = "zero-order"
    delay: Any = None


class LureSpec(ContinuousSpec):
    states: Size
    neurons: Annotated[int, Field(ge=0, le=limits.STATES)]
    feedback: Feedback = "full"


class HopfieldSpec(ContinuousSpec):
    neurons: Size
    measured_neurons: Sizes | None = None


class HiddenLayerSpec(ContinuousSpec):
    states: Size
    hidden: Size


class InterconnectedSpec(ContinuousSpec):
    neurons: Sizes


class LocallyRecurrentSpec(NetworkSpec):
    layers: Sizes
    filter_order: Size = 2
    nu: Scalar = 1
    dt: Scalar = None


class LimitsTable(StrictTable):
    min: Measurement = -math.inf
    max: Measurement = math.inf


class ChannelTable(StrictTable):
    poles: list[Annotated[list[Measurement], Field(min_length=2, max_length=2)]]
    integral: Measurement | None = None


class ControllerSpec(StrictTable):
    """What `save` writes for a controller."""

    format: int | None = None
    kind: str
    inputs: Names
    divisors: list[Scalar] = Field(default_factory=list)
    findings: list[str] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    steps: dict[str, Scalar]
    updates: dict[str, Scalar] = Field(default_factory=dict)
    start: dict[str, Scalar] = Field(default_factory=dict)
    channels: dict[str, ChannelTable]
    limits: dict[str, LimitsTable] = Field(default_factory=dict)
    sources: dict[str, str] = Field(default_factory=dict)
    model: dict[str, Any]


SPECS: dict[str, type[Spec | ControllerSpec]] = {
    "equations": EquationsSpec,
    "lure": LureSpec,
    "hopfield": HopfieldSpec,
    "hidden-layer": HiddenLayerSpec,
    "interconnected": InterconnectedSpec,
    "locally-recurrent": LocallyRecurrentSpec,
    "controller": ControllerSpec,
}
_NESTED: tuple[type[StrictTable], ...] = (TrainingTable, SpanTable, ScalingTable, LearnedTable)
_NESTED_KEYS = [key for table in _NESTED for key in table.model_fields]


def validate(keys: dict[str, Any], problems: Problems) -> Spec | ControllerSpec:
    """Check the keys and their types.

    Where only optional keys or single equations are at fault, the spec is returned without them,
    so that the same run can go on to report its other errors.
    """
    kind = keys.get("kind")
    if keys.get("format", FORMAT) != FORMAT:
        found = quoted(keys["format"])
        problems.add("format", f"this hopsym reads format {FORMAT}, not {found}. Upgrade it.")
    elif not isinstance(kind, str) or kind not in SPECS:
        cause = "it is missing" if kind is None else f"{quoted(kind)} is not a kind of system"
        problems.add("kind", f"{cause}. {suggestion(str(kind or ''), list(SPECS))}")
    problems.raise_any()

    schema = SPECS[keys["kind"]]
    try:
        return schema.model_validate(keys)
    except ValidationError as failure:
        errors = failure.errors()
    for error in errors:
        place = [str(p + 1) if isinstance(p, int) else p for p in error["loc"]]
        valid = _NESTED_KEYS if place[1:] else list(schema.model_fields)
        problems.add(".".join(place), _explain(dict(error), valid))
    usable: dict[Any, Any] = dict(keys)
    for error in errors:
        key, *inner = error["loc"]
        if key in ("dynamics", "outputs", "definitions") and error["type"] == "value_error":
            usable[key] = usable[key] | {inner[0]: 0}
        elif key in _NEEDED_TO_GO_ON:
            problems.raise_any()
        else:
            usable.pop(key, None)
    return schema.model_validate(usable)


_NEEDED_TO_GO_ON = {
    *("inputs", "outputs", "measured", "parameters", "dynamics", "matrices"),
    *("definitions", "learned"),
    *("neurons", "states", "hidden", "layers", "filter_order"),
    *("steps", "channels", "model"),
}


def _explain(error: dict[str, Any], valid_keys: list[str]) -> str:
    found = error["input"]
    match error["type"]:
        case "missing":
            return "this key is missing."
        case "extra_forbidden":
            return f"there is no such key here. {suggestion(error['loc'][-1], valid_keys)}"
        case "too_long":
            return f"{len(found):,} entries are more than the limit of {limits.STATES:,}."
        case "less_than_equal":
            return f"{quoted(found)} is more than the limit of {limits.STATES:,}."
        case "value_error":
            return f"{error['ctx']['error']}, but found {quoted(found)}."
        case "too_short":
            return "it is empty, and needs at least one entry."
        case "list_type":
            return f"expected a list in [ ], but found {quoted(found)}."
        case "dict_type" | "model_type":
            return f"expected a table, but found {quoted(found)}."
    expected = error["msg"].replace("Input should be", "expected").replace("valid ", "")
    return f"{expected.replace('a integer', 'a whole number')}, but found {quoted(found)}."
