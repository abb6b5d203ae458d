"""One fit by jax-sysid, with the network, the start and the settings of its README.

That network is discrete: a linear model, plus a layer of five logistic neurons in the update of the
state and another in the output.

jax-sysid pins an old jax, so bench_sysid runs this file under another Python. The job comes as JSON
on standard input. The last line printed has the CPU time of the fit alone, and its RMSE on the
training log and on the test log.
"""

import json
import sys
import time

import jax
import numpy as np
from jax_sysid.models import Model
from jax_sysid.utils import standard_scale

NEURONS = 5


def layer(activations, readout, offset):
    return readout @ (1 / (1 + jax.numpy.exp(-activations))) + offset


@jax.jit
def next_state(x, u, params):
    A, B, from_state, from_input, bias, *outer = params[:7]
    return A @ x + B @ u + layer(from_state @ x + from_input @ u + bias, *outer)


@jax.jit
def output(x, u, params):
    C, from_state, bias, *outer = params[7:]
    return C @ x + layer(from_state @ x + bias, *outer)


def start(n, seed):
    """Return A = I/2, offsets of 0, and Gaussian weights with the README's deviations."""
    random, m = np.random.default_rng(seed), NEURONS
    of_state = [(0.1, (n, 1)), (0.1, (m, n)), (0.5, (m, 1)), (0, m), (0.5, (n, m)), (0, n)]
    of_output = [(0.1, (1, n)), (0.5, (m, n)), (0, m), (0.5, (1, m)), (0, 1)]
    return [np.eye(n) / 2, *(random.normal(0, size, shape) for size, shape in of_state + of_output)]


def measure(states, seed, warmup, train, test):
    (u, y), (test_u, test_y) = (np.array(log)[..., None] for log in (train, test))

    started = time.process_time()
    (y, y_mean, y_gain), (u, u_mean, u_gain) = standard_scale(y), standard_scale(u)
    model = Model(states, 1, 1, state_fcn=next_state, output_fcn=output)
    model.init(params=start(states, seed))
    model.loss(rho_x0=1e-4, rho_th=1e-4)
    model.optimization(adam_epochs=1000, lbfgs_epochs=1000, iprint=-1)
    model.fit(y, u)
    seconds = time.process_time() - started

    def rmse(state, u, y, skipped=0):
        errors = (np.asarray(model.predict(state, u)[0]) - y) / y_gain
        return float(np.sqrt(np.mean(errors[skipped:] ** 2)))

    test_u, test_y = (test_u - u_mean) * u_gain, (test_y - y_mean) * y_gain
    state = model.learn_x0(test_u[:warmup], test_y[:warmup], verbosity=False)
    return seconds, rmse(model.x0, u, y), rmse(state, test_u, test_y, warmup)


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    print(f"\n{json.dumps(measure(**json.load(sys.stdin)))}")
