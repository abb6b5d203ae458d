"""False alarms of the residual tests, and the cost of validation on a long log."""

import time
import tracemalloc
from dataclasses import replace

import numpy as np
from scipy.signal import lfilter

import hopsym as hs


def false_alarms(pole, missing, rows=1000, trials=1000):
    random, times, counts = np.random.default_rng(0), np.arange(float(rows)), []
    wire = hs.simulate(hs.equations({}, outputs={"y": "u"}), {"t": [0, 1], "u": [0, 1]}, warmup=0)
    wire = replace(wire, response=hs.Log(("y",), times, np.zeros((rows, 1))))
    for _ in range(trials):
        values = lfilter([1], [1, -pole], random.normal(size=(2 * rows, 2)), axis=0)[rows:]
        values[random.random(rows) < missing, 1] = np.nan
        found = hs.Validation((replace(wire, log=hs.Log(("u", "y"), times, values)),))
        crossed, white = found.cross_correlation["y"]["u"], 2.576 / (rows * (1 - missing)) ** 0.5
        shares = [np.mean(abs(crossed.values) > band) for band in (crossed.band, white)]
        counts.append([*shares, found.residuals.with_input is not None])
    return np.mean(counts, axis=0)


def cost(signals, rows=100_000):
    random, numbers = np.random.default_rng(0), range(signals)
    rates = {f"y{k}": f"tanh(u{k} + u{(k + 1) % signals}) - y{k}" for k in numbers}
    plant = hs.equations(rates, inputs=[f"u{k}" for k in numbers], outputs={y: y for y in rates})
    log = {u.name: np.repeat(random.uniform(-1, 1, rows // 50), 50) for u in plant.inputs}
    log["t"] = np.arange(rows) / 10
    clean = hs.simulate(plant, log)
    run = hs.simulate(plant, log | {y: clean[y] + random.normal(0, 0.01, rows) for y in rates})
    found, seconds = hs.Validation((run,), (run,)), []
    for part in ("residuals", "notes"):  # the notes need every other part
        start = time.process_time()
        getattr(found, part)
        seconds.append(time.process_time() - start)
    tracemalloc.start()
    str(hs.Validation((run,), (run,)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"line {seconds[0]:.3f} s, rest {seconds[1]:.2f} s, {peak / 1e6:.0f} MB"


if __name__ == "__main__":
    for pole, missing in ((0, 0), (0.9, 0), (0.9, 0.5), (0.99, 0)):
        shares = (f"{share:.1%}" for share in false_alarms(pole, missing))
        print(f"pole {pole}, {missing:.0%} missing:", *shares)
    for signals in (1, 4):
        print(f"{signals} by {signals}:", cost(signals))
