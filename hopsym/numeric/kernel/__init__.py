"""The training kernel: a program's sympy expressions as machine code, through LLVM."""
