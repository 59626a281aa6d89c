"""From a scintillator's raw samples to a proved trigger that gives each pulse a particle and an energy.

The recording is simulated: 12-bit samples on a drifting pedestal, with pulses that pile up. A neutron's pulse
has a longer tail than a photon's. It is also saved as build/scope.csv. The proofs need Yosys.
"""

from pathlib import Path

import numpy as np

from qednet import QEDClassifier, QEDRegressor

rng = np.random.default_rng(0)


def record(length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The samples (channels, time), and for each the particle and the keV of a pulse that starts there."""
    particle, energy = np.full(length, "none", "U7"), np.zeros(length)
    starts = np.flatnonzero(rng.random(length - 64) < 1 / 150)
    particle[starts] = rng.choice(["photon", "neutron"], len(starts))
    energy[starts] = rng.lognormal(6, 0.5, len(starts)).round().clip(max=2_000)
    signal = 400 + 80 * np.sin(np.arange(length) / 9_000) + rng.normal(0, 3, length)
    for start in starts:
        age, tail = (np.arange(64) - rng.random()).clip(0), 0.25 if particle[start] == "neutron" else 0.05
        decay = (1 - tail) * np.exp(-age / 2) + tail * np.exp(-age / 12)
        signal[start : start + 64] += 1.5 * energy[start] * (1 - np.exp(-age / 0.5)) * decay
    return signal.astype(int).clip(0, 4_095)[None], particle, energy


samples, particle, energy = record(200_000)
Path("build").mkdir(exist_ok=True)
table = np.column_stack([samples[0], particle, energy])
np.savetxt("build/scope.csv", table, "%s", ",", header="adc,particle,energy", comments="")

shared = {"window": 24, "events": True, "input_type": "u12", "target": "ice40", "random_state": 0}
sorter = QEDClassifier(background="none", luts=400, effort=0.02, **shared).fit([samples], [particle])
sorter.save("build/particle.json")
meter = QEDRegressor("u11", background=0, trigger="build/particle.json", luts=400, effort=0.02, **shared)
meter.fit([samples], [energy])

# With one trigger and as many stages, both designs raise y_valid on the same clock.
for name, model in (("particle", sorter), ("energy", meter)):
    design = model.export(f"build/{name}", pipeline=4, data=[samples])
    print(f"{name}: {design.luts} cells, {design.prove().verdict}")

samples, particle, energy = record(50_000)
[(places, particles)], [(measured, energies)] = (m.predict_positions([samples]) for m in (sorter, meter))
print(f"On a new recording, {sorter.score([samples], [particle]):.1%} get the right particle. The first:")
for place, name in zip(places[:5], particles, strict=False):
    mark = np.flatnonzero(energy[:place])[-1]
    said = f"{name} of {energies[measured.searchsorted(place)]:.0f} keV"
    print(
        f"  sample {place}: {said}; the last pulse, at {mark}, was a {particle[mark]} of {energy[mark]:.0f}"
    )
