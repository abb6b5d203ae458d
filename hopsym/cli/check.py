"""hopsym check"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import hopsym as hs
from hopsym.cli.common import FILE, REFUTED, UNKNOWN, check_outputs, echo_json, json_option
from hopsym.cli.stability_options import run_stability, stability_options
from hopsym.errors import InputError, counted, listing, quoted

if TYPE_CHECKING:
    from hopsym.model.result import Result
    from hopsym.model.system import System


@click.command()
@click.argument("file", type=FILE)
@click.option(
    "--relative-order",
    "orders",
    metavar="R",
    help="Require this order at the point: one for all outputs, or one each, as in 2,3.",
)
@click.option(
    "--require",
    type=click.Choice(["stable", "contracting", "minimum-phase"]),
    multiple=True,
    help="Require a property. May be repeated.",
)
@click.option("--chain", is_flag=True, help="Differentiate each output down to the input.")
@click.option("--normal-form", is_flag=True, help="Change to the normal form's coordinates.")
@click.option(
    "--ranks", is_flag=True, help="Test accessibility, observability and linearisability."
)
@stability_options
@json_option
def check(
    file: Path,
    orders: str | None,
    require: tuple[str, ...],
    chain: bool,
    normal_form: bool,
    ranks: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Find the relative order, the zero dynamics and the stability, with proof.

    The exit status is 1 if something required is refuted, and otherwise 3 if it is unknown.
    """
    from hopsym.certificates.zero_dynamics import zero_dynamics_stability

    check_outputs([file], picture=options["portrait"])
    system = hs.load(file)
    order = hs.relative_order(system)
    required = {}
    if orders is not None:
        wanted = _wanted(orders, len(order.orders))
        required[f"relative order {listing(wanted)}"] = order.meets(wanted)
    zeros, stability = hs.zero_dynamics(order), run_stability(system, **options)
    globally = zero_dynamics_stability(zeros, options["seconds"])
    findings = {
        "stable": (stability.stable.verdict, stability.stable.reason),
        "contracting": (stability.contracting.verdict, stability.contracting.reason),
        "minimum-phase": (zeros.minimum_phase, zeros.reason),
    }
    required |= {name: findings[name] for name in require}
    extras = _extras(system, order.orders, chain=chain, normal_form=normal_form, ranks=ranks)

    if as_json:
        results = {"relative_order": order, "zero_dynamics": zeros, "stability": stability}
        keys = {key: result.to_dict() for key, result in (results | extras).items()}
        keys["zero_dynamics"] |= {
            "globally_stable": globally.verdict,
            "evidence": globally.to_dict(),
        }
        echo_json(keys | {"required": {name: verdict for name, (verdict, _) in required.items()}})
    else:
        held = str(zeros)
        if zeros.dimension:
            held += f"\n  globally stable: {globally.verdict} ({globally.reason})"
        gate = "\n".join(
            f"Required {name}: {verdict}" + ("" if verdict == "proved" else f" ({reason})")
            for name, (verdict, reason) in required.items()
        )
        sections = [str(order), held, str(stability), *map(str, extras.values()), gate]
        click.echo("\n\n".join(filter(None, sections)))
    if verdicts := {verdict for verdict, _ in required.values()} - {"proved"}:
        raise click.exceptions.Exit(REFUTED if "refuted" in verdicts else UNKNOWN)


def _wanted(text: str, outputs: int) -> list[int]:
    words = text.replace(",", " ").split()
    if not all(word.isdecimal() and len(word) < 10 for word in words):
        raise InputError(
            f"--relative-order takes whole numbers such as 2 or 2,3, not {quoted(text)}."
        )
    if len(words) not in (1, outputs):
        found = f"{counted(len(words), 'order')} for {counted(outputs, 'output')}"
        raise InputError(f"--relative-order has {found}. Give one for all, or one for each.")
    return list(map(int, words)) * (outputs // len(words))


def _extras(
    system: "System", orders: tuple[int | None, ...], *, chain: bool, normal_form: bool, ranks: bool
) -> dict[str, "Result"]:
    extras: dict[str, Result] = {}
    if chain:
        from hopsym.structure.lie import output_chain

        reached = (y for y, order in zip(system.outputs, orders, strict=True) if order is not None)
        extras |= {f"chain_{name}": output_chain(system, name) for name in reached}
    if normal_form:
        extras["normal_form"] = hs.normal_form(system)
    if ranks:
        from hopsym.structure.accessibility import accessibility, observability
        from hopsym.structure.linearizability import feedback_linearizability

        for test in (accessibility, observability, feedback_linearizability):
            extras[test.__name__] = test(system)
    return extras
