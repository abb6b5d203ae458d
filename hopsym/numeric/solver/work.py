"""What the solver knows during a step."""

from collections.abc import Callable

from hopsym.numeric.portable.workspace import Vector, Workspace, array

COLUMNS = 6  # of the extrapolation table

FUNCTIONS = ("rates", "gaps", "rounding", "reset")
"""What the solver needs of a system. `Work` says what each does."""

# Why a step failed. These are also the results of the exported C.
UNDEFINED, OUT_OF_DOMAIN, TOO_MANY_STEPS = -1, -2, -3


class Work(Workspace):
    STATES: int
    INPUTS: int
    SAMPLE: int
    """Inputs, then whatever else `reset` reads of a row."""
    PARAMETERS: int
    IMPLICIT: int
    """The number of states, or 0 where the implicit method is to be left out."""
    NEURONS: int
    SIGNALS: int
    """These two serve a network that is run by its matrices."""
    BLENDED: int
    """The leading jumps, in whose signs the rates are not linear."""
    EDGES: int
    """How many of the guards are the edges of domains."""
    # The watched functions, or gaps, are in five groups. Each size says where one ends.
    JUMPS: int
    """The arguments of sign."""
    SWITCHES: int
    """Those of abs, min and max, and of each clamp."""
    GUARDS: int
    """Those that must not be negative, as under a root."""
    PHASES: int
    """Those of sin, cos and tan."""
    GAPS: int
    """Those of functions that bend near 0, such as tanh."""

    rates: Callable[["Work", Vector, Vector], None]
    """From a state, `u` and `signs`."""
    gaps: Callable[["Work", Vector, Vector], None]
    """Sets `gap` and `speed`, from a state and its rates."""
    rounding: Callable[["Work", Vector, Vector, Vector], None]
    """From how far each state may be off, and `u_blur`: how far each rate may be, and each gap."""
    reset: Callable[["Work"], None]
    """Changes `x` at the start of a row."""

    tolerance: float
    least_columns: int
    most_attempts: int
    ignores_edges: int
    epsilon: float
    tiny: float
    """Anything smaller is about to underflow."""
    dt: float
    t: float
    """Since the row began."""
    step: float
    """What to try next."""
    growth: float
    """The factor on the last step that its error suggests."""
    is_stiff: int
    attempts_since_trial: int
    patience: int
    """Attempts between trials of the other method."""
    is_at_pole: int
    """Set by `rounding`, where a divisor has lost half its digits."""
    is_sliding: int
    clips_signs: int
    outcome: int
    """Of the last row: the steps tried or, below 0, why it failed."""
    culprit: int
    """The state with the worst error, or the guard that was crossed."""

    p: Vector = array("PARAMETERS")
    signals: Vector = array("SIGNALS")
    curve: Vector = array("INPUTS", 4)
    """Each input as a cubic in t/dt."""
    u: Vector = array("SAMPLE")
    u_rate: Vector = array("INPUTS")
    u_blur: Vector = array("INPUTS")
    x: Vector = array("STATES")
    rate: Vector = array("STATES")
    blur: Vector = array("STATES")
    """How far rounding may have moved each state."""
    noise: Vector = array("STATES")
    """How far rounding may have moved each rate."""
    fog: Vector = array("STATES")
    """How far rounding may move each state in a step."""
    travel: Vector = array("STATES")
    """The distance covered since the row began."""
    doubt: Vector = array("STATES")
    """How far each state may be off, from the errors of this row's steps."""
    residual: Vector = array("STATES")
    unrest: Vector = array("STATES")
    """The part of each rate that the errors of earlier steps do not explain."""
    allowed: Vector = array("STATES")
    probe: Vector = array("STATES")
    probe_rate: Vector = array("STATES")
    move: Vector = array("STATES")
    earlier: Vector = array("STATES")
    table: Vector = array("STATES", COLUMNS)
    jacobian: Vector = array("IMPLICIT", "IMPLICIT")
    factors: Vector = array("IMPLICIT", "IMPLICIT")
    pivots: Vector = array("IMPLICIT")
    gap: Vector = array("GAPS")
    speed: Vector = array("GAPS")
    first_gap: Vector = array("GAPS")
    first_speed: Vector = array("GAPS")
    band: Vector = array("GUARDS")
    """A gap within this counts as 0."""
    margin: Vector = array("GUARDS")
    side: Vector = array("GUARDS")
    """The sign that a gap keeps during the step, or 0 on its surface."""
    signs: Vector = array("JUMPS")
    """What stands for each sign: its side, or the value that holds the state on its surface."""
    first_signs: Vector = array("JUMPS")
    reach: Vector = array("JUMPS")
    """The bound on each sign. Above 1, it keeps a step smooth until its breakaway is found."""
    least_signs: Vector = array("JUMPS")
    most_signs: Vector = array("JUMPS")
    shares: Vector = array("BLENDED")
    corner_rate: Vector = array("STATES")
    held_rate: Vector = array("STATES")
    hold: Vector = array("STATES")
    """How strongly the sliding signs act on each rate."""
    slip: Vector = array("JUMPS")
    correction: Vector = array("JUMPS")
    grip: Vector = array("JUMPS", "JUMPS")
    grip_pivots: Vector = array("JUMPS")
