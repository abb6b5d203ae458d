"""The builders' keywords, for type checkers and for `help`. `schema` checks their values."""

from collections.abc import Mapping, Sequence
from typing import Literal, Protocol, TypedDict

from hopsym.model.lure import Feedback
from hopsym.model.records import Hold
from hopsym.symbolic.names import ByName, Name
from hopsym.symbolic.reader import ExpressionLike


class Array(Protocol):
    """A numpy array or a sympy matrix. Building a system does not load numpy."""

    def tolist(self) -> object: ...


# A row that mixes numbers and names is a list of objects to a type checker.
MatrixLike = Array | Sequence[object] | Mapping[str, object]
DelayLike = ExpressionLike | ByName[ExpressionLike | Mapping[str, ExpressionLike]]


class CommonKeys(TypedDict, total=False):
    inputs: Sequence[Name] | None
    disturbances: Sequence[Name] | None
    measured: Sequence[Name] | None
    parameters: ByName[ExpressionLike | Mapping[str, ExpressionLike]] | None
    values: ByName[ExpressionLike] | None
    point: ByName[ExpressionLike] | None
    time: str | None
    sample_time: ExpressionLike | None
    columns: ByName[str] | None
    format: int | None
    training: Mapping[str, object] | None


class EquationsKeys(CommonKeys, total=False):
    outputs: ByName[ExpressionLike] | None
    definitions: ByName[ExpressionLike] | None
    learned: Mapping[str, Mapping[str, object]] | None
    dt: ExpressionLike | None
    hold: Hold | None
    delay: DelayLike | None


class NetworkKeys(CommonKeys, total=False):
    outputs: Sequence[Name] | None
    activation: Literal["tanh", "logistic"] | None
    matrices: Mapping[str, MatrixLike] | None
    scaling: bool | None
    scales: ByName[Mapping[str, ExpressionLike]] | None


class LureKeys(NetworkKeys, total=False):
    feedback: Feedback | None
    relative_order: int | Sequence[int] | None
    hold: Hold | None
    delay: DelayLike | None


class HopfieldKeys(LureKeys, total=False):
    measured_neurons: Sequence[int] | None


class LocallyRecurrentKeys(NetworkKeys, total=False):
    filter_order: int | None
    nu: ExpressionLike | None
    dt: ExpressionLike | None


HELP = {
    "network": """
inputs : list of str, default ['u']
    The names of the inputs.
outputs : list of str, default ['y']
    The measured signals that relative order, zero dynamics and control refer to. The default,
    y, is the first of them unless one has that name.
measured : list of str, optional
    The signals that a fit compares with the log. By default, the outputs.
activation : {'tanh', 'logistic'}, default 'tanh'
    The function σ.
matrices : dict of str to array_like, optional
    Matrices by name; one left out is free. An entry is "*" (free), a number (fixed), a name
    (one weight, shared wherever it appears) or an expression in such names (tied). A flat list
    is the diagonal of a square matrix, or else a single row or column. A sparse matrix is a dict
    of "diagonal", "above" and "below", each one entry or a list, and of "entries", a list of
    [row, column, entry] counted from 1.
parameters : dict, optional
    For a weight's name, a number that fixes it, or a dict with any of "start", "min" and "max".
point : dict, optional
    States and inputs at the operating point. Inputs left out are 0 or, once fitted, at their
    means in training. States left out are at the equilibrium for those inputs.
scaling : bool, default True
    Whether a fit gives each signal an offset and a scale.
scales : dict, optional
    For a signal's name, a dict of "offset" and "scale": the log has offset + scale * signal.
""",
    "feedback": """
feedback : {'diagonal', 'full'}, default 'diagonal'
    Which entries of the matrix on -x are free.
""",
    "order": """
relative_order : int or list of int, optional
    One for all outputs, or one for each. It sets the zeros of the matrices that are left out.
""",
    "hold": """
hold : {'zero-order', 'backward', 'linear', 'cubic'}, default 'zero-order'
    A continuous system's input between the samples of a log.
delay : float, str or dict, optional
    A continuous system's dead time, for all inputs or by name: a number, "*" to fit it, or a dict
    with any of "start", "min" and "max". It need not be a whole number of rows.
""",
    "common": """
disturbances : list of str, optional
    Those of the inputs that are measured but cannot be set.
values : dict, optional
    Values for free parameters, which stay free.
time : str, optional
    The heading of the time column in logs, if it is neither "time" nor "t".
sample_time : float, optional
    The step of logs that have no time column.
columns : dict of str to str, optional
    A signal's heading in logs, where that is not its name.
format : int, optional
    The version of the spec's format, which is 1.
training : dict, optional
    The record of a fit, as `save` writes it.

Returns
-------
System

Raises
------
InputError
    With a line for each unknown key, undeclared name or bad value.
""",
}
