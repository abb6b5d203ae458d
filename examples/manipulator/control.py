"""From the manipulator's equations to a controller that is tried on the true plant."""

from pathlib import Path

import hopsym as hs

here = Path(__file__).parent
plant = hs.load(here / "plant.toml")
signals = {"inputs": ["torque"], "outputs": ["angle"], "measured": ["angle", "speed"]}
design = hs.hopfield(4, relative_order=hs.relative_order(plant).orders[0], **signals)
for seed in range(5):
    model = hs.fit(design, here / "train.csv", seed=seed, require=["minimum-phase"]).system
    controller = hs.linearizing_controller(model)  # refuses unless minimum phase is proved
    loops = [hs.closed_loop(controller, plant, target) for target in (0.4, 1.2)]
    print(f"Seed {seed}", controller, *loops, sep="\n\n", end="\n\n")
