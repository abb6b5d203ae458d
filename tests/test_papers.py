"""The reproductions of the two papers, at a tiny size."""

import numpy as np
import pytest

import hopsym as hs
from analysis import paper_certificates, paper_filters, paper_hopfield
from analysis.plants import manipulator_log, narendra_log

SEEDS = [4534, 456]
BRIEF_GA = {"method": "ga", "iterations": 5}


def table_rows(capsys):
    lines = capsys.readouterr().out.splitlines()
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if "|" in line]


@pytest.fixture(scope="module")
def log():
    return manipulator_log(1, rows=70)


@pytest.fixture(scope="module")
def one_step_fits(log):
    network = paper_hopfield.NETWORKS["T3, interconnected"]
    return paper_hopfield.train(network, log, [log, log], SEEDS, horizon="one-step", **BRIEF_GA)


def test_published_errors_have_the_published_means():
    means = np.mean(list(paper_hopfield.PUBLISHED.values()), axis=0)
    printed = [[7.426e-4, 5.599e-3], [1.622e-4, 1.062e-2], [2.55e-5, 1.79e-4]]
    np.testing.assert_allclose(means, printed, rtol=2e-3)


def test_figure_4_has_the_band_where_the_interconnected_network_is_smallest():
    _, hidden, interconnected = paper_hopfield.draw_counts().axes[1].lines
    assert list(hidden.get_xdata()[interconnected.get_ydata() < hidden.get_ydata()]) == [9, 12]


def test_one_step_error_on_the_training_log_is_the_trainers_own(one_step_fits):
    ours = paper_hopfield.one_step_nmse([fit.runs[0] for fit in one_step_fits])
    np.testing.assert_allclose(ours, [fit.trained_nmse for fit in one_step_fits], rtol=1e-3)


def test_tables_put_each_seed_beside_its_published_errors(one_step_fits, capsys):
    paper_hopfield.print_tables({"T1": {"GA": one_step_fits}}, SEEDS)
    row = table_rows(capsys)[3]
    assert row[:3] == ["456", "1.6e-4", "3.5e-3"]
    assert float(row[3]) == pytest.approx(one_step_fits[1].trained_nmse, rel=0.05)


def test_portraits_look_inside_the_training_region_and_beyond_it(one_step_fits, log):
    inside, outside = paper_hopfield.draw_portraits({"T3": {"GA": one_step_fits}}, "GA").axes
    assert inside.get_xlim() == (log["angle"].min(), log["angle"].max())
    assert np.ptp(outside.get_xlim()) > 1.5 * np.ptp(log["angle"])


def test_noise_in_training_changes_the_assembly(log, capsys):
    paper_hopfield.print_noise(log, log, SEEDS[:1], levels=(0, 0.3), **BRIEF_GA)
    quiet, noisy, _ = table_rows(capsys)[2:]
    assert quiet[1:] != noisy[1:]


def test_example_8_reaches_the_norm_bound_with_bounded_filters(capsys):
    network, rows, options = paper_filters.experiments((2, 1))["Example 8, bounded filters"]
    fit = paper_filters.train(network, rows, options | {"iterations": 20}, seed=0)
    residuals = (fit.tests[0]["y"] - narendra_log(1, 150)["y"])[50:]
    paper_filters.print_errors({"tiny": [fit]})
    assert float(table_rows(capsys)[-1][2].split()[0]) == pytest.approx(residuals @ residuals, 0.01)
    paper_filters.print_published_tests({"tiny": [fit]})
    assert table_rows(capsys)[-1][4] == "1 of 1"
    states = paper_filters.draw_convergence(fit, "tiny").axes[0].lines
    assert [np.ptp(state.get_ydata()[-3:]) < 1e-2 for state in states] == [True] * 4


def test_exact_test_never_errs_where_the_printed_lmi_always_does(capsys):
    paper_certificates.print_rates((3, 2), count=2)
    header, _, *rows = table_rows(capsys)
    assert [row[header.index("Exact")] for row in rows] == ["0"] * 6
    assert rows[1][header.index("LMI (40), ker 𝒲")] == "100"


def test_table_2_times_the_matrices_that_the_published_tests_use():
    system = paper_certificates.planted_network((3, 2), np.random.default_rng(0))
    by_the_paper = paper_certificates.reduced_matrices(system)
    np.testing.assert_allclose(by_the_paper, hs.published_tests(system).reduced, atol=1e-12)
    assert len(paper_certificates.timed_lmis((3, 2))) == 3
