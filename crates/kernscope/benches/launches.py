"""For scopes.rs: the cost of a launch under 30 frames."""

import ctypes

ns_per_launch = ctypes.CDLL("./launches.so").ns_per_launch
ns_per_launch.restype = ctypes.c_double


def descend(frames):
    return descend(frames - 1) if frames > 1 else ns_per_launch()


print(descend(29))
