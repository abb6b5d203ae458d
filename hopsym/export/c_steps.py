"""The step function in C. $name stands for the prefix, and $NAME for that of the constants."""

from string import Template
from typing import NamedTuple

from hopsym.model.records import Hold
from hopsym.model.system import System
from hopsym.numeric.solver.runner import USUAL


class _Between(NamedTuple):
    """What a step is told about the input, and from that its cubic in the share of the step."""

    arrays: tuple[str, ...]
    meaning: str
    coefficients: tuple[str, ...]


HOLDS: dict[Hold, _Between] = {
    "zero-order": _Between(("u",), "with the inputs held at u", ("u[i]",)),
    "backward": _Between(
        ("u", "u_next"), "with the inputs held at u_next, which follows u", ("u_next[i]",)
    ),
    "linear": _Between(
        ("u", "u_next"),
        "while the inputs move in a line from u to u_next",
        ("u[i]", "u_next[i] - u[i]"),
    ),
    "cubic": _Between(
        ("u", "u_next", "slope", "slope_next"),
        "while the inputs follow the cubic from u to u_next\n"
        "   that has these slopes, per unit of time, at its ends",
        (
            "u[i]",
            "dt*slope[i]",
            "3*(u_next[i] - u[i]) - dt*(2*slope[i] + slope_next[i])",
            "2*(u[i] - u_next[i]) + dt*(slope[i] + slope_next[i])",
        ),
    ),
}

_STEP = """\
/* Advance x $how.
   Returns $result or, on failure, a negative number: -1 if a value is not finite,
   -2 if the equations leave their domain, -3 if the steps run out. $then */
int ${name}_step(double x[], $parameters)
{
    double next[${NAME}_STATES];
    int result;
$before$body
    for (int i = 0; i < ${NAME}_STATES; i++)
        if (result >= 0 && !isfinite(next[i])) result = -1;
    for (int i = 0; i < ${NAME}_STATES; i++) x[i] = result < 0 ? $failed : next[i];
    return result;
}"""

_RECOVERY = """\
    for (int i = 0; i < ${NAME}_INPUTS; i++)
        if (!isfinite(u[i])) return -1;
    for (int i = 0; i < ${NAME}_STATES; i++)
        if (!isfinite(x[i])) ${name}_init(x, u); /* the first measurements were missing */
"""

_INTEGRATE = """\
    double curve[4*${NAME}_INPUTS + 1] = {0};
$curve
    for (int i = 0; i < ${NAME}_STATES; i++) next[i] = x[i];
    result = dt >= 0 && isfinite(dt) ? ${name}_$integrate : -1;"""

_METHODS = """\
/* With a positive number, ${name}_step takes that many Runge-Kutta steps: its run time is constant,
   and its error is not checked. With 0, it keeps each state accurate at that state's own scale. */
#ifndef ${NAME}_SUBSTEPS
#define ${NAME}_SUBSTEPS $substeps
#endif

static int ${name}_fixed(double x[], const double curve[], double dt, int substeps)
{
    static const double nodes[4] = {0.0, 0.5, 0.5, 1.0};
    static const double weights[4] = {1.0/6, 1.0/3, 1.0/3, 1.0/6};
    const double h = dt/substeps;
    double base[$order], probe[$order], rate[$order];
    double u[${NAME}_INPUTS + 1] = {0};
    for (int substep = 0; substep < substeps; substep++) {
        for (int i = 0; i < $order; i++) base[i] = probe[i] = x[i];
        for (int stage = 0; stage < 4; stage++) {
            const double at = (substep + nodes[stage])/substeps;
            for (int i = 0; i < ${NAME}_INPUTS; i++)
                u[i] = curve[4*i] + at*(curve[4*i + 1] + at*(curve[4*i + 2] + at*curve[4*i + 3]));
            ${name}_dynamics(probe, u, rate);
            for (int i = 0; i < $order; i++) {
                x[i] += h*weights[stage]*rate[i];
                probe[i] = base[i] + h*nodes[(stage + 1)%4]*rate[i];
            }
        }
    }
    return substeps;
}

static int ${name}_adaptive(double x[], const double curve[], double dt)
{
    const int is_single = sizeof(double) < 8; /* as on small boards */
    ${name}_work s = {0};
    s.tolerance = is_single ? 1e-5 : $tolerance;
    s.epsilon = ldexp(1.0, is_single ? -23 : -52);
    s.tiny = ldexp(1.0, is_single ? -120 : -970);
    s.least_columns = is_single ? 2 : $columns;
    s.most_attempts = $attempts;
    s.step = s.dt = dt;
    for (int i = 0; i < 4*${NAME}_INPUTS; i++) s.curve[i] = curve[i];
    for (int i = 0; i < $order; i++) s.x[i] = x[i];
    const long result = ${name}_advance(&s);
    for (int i = 0; i < $order; i++) x[i] = s.x[i];
    return result < 32767 ? (int)result : 32767;
}

static int ${name}_integrate(double x[], const double curve[], double dt)
{
    if (${NAME}_SUBSTEPS > 0) return ${name}_fixed(x, curve, dt, ${NAME}_SUBSTEPS);
    return ${name}_adaptive(x, curve, dt);
}"""


