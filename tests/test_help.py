"""What `help`, an editor and an error tell a user of the Python API."""

import ast
import dataclasses
import doctest
import inspect
import re
from pathlib import Path
from typing import Literal, Unpack, get_args, get_origin, get_type_hints

import pytest

import hopsym as hs
from hopsym.certificates.filters import is_schur_stable
from hopsym.certificates.published_norms import stabilise
from hopsym.certificates.stability import prove
from hopsym.certificates.zero_dynamics import zero_dynamics_stability
from hopsym.export.plots import save_plot
from hopsym.specs.schema import SPECS
from hopsym.training.options import OptionKeys, Options

BY_FULL_PATH = [save_plot, is_schur_stable, stabilise, prove, zero_dynamics_stability]
PUBLIC = {name: getattr(hs, name) for name in hs.__all__} | {f.__name__: f for f in BY_FULL_PATH}
FUNCTIONS = [name for name, thing in PUBLIC.items() if inspect.isfunction(thing)]
RECORDS = [n for n, t in PUBLIC.items() if dataclasses.is_dataclass(t) or hasattr(t, "_fields")]
PACKAGE = Path(hs.__file__).parent
LOG = {"t": [0, 1, 2], "u": [1, 1, 1], "y": [0, 0.6, 0.9]}


def section(name, title):
    """Return the lines under a numpydoc heading that are not indented."""
    parts = re.split(r"^(\w+)\n-+\n", inspect.getdoc(PUBLIC[name]), flags=re.MULTILINE)
    body = dict(zip(parts[1::2], parts[2::2], strict=True)).get(title, "")
    return re.findall(r"^\S.*", body, re.MULTILINE)


def entries(name, title):
    """Map each name in a section to what is said of its type."""
    pairs = (line.split(" : ") for line in section(name, title))
    return {key: kind for keys, kind in pairs for key in keys.split(", ")}


def parameters(name):
    """Map each parameter to its annotation, with **keywords spelt out."""
    function, found = PUBLIC[name], {}
    for parameter in inspect.signature(function).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            hint = get_type_hints(function)[parameter.name]
            assert get_origin(hint) is Unpack
            found |= get_type_hints(*get_args(hint))
        else:
            found[parameter.name] = parameter.annotation
    return found


@pytest.mark.parametrize("name", PUBLIC)
def test_examples_run_with_nothing_defined(name):
    for example in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_its_result_and_a_call(name):
    assert entries(name, "Parameters").keys() == parameters(name).keys()
    assert section(name, "Returns")
    call = f"hs.{name}(" if name in hs.__all__ else f"{name}("
    assert call in "".join(section(name, "Examples"))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_documented_defaults_are_the_real_ones(name):
    said = entries(name, "Parameters")
    for key, parameter in inspect.signature(PUBLIC[name]).parameters.items():
        if parameter.default in (None, ()):
            assert said[key].endswith(", optional"), key
        elif parameter.default is not parameter.empty:
            assert ast.literal_eval(said[key].split(", default ")[1]) == parameter.default, key


@pytest.mark.parametrize("name", FUNCTIONS)
def test_parameters_have_real_types_and_the_results_type_is_exported(name):
    vague = [k for k, hint in parameters(name).items() if re.match(r"(typing\.)?Any\b", str(hint))]
    assert vague == []
    function = PUBLIC[name]
    result = function.__annotations__["return"]
    result = function.__globals__.get(result) if isinstance(result, str) else result
    if getattr(result, "__module__", "").startswith("hopsym"):
        assert getattr(hs, result.__name__) is result


@pytest.mark.parametrize("name", RECORDS)
def test_a_type_documents_each_field_and_nothing_that_it_lacks(name):
    record, said = PUBLIC[name], entries(name, "Attributes").keys()
    assert inspect.get_annotations(record).keys() <= said
    assert said <= {*dir(record), *inspect.get_annotations(record)}


def test_the_typed_options_are_those_that_a_fit_reads():
    def leaves(hint):
        if get_origin(hint) is Literal:
            return set(get_args(hint))
        return {leaf for part in get_args(hint) for leaf in leaves(part)} or {hint}

    kinds = {option.name: option.metadata["kind"] for option in dataclasses.fields(Options)}
    assert {key: leaves(hint) for key, hint in get_type_hints(OptionKeys).items()} == {
        key: {*(kind if isinstance(kind, tuple) else [kind]), type(None)}
        for key, kind in kinds.items()
    }


@pytest.mark.parametrize("kind", [kind for kind in SPECS if kind != "controller"])
def test_a_builders_keywords_are_the_keys_of_its_spec(kind):
    name, keys = kind.replace("-", "_"), SPECS[kind].model_fields
    assert parameters(name).keys() == keys.keys() - {"kind"}
    for key, said in entries(name, "Parameters").items():
        default = keys[key].get_default(call_default_factory=True)
        if not keys[key].is_required() and default not in (None, {}):
            assert said.endswith(f", default {default!r}"), key


@pytest.fixture(scope="module")
def fitted():
    return hs.fit(hs.equations({"y": "u - k*y"}, parameters={"k": "*"}), LOG, restarts=1)


TAKING_SYSTEMS = [
    (name, key)
    for name in FUNCTIONS
    for key, said in entries(name, "Parameters").items()
    if re.search(r"\bSystem\b", said + str(parameters(name)[key]))
]


@pytest.mark.parametrize(("name", "key"), TAKING_SYSTEMS)
def test_a_wrong_system_is_explained(name, key, fitted, tmp_path):
    said = entries(name, "Parameters")[key]
    others = {
        **{"log": LOG, "logs": LOG, "source": LOG, "record": {}, "claim": "stable"},
        **{"path": tmp_path / "out.png", "result": fitted},
        "controller": hs.linearizing_controller(fitted.system) if name == "closed_loop" else None,
    }
    signature = inspect.signature(PUBLIC[name]).parameters
    given = {k: others[k] for k in others if k in signature}
    cases = [(3, "System|a system")]
    cases += [] if "optional" in said else [(None, "System|a system")]
    cases += [] if "path" in said else [("a.toml", "hopsym.load"), (Path("a.toml"), "hopsym.load")]
    cases += [] if "Fit" in said or "result" in said else [(fitted, r"Pass its `\.system`")]
    for wrong, advice in cases:
        with pytest.raises(hs.InputError, match=advice):
            PUBLIC[name](**given | {key: [wrong] if key == "systems" else wrong})


@pytest.mark.parametrize("wrong", [None, "a.toml", hs.hopfield(1)], ids=["none", "path", "system"])
def test_compare_and_closed_loop_say_what_comes_first(wrong):
    with pytest.raises(hs.InputError, match="a list of systems"):
        hs.compare(wrong, LOG)
    with pytest.raises(hs.InputError, match="what linearizing_controller returns"):
        hs.closed_loop(wrong)


def test_no_message_outside_the_command_line_spells_out_a_flag():
    """`errors.option` writes one. The help of the options is the command line's too."""
    found = {
        (path.relative_to(PACKAGE).as_posix(), flag)
        for path in PACKAGE.rglob("*.py")
        if path.parent.name != "cli"
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        for flag in re.findall(r"(?<![\w-])--[a-z][a-z-]+", node.value)
    }
    assert found == {("model/display.py", "--json"), ("training/options.py", "--separately")}
    assert "--separately" not in hs.fit.__doc__
