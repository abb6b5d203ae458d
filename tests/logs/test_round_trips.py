import csv

import click
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import hopsym as hs
from hopsym.cli.log_options import log_options
from hopsym.logs.writing import write_csv

FINITE = st.floats(allow_nan=False, allow_infinity=False)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("logs") / "run.csv"


@st.composite
def logs(draw, numbers=FINITE):
    choices = st.sampled_from(["u", "U", "T", "θ", "µ", "nan", "E", "tank_level", "Öl", "水位"])
    names = draw(st.lists(choices, min_size=2, max_size=4, unique=True))
    time = sorted(draw(st.sets(numbers, min_size=2, max_size=8)))
    row = st.tuples(numbers, *[numbers | st.just(np.nan)] * (len(names) - 1))
    values = draw(st.lists(row, min_size=len(time), max_size=len(time)))
    return hs.Log(tuple(names), np.array(time), np.array(values))


def read_back(path, log):
    system = hs.hopfield(3, inputs=log.names[:1], outputs=log.names[1:])
    again = hs.read_log(path, system, measured_optional=True)
    assert again.names == log.names
    assert_array_equal(again.time, log.time)
    assert_array_equal(again.values, log.values)


@settings(max_examples=100)
@given(log=logs())
def test_a_written_log_reads_back_exactly(path, log):
    write_csv(log, path, "t")
    read_back(path, log)


@settings(max_examples=200)
@given(
    log=logs(st.integers(-(10**8), 10**8).map(lambda n: n / 10**4)),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    form=st.sampled_from(["{:.4f}", "{:,.4f}", "{:.9e}"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    title=st.sampled_from(["", "Rig 3\n", "# run 7; warm, dry\n\n"]),
)
def test_a_log_reads_back_from_any_dialect(
    path, log, separator, mark, form, encoding, quoting, title
):
    swap = str.maketrans(".,", ",." if mark == "," else ".,")
    with path.open("w", encoding=encoding, newline="") as stream:
        stream.write(title)
        writer = csv.writer(stream, delimiter=separator, quoting=quoting)
        writer.writerow(["time [s]", *log.names])
        for row in np.column_stack([log.time, log.values]):
            writer.writerow("" if np.isnan(x) else form.format(x).translate(swap) for x in row)
    read_back(path, log)


@settings(max_examples=300)
@given(body=st.text('0123456789.,;:-e \t\n\r"#/ty\0', max_size=60))
def test_any_text_gives_a_log_or_our_own_error(path, tank, body):
    for header in ("t,flow,level\n", "t flow level\n0 1 2\n", ""):
        path.write_text(header + body)
        try:
            log = hs.read_log(path, tank)
        except hs.InputError:
            continue
        assert np.isfinite(log["flow"]).all() and (np.diff(log.time) > 0).all()


def test_a_heading_cannot_become_a_formula(path):
    log = hs.Log(("@y", "a,b"), np.array([0, 0.1]), np.array([[-1, np.nan], [1e-7, 2]]))
    write_csv(log, path, "=cmd()")
    assert path.read_text() == "'=cmd(),'@y,\"a,b\"\n0.0,-1.0,\n0.1,1e-07,2.0\n"
    assert hs.read_log(path, columns={"time": "=cmd()"}).names == log.names


def test_the_options_reach_the_command():
    @click.command()
    @log_options
    def command(columns, header):
        click.echo((columns, header))

    def run(*words):
        return CliRunner().invoke(command, words)

    assert run().output == "({}, None)\n"
    mapped = run("--column", "y=h=2", "--column", "u = Pump 1", "--header", "t, a,b")
    assert mapped.output == "({'y': 'h=2', 'u': 'Pump 1'}, ['t', 'a', 'b'])\n"
    assert run("--column", "y").exit_code == 2
    assert run("--column", "y=a", "--column", "y=b").exit_code == 2
