"""Numerical routines that are written once, in plain Python, and also run as machine code or C.

A portable function takes floats, ints, `Vector`s and one `Workspace`. It may use arithmetic,
single comparisons, `if`, `while`, `for` over a `range`, its module's constants, the functions in
`translator.MATH` and other portable functions. A local name keeps the type of its first value,
and arguments and loop indices are not assigned to.
"""
