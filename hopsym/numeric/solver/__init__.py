"""The one accurate solver, behind simulations, closed loops and the exported C.

`stepping`, `extrapolation`, `switching` and `elimination` are portable Python: the same lines are
compiled here and written out as C.
"""
