"""Dead time in C, as `numeric.delays` has it: a step is cut wherever a late input changes curve."""

import math
from string import Template

from hopsym.model.system import System
from hopsym.numeric.logged import delays_of

_ROWS_WITHOUT_SAMPLE_TIME = 1024

_SIZES = """\
/* After its first ${NAME}_ORDER numbers, x holds the inputs of the last ${NAME}_HISTORY steps.
   Those must cover the longest dead time, or else a step returns -4. */
#ifndef ${NAME}_HISTORY
#define ${NAME}_HISTORY $rows
#endif

/* A row is a step's length, and then each input's value and its curve. The newest is first. */
enum { ${NAME}_ORDER = $order, ${NAME}_WIDTH = $width, ${NAME}_ROW = $row };
enum { ${NAME}_STATES = ${NAME}_ORDER + ${NAME}_HISTORY*${NAME}_ROW };
static const double ${name}_delay[] = {$delays};"""

_MODEL = {"start": "to the operating point", "first": "", "given": "", "failure": "writes NaN"}
_CONTROLLER = {
    "start": "for a start without a bump, from the first measurements in u",
    "first": ", const double u[]",
    "given": ", u",
    "failure": "leaves y as it was",
}

_LINE = """\
/* Set x $start.
   The inputs are taken to have rested at their first values. */
void ${name}_init(double x[]$first)
{
    for (int i = 0; i < ${NAME}_STATES; i++) x[i] = 0;
    ${name}_start(x$given);
}

/* Find input i as it was at the time *at since the newest row began, and make *at its age there. */
static const double *${name}_past(const double x[], int i, double *at, double *length)
{
    const double *row = x + ${NAME}_ORDER;
    const double near = (sizeof(double) < 8 ? 1e-3 : 1e-9)*row[0];
    for (int k = 1; *at < -near; k++) {
        if (k == ${NAME}_HISTORY) return 0;
        row += ${NAME}_ROW;
        *at += row[0];
    }
    if (*at < near) *at = 0;
    *length = row[0];
    return row + 1 + i*${NAME}_WIDTH;
}

/* Write the outputs. Call this before the step that leaves x.
   On failure it $failure, and returns a negative number as a step does. */
int ${name}_outputs(const double x[], const double u[], double y[])
{
    double late[${NAME}_INPUTS];
    for (int i = 0; i < ${NAME}_INPUTS; i++) {
        double at = x[${NAME}_ORDER] - ${name}_delay[i], length = 0;
        late[i] = u[i];
        if (${name}_delay[i] == 0 || x[${NAME}_ORDER] == 0) continue;
        const double *past = ${name}_past(x, i, &at, &length);
        late[i] = past && at > 0 ? 0 : past ? past[0] : NAN;
        for (int k = ${NAME}_WIDTH - 1; past && at > 0 && k > 0; k--)
            late[i] = late[i]*at/length + past[k];
    }
    return ${name}_readout(x, late, y);
}

static void ${name}_remember(double x[], const double u[], const double curve[], double dt)
{
    double *row = x + ${NAME}_ORDER;
    for (int k = (${NAME}_HISTORY - 1)*${NAME}_ROW; k-- > 0;) row[k + ${NAME}_ROW] = row[k];
    *row++ = dt;
    for (int i = 0; i < ${NAME}_INPUTS; i++) {
        *row++ = u[i];
        for (int k = 0; k < ${NAME}_WIDTH - 1; k++) *row++ = curve ? curve[4*i + k] : k ? 0 : u[i];
    }
}

static int ${name}_late(double x[], const double u[], const double curve[], double dt)
{
    long steps = 0;
    if (dt > 0 && x[${NAME}_ORDER] == 0) ${name}_remember(x, u, 0, $rest);
    if (dt > 0) ${name}_remember(x, u, curve, dt);
    for (double now = 0, part; dt - now > (sizeof(double) < 8 ? 1e-3 : 1e-9)*dt; now += part) {
        double late[4*${NAME}_INPUTS] = {0}, length[${NAME}_INPUTS];
        part = dt - now;
        for (int i = 0; i < ${NAME}_INPUTS; i++) {
            double at = now - ${name}_delay[i], *c = late + 4*i;
            const double *past = ${name}_past(x, i, &at, length + i);
            if (!past) return -4;
            for (int k = 1; k < ${NAME}_WIDTH; k++) c[k - 1] = past[k];
            for (int j = 0; j < 3; j++) /* Horner's shift of the cubic's origin */
                for (int k = 2; k >= j; k--) c[k] += c[k + 1]*at/length[i];
            part = fmin(part, length[i] - at);
        }
        for (int i = 0; i < ${NAME}_INPUTS; i++)
            for (int k = 1; k < 4; k++) late[4*i + k] *= pow(part/length[i], k);
        const int result = $integrate;
        if (result < 0) return result;
        steps += result;
    }
    return steps < 32767 ? (int)steps : 32767;
}"""


def history_sizes(system: System, names: dict[str, str], coefficients: int) -> str:
    delays, width = delays_of(system), 1 + coefficients
    step = system.training.sample_time if system.training else system.sampling.sample_time
    # Twice what the usual step needs leaves room for jitter.
    rows = 2 * math.ceil(delays.max() / float(step)) + 2 if step else _ROWS_WITHOUT_SAMPLE_TIME
    return Template(_SIZES).substitute(
        names,
        rows=rows,
        order=len(system.states),
        width=width,
        row=1 + width * len(delays),
        delays=", ".join(map(repr, delays.tolist())),
    )


def delay_line(system: System, names: dict[str, str], *, holds: bool) -> str:
    """Wrap the functions start, readout and integrate, which take the inputs as they arrive."""
    integrate = f"{names['name']}_integrate(x, late, part)" if system.states else "0"
    rest = repr(2 * float(delays_of(system).max()))
    words = _CONTROLLER if holds else _MODEL
    return Template(_LINE).substitute(names | words, integrate=integrate, rest=rest)
