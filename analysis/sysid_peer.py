"""One fit of a hidden-layer network by jax-sysid, with the settings of its README.

It pins an old jax, so bench_sysid runs this file under another Python. The job comes as JSON on
standard input, and the last line printed has the CPU time of the fit and its test RMSE.
"""

import json
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax_sysid.models import Model
from jax_sysid.utils import standard_scale

jax.config.update("jax_enable_x64", True)
job = json.load(sys.stdin)
n, m, rate, warmup = job["states"], job["hidden"], job["rate"], job["warmup"]
feedback = np.ones((n, n)) if job["full"] else np.eye(n)


@jax.jit
def next_state(x, u, params):
    A, C, D, E, F, input_offset, *_ = params

    def slope(x):
        return rate * (C @ jnp.tanh(D @ x + E) - (feedback * A) @ x + F @ (u - input_offset))

    a = slope(x)
    b = slope(x + a / 2)
    c = slope(x + b / 2)
    return x + (a + 2 * b + 2 * c + slope(x + c)) / 6


@jax.jit
def output(x, u, params):
    *_, offset, readout = params
    # With full feedback any read-out is the same model, and a free one helps the peer to converge.
    return (readout @ x if job["full"] else x[:1]) + offset


started = time.process_time()
normal = np.random.default_rng(job["seed"]).normal
(u, y), (test_u, test_y) = (np.array(job[part])[..., None] for part in ("train", "test"))
(y, y_mean, y_gain), (u, u_mean, u_gain) = standard_scale(y), standard_scale(u)
model = Model(n, 1, 1, state_fcn=next_state, output_fcn=output)
sizes = [(0.3, (n, m)), (0.5, (m, n)), (0.3, m), (0.3, (n, 1)), (0, 1), (0, 1), (0.5, (1, n))]
model.init(params=[np.eye(n), *(normal(0, size, shape) for size, shape in sizes)])
model.loss(rho_x0=1e-4, rho_th=1e-4)
model.optimization(adam_epochs=1000, lbfgs_epochs=1000, iprint=-1)
model.fit(y, u)
seconds = time.process_time() - started

test_u = (test_u - u_mean) * u_gain
start = model.learn_x0(test_u[:warmup], (test_y[:warmup] - y_mean) * y_gain, verbosity=False)
errors = np.asarray(model.predict(start, test_u)[0]) / y_gain + y_mean - test_y
print(f"\n{json.dumps([seconds, float(np.sqrt(np.mean(errors[warmup:] ** 2)))])}")
