"""The equations of motion of CartPole, MountainCar and Acrobot, compiled. They follow Gymnasium's step for step.

A `point` holds a world's own variables. It is also the observation, except that Acrobot shows each of its two angles
as a cosine and a sine.
"""

import math
from typing import NamedTuple

from app.compiled import compiled_inline
from app.rl.records import Floats

CART_POLE, MOUNTAIN_CAR, ACROBOT = range(3)
_TRACK_END = 2.4
_FALLEN_ANGLE = 12 * 2 * math.pi / 360
_GRAVITY = 9.8

_Four = tuple[float, float, float, float]


class System(NamedTuple):
    equations: int
    lowest_start: Floats
    highest_start: Floats


@compiled_inline
def advance(equations: int, point: Floats, action: int) -> tuple[float, bool]:
    """Moves `point` by one step. Returns the reward, and whether the episode is terminated."""
    if equations == CART_POLE:
        return 1.0, _push_cart(point, 10.0 if action == 1 else -10.0)
    if equations == MOUNTAIN_CAR:
        return -1.0, _drive_car(point, (action - 1) * 0.001)
    is_up = _swing_acrobot(point, action - 1.0)
    return 0.0 if is_up else -1.0, is_up


@compiled_inline
def _clipped(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


@compiled_inline
def _push_cart(point: Floats, force: float) -> bool:
    """One Euler step of a cart of 1 kg under a pole of 0.1 kg and 1 m. Returns whether either is out of bounds."""
    seconds, pole_mass, mass, half_length = 0.02, 0.1, 1.1, 0.5
    speed, spin = point[1], point[3]
    cos, sin, moment = math.cos(point[2]), math.sin(point[2]), pole_mass * half_length
    push = (force + moment * spin**2 * sin) / mass
    spin_change = (_GRAVITY * sin - cos * push) / (half_length * (4 / 3 - pole_mass * cos**2 / mass))
    point[0] += seconds * speed
    point[1] += seconds * (push - moment * spin_change * cos / mass)
    point[2] += seconds * spin
    point[3] += seconds * spin_change
    return bool(abs(point[0]) > _TRACK_END or abs(point[2]) > _FALLEN_ANGLE)


@compiled_inline
def _drive_car(point: Floats, push: float) -> bool:
    """One step of a car in a valley with a wall on the left. Returns whether it has reached the flag."""
    speed = _clipped(point[1] + (push - 0.0025 * math.cos(3 * point[0])), -0.07, 0.07)
    position = _clipped(point[0] + speed, -1.2, 0.6)
    point[0], point[1] = position, 0.0 if position == -1.2 and speed < 0 else speed
    return position >= 0.5 and speed >= 0


@compiled_inline
def _swing_acrobot(point: Floats, torque: float) -> bool:
    """One Runge-Kutta step of two links. Returns whether the tip is a link's length above the pivot."""
    seconds, start = 0.2, (point[0], point[1], point[2], point[3])
    rates, total = (0.0, 0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0)
    for share, weight in ((0.0, 1.0), (0.5, 2.0), (0.5, 2.0), (1.0, 1.0)):
        rates = _acrobot_rates(_moved(start, rates, share * seconds), torque)
        total = _moved(total, rates, weight)
    end = _moved(start, total, seconds / 6)
    point[0], point[1] = _wrapped(end[0]), _wrapped(end[1])
    point[2], point[3] = _clipped(end[2], -4 * math.pi, 4 * math.pi), _clipped(end[3], -9 * math.pi, 9 * math.pi)
    return -math.cos(point[0]) - math.cos(point[0] + point[1]) > 1


@compiled_inline
def _acrobot_rates(point: _Four, torque: float) -> _Four:
    """The derivatives, as in Sutton and Barto's book, for links of 1 m and 1 kg with a moment of inertia of 1."""
    shoulder, elbow, shoulder_spin, elbow_spin = point
    cos, sin = math.cos(elbow), math.sin(elbow)
    inertia, coupling = 3.5 + cos, 1.25 + 0.5 * cos
    on_elbow = 0.5 * _GRAVITY * math.sin(shoulder + elbow)
    on_shoulder = 1.5 * _GRAVITY * math.sin(shoulder) - (0.5 * elbow_spin + shoulder_spin) * elbow_spin * sin + on_elbow
    net_torque = torque + coupling / inertia * on_shoulder - 0.5 * shoulder_spin**2 * sin - on_elbow
    elbow_change = net_torque / (1.25 - coupling**2 / inertia)
    return shoulder_spin, elbow_spin, -(coupling * elbow_change + on_shoulder) / inertia, elbow_change


@compiled_inline
def _moved(point: _Four, rates: _Four, time: float) -> _Four:
    return (
        point[0] + time * rates[0],
        point[1] + time * rates[1],
        point[2] + time * rates[2],
        point[3] + time * rates[3],
    )


@compiled_inline
def _wrapped(angle: float) -> float:
    return angle - 2 * math.pi * math.floor((angle + math.pi) / (2 * math.pi))
