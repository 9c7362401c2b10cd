"""The ambisonic conventions, as matrices from a file's channels to AmbiX (W, Y, Z, X)."""

from collections.abc import Sequence

import numpy as np

ORDERS = {
    "ambix": ("W", "Y", "Z", "X"),
    "n3d": ("W", "Y", "Z", "X"),
    "fuma": ("W", "X", "Y", "Z"),
    "a-format": ("FLU", "FRD", "BLD", "BRU"),
}
B_FORMATS = ("ambix", "fuma", "n3d")

_GAINS = {"ambix": (1, 1, 1, 1), "n3d": (1, 3**-0.5, 3**-0.5, 3**-0.5), "fuma": (2**0.5, 1, 1, 1)}
# What each ideal cardioid capsule of a tetrahedron adds to W, Y, Z and X.
_CAPSULES = {
    name: np.array([1, left * 3**0.5, up * 3**0.5, front * 3**0.5]) / 2
    for name, (front, left, up) in {
        "FLU": (1, 1, 1),
        "FRD": (1, -1, -1),
        "BLD": (-1, 1, -1),
        "BRU": (-1, -1, 1),
    }.items()
}

# From the microphone's x, y, z to the room's. Upside down it is rolled over, so its front stays in front. End-fire,
# its top points forward and its own front faces the floor; inverted, the ceiling.
TURNS = {
    "upright": np.eye(3),
    "upside-down": np.diag([1.0, -1, -1]),
    "end-fire": np.array([[0.0, 0, 1], [0, 1, 0], [-1, 0, 0]]),
    "end-fire-inverted": np.array([[0.0, 0, 1], [0, -1, 0], [1, 0, 0]]),
}


def own_order(layout: str, channels: int) -> tuple[str, ...]:
    """The roles of a layout's first channels. Three channels of B-format are horizontal: they lack Z."""
    return tuple(role for role in ORDERS[layout] if channels > 3 or role != "Z")


def to_ambix(layout: str, roles: Sequence[str]) -> np.ndarray:
    """The matrix (4, channels) for channels that have these roles, at this layout's levels."""
    if layout == "a-format":
        return np.column_stack([_CAPSULES[role] for role in roles])
    return np.diag(_GAINS[layout])[:, [ORDERS["ambix"].index(role) for role in roles]].astype(float)


def stood_upright(matrix: np.ndarray, orientation: str) -> np.ndarray:
    """A matrix to AmbiX, followed by the turn that undoes `orientation`."""
    y_z_x = [1, 2, 0]
    return np.vstack([matrix[:1], TURNS[orientation][np.ix_(y_z_x, y_z_x)] @ matrix[1:]])
