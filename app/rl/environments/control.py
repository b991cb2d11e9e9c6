"""Gymnasium's classic control worlds. A stored session depends on its world's tiling."""

import math

import numpy as np

from app.messages import tr
from app.rl import physics
from app.rl.tiled_world import Aim, ControlWorld
from app.rl.tiling import tiling_of
from app.rl.world import no_table

CONTROL_WORLDS = {
    "CartPole-v1": ControlWorld(
        actions=("left", "right"),
        dynamics=no_table(1.0),
        max_steps=500,
        tiling=tiling_of([[-2.4, 2.4], [-3, 3], [-0.21, 0.21], [-3.5, 3.5]], 8),
        system=physics.System(physics.CART_POLE, np.full(4, -0.05), np.full(4, 0.05)),
        threshold=475,
        aim=Aim(mean=500, worst=500),
        titles={2: tr("the pole's angle (radians)"), 3: tr("the pole's angular speed")},
    ),
    "MountainCar-v0": ControlWorld(
        actions=("left", "none", "right"),
        dynamics=no_table(-1.0, best_terminates=True),
        max_steps=200,
        tiling=tiling_of([[-1.2, 0.6], [-0.07, 0.07]], 16),
        system=physics.System(physics.MOUNTAIN_CAR, np.array([-0.6, 0]), np.array([-0.4, 0])),
        threshold=-110,
        aim=Aim(mean=-100, worst=-120),
        titles={0: tr("position"), 1: tr("speed")},
    ),
    "Acrobot-v1": ControlWorld(
        actions=("negative", "none", "positive"),
        dynamics=no_table(0.0, best_terminates=True),
        max_steps=500,
        # The speeds that swinging up reaches, which are about half of those that Gymnasium allows.
        tiling=tiling_of([[-math.pi, math.pi], [-math.pi, math.pi], [-7, 7], [-14, 14]], 8),
        system=physics.System(physics.ACROBOT, np.full(4, -0.1), np.full(4, 0.1)),
        threshold=-100,
        aim=Aim(mean=-75, worst=-200),
        n_angles=2,
        titles={0: tr("the first link's angle (radians)"), 2: tr("the first link's angular speed")},
    ),
}
