"""The untrusted half: floating-point solvers propose evidence for `check` to judge."""
