"""Sizes beyond which input is refused at once. docs/limits.md states them for users."""

from hopsym.errors import InputError

STATES = 2_000  # also neurons and signals
FREE_WEIGHTS = 300_000
FORM_PRODUCTS = 1_000_000  # of weights, in a Hopfield form's D A, D C and D F
SPEC_BYTES = 20_000_000
EXPRESSION_CHARACTERS = 500_000
NESTING = 100  # brackets and powers
DEPTH = 250  # operations, one inside the other; sympy and pickle recurse on each
CONSTANT_NESTING = 10  # functions of functions of a number; each doubles sympy's work
EXPONENT = 1_000
DIGITS = 1_500  # of an exact number; a double written out in full has up to 1,075
LOG_ROWS = 20_000_000
LOG_LINE_BYTES = 1_000_000
LINES_ABOVE_HEADER = 1_000
LOG_VARIABLES = 100_000  # in a binary file, with every field, cell and column of a matrix
ARRAY_BYTES = 2_000_000_000  # of a binary file, unpacked
WORKBOOK_BYTES = 500_000_000  # unpacked
SHEET_CELLS = 30_000_000  # from A1 to the furthest cell in use


def check_limit(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {things} are more than the limit of {limit:,}.")