def idle_step(name: str, *, discrete: bool) -> str:
    """Let the calling code stay the same for a controller that has no state."""
    arguments, unread = ("", "") if discrete else (", double dt", " (void)dt;")
    return (
        "/* There is no state to advance. */\n"
        f"int {name}_step(double x[], const double u[]{arguments})\n"
        f"{{\n    (void)x; (void)u;{unread}\n    return 0;\n}}"
    )


def discrete_step(names: dict[str, str], dt: float, *, holds: bool) -> str:
    body = "    result = ${name}_dynamics(x, u, next);"
    how = f"by one sample, of {dt} units of time"
    return _step(names, holds, how=how, result="0", parameters="const double u[]", body=body)


def methods(names: dict[str, str], order: str, substeps: int) -> str:
    """Return `integrate`, for the first `order` numbers of x."""
    tolerance, columns, attempts, _ = USUAL
    settings = {"tolerance": tolerance, "columns": columns, "attempts": attempts}
    return Template(_METHODS).substitute(names | settings, order=order, substeps=substeps)


def continuous_step(system: System, names: dict[str, str], hold: Hold, *, holds: bool) -> str:
    between = HOLDS[hold]
    curve = [f"        curve[4*i + {k}] = {c};" for k, c in enumerate(between.coefficients)]
    lines = ["    for (int i = 0; i < ${NAME}_INPUTS; i++) {", *curve, "    }"]
    how = f"by the time dt, {between.meaning}"
    if system.clock:
        how += ".\n   The last of u is the time at which the step starts, and runs on through it"
        i = len(system.inputs) - 1
        ramp = enumerate([f"u[{i}]", "dt", "0", "0"], start=4 * i)
        lines.append(f"    {' '.join(f'curve[{k}] = {c};' for k, c in ramp)} /* time runs on */")
    if hold == "backward":
        lines.append("    (void)u;")
    integrate = "late(next, u, curve, dt)" if system.is_delayed else "integrate(next, curve, dt)"
    return _step(
        names,
        holds,
        how=how,
        result="the steps taken",
        parameters="".join(f"const double {array}[], " for array in between.arrays) + "double dt",
        body=_INTEGRATE.replace("$curve", "\n".join(lines)).replace("$integrate", integrate),
    )


def _step(names: dict[str, str], holds: bool, **parts: str) -> str:
    """After a failure a controller `holds` its state, and a model's is lost."""
    then, failed = ("x is then kept.", "x[i]") if holds else ("x is then NaN.", "NAN")
    before = _RECOVERY if holds else ""
    text = Template(_STEP).safe_substitute(parts, then=then, failed=failed, before=before)
    return Template(text).substitute(names)
