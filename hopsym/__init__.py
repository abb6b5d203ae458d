"""Print, analyse, train and certify recurrent network models of plants from one symbolic spec."""

import lazy_loader

# The names are listed in __init__.pyi. Each loads on first use, since sympy, cvxpy and
# matplotlib take half a second apiece.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
