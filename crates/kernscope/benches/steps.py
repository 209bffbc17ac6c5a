"""The peers of the `steps` benchmark. Reads histories as JSON, and writes each peer's change points."""

import json
import sys

import numpy as np
import ruptures
from otava.analysis import compute_change_points


def pelt(times, penalty):
    """Least squares on the logarithms, scaled by a robust estimate of their noise."""
    logs = np.log(times)
    scaled = logs / (np.median(np.abs(np.diff(logs))) / 0.954)
    found = (
        ruptures.KernelCPD(kernel="linear", min_size=3).fit(scaled).predict(pen=penalty)
    )
    return found[:-1]


def otava(times, max_pvalue):
    return [
        point.index for point in compute_change_points(times, max_pvalue=max_pvalue)[0]
    ]


# Each with its usual setting, and with one that is strict enough for 200 series.
PEERS = {
    "ruptures, BIC": lambda times: pelt(times, 2 * np.log(len(times))),
    "ruptures, penalty 35": lambda times: pelt(times, 35),
    "Otava, default": lambda times: otava(times, 0.001),
    "Otava, p < 0.000001": lambda times: otava(times, 1e-6),
}

histories = json.load(sys.stdin)
results = [
    [
        name,
        [
            [[int(at) for at in peer(times)] for times in history]
            for history in histories
        ],
    ]
    for name, peer in PEERS.items()
]
json.dump(results, sys.stdout)
