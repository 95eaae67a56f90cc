"""From each frame to the glass that the robot should know about."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.memory import PaneMemory
from transperceive_ros.core.glass.observation import Observation, observe
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame, Pane

BLIND = (
    "Blind to glass, so no obstacles are published: it takes depth, and either radar or "
    "GlassFormer with light."
)


@dataclass(frozen=True)
class Glass:
    """Panes and openings are in the observation's level frame."""

    observation: Observation
    panes: list[Pane]  # remembered ones included
    openings: list[Pane]  # where panes were lately refuted

    @property
    def optical_from_level(self) -> np.ndarray:
        return poses.invert(self.observation.surfaces.level_from_optical)

    @property
    def optical_panes(self) -> list[Pane]:
        return [pane.moved(self.optical_from_level) for pane in self.panes]


class GlassLocator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._memory = PaneMemory(settings)

    def update(self, frame: Frame, probability: np.ndarray | None) -> Glass | None:
        """Call with frames in order. None for a frame without depth."""
        observation = observe(frame, probability, self._settings)
        if observation is None:
            return None
        if frame.odom_from_optical is None:
            return Glass(observation, observation.panes, observation.openings)
        odom_from_level = frame.odom_from_optical @ poses.invert(
            observation.surfaces.level_from_optical
        )
        return Glass(
            observation, *self._memory.update(frame.stamp_ns, odom_from_level, observation)
        )
