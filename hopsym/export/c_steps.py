"""The step function in C. $name and $NAME stand for the prefix."""

from string import Template
from typing import NamedTuple

from hopsym.model.records import Hold


class _Between(NamedTuple):
    """What a step is told about the input, and the input at the fraction s of the step."""

    arrays: tuple[str, ...]
    meaning: str
    value: str


_HOLDS: dict[Hold, _Between] = {
    "zero-order": _Between(("u",), "with the inputs held at u", "u[i]"),
    "linear": _Between(
        ("u", "u_next"),
        "while the inputs move in a line from u to u_next",
        "u[i] + s*(u_next[i] - u[i])",
    ),
    "cubic": _Between(
        ("u", "u_next", "slope", "slope_next"),
        "while the inputs follow the cubic from u to u_next\n"
        "   that has these slopes, per unit of time, at its ends",
        "u[i] + s*s*(3 - 2*s)*(u_next[i] - u[i])\n"
        "                    + dt*s*(1 - s)*((1 - s)*slope[i] - s*slope_next[i])",
    ),
}

_DISCRETE = """\
/* Advance x by one sample, of $dt units of time. */
void ${name}_step(double x[], const double u[])
{
    double next[${NAME}_STATES];
    ${name}_dynamics(x, u, next);
    for (int i = 0; i < ${NAME}_STATES; i++) x[i] = next[i];
}"""

_CURVE = """
            const double s = (substep + nodes[stage])/substeps;
            double now[${NAME}_INPUTS];
            for (int i = 0; i < ${NAME}_INPUTS; i++)
                now[i] = $value;"""

_CONTINUOUS = """\
/* Runge-Kutta steps in each call of ${name}_step. A positive number gives a constant run time.
   With 0, they double until the result settles to about 11 digits, or they reach 4096. */
#ifndef ${NAME}_SUBSTEPS
#define ${NAME}_SUBSTEPS $substeps
#endif

static void ${name}_integrate(
    const double start[], double x[], $parameters, double dt, int substeps)
{
    static const double nodes[4] = {0.0, 0.5, 0.5, 1.0};
    static const double weights[4] = {1.0/6, 1.0/3, 1.0/3, 1.0/6};
    const double h = dt/substeps;
    for (int i = 0; i < ${NAME}_STATES; i++) x[i] = start[i];
    for (int substep = 0; substep < substeps; substep++) {
        double base[${NAME}_STATES], probe[${NAME}_STATES], rate[${NAME}_STATES];
        for (int i = 0; i < ${NAME}_STATES; i++) base[i] = probe[i] = x[i];
        for (int stage = 0; stage < 4; stage++) {$curve
            ${name}_dynamics(probe, $now, rate);
            for (int i = 0; i < ${NAME}_STATES; i++) {
                x[i] += h*weights[stage]*rate[i];
                probe[i] = base[i] + h*nodes[(stage + 1)%4]*rate[i];
            }
        }
    }
}

/* Whether fine has settled, or moves only by the rounding of states that are nearly 0. */
static int ${name}_settled(const double coarse[], const double fine[], double *last_change)
{
    double largest = 0.0, change = 0.0;
    int agree = 1;
    for (int i = 0; i < ${NAME}_STATES; i++) largest = fmax(largest, fabs(fine[i]));
    for (int i = 0; i < ${NAME}_STATES; i++) {
        const double gap = fabs(fine[i] - coarse[i]);
        if (!isfinite(gap)) return 0;
        agree = agree && gap <= 1e-11*fabs(fine[i]) + 1e-14*largest;
        change = fmax(change, gap);
    }
    agree = agree || (change < 1e-14 && change > *last_change/2);
    *last_change = change;
    return agree;
}

/* Advance x by the time dt, $meaning.
   Returns the number of Runge-Kutta steps behind the result. */
int ${name}_step(double x[], $parameters, double dt)
{
    double start[${NAME}_STATES], coarse[${NAME}_STATES], change = HUGE_VAL;
    int substeps = ${NAME}_SUBSTEPS > 0 ? ${NAME}_SUBSTEPS : 1;
    for (int i = 0; i < ${NAME}_STATES; i++) start[i] = x[i];
    ${name}_integrate(start, x, $arguments, dt, substeps);
    while (${NAME}_SUBSTEPS <= 0 && substeps < 4096) {
        for (int i = 0; i < ${NAME}_STATES; i++) coarse[i] = x[i];
        substeps *= 2;
        ${name}_integrate(start, x, $arguments, dt, substeps);
        if (${name}_settled(coarse, x, &change)) break;
    }
    return substeps;
}"""


def idle_step(name: str, *, discrete: bool) -> str:
    """Let the calling code stay the same for a controller that has no state."""
    arguments = "double x[], const double u[]"
    if discrete:
        function = f"void {name}_step({arguments}) {{ (void)x; (void)u; }}"
    else:
        body = "(void)x; (void)u; (void)dt; return 0;"
        function = f"int {name}_step({arguments}, double dt)\n{{\n    {body}\n}}"
    return f"/* There is no state to advance. */\n{function}"


def discrete_step(name: str, dt: float) -> str:
    return Template(_DISCRETE).substitute(name=name, NAME=name.upper(), dt=dt)


def continuous_step(name: str, hold: Hold, substeps: int) -> str:
    between, is_held = _HOLDS[hold], hold == "zero-order"
    curve = Template(_CURVE).substitute(NAME=name.upper(), value=between.value)
    return Template(_CONTINUOUS).substitute(
        name=name,
        NAME=name.upper(),
        substeps=substeps,
        meaning=between.meaning,
        parameters=", ".join(f"const double {array}[]" for array in between.arrays),
        arguments=", ".join(between.arrays),
        curve="" if is_held else curve,
        now="u" if is_held else "now",
    )
