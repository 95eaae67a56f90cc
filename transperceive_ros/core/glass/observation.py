"""What one frame says about panes, before any memory."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from transperceive_ros.core.geometry.camera import subsample
from transperceive_ros.core.glass.radar_panes import radar_panes
from transperceive_ros.core.glass.silence import refuted_part, without
from transperceive_ros.core.glass.visible_panes import visible_panes
from transperceive_ros.core.scene.radar_view import RadarView
from transperceive_ros.core.scene.surfaces import Surfaces, analyse
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_PROBABILITY, Evidence, Frame, Pane

DARK_GREY_LEVEL = 35  # of 255, at the 90th percentile
MIN_MEASURED_SHARE = 0.05


@dataclass(frozen=True)
class Observation:
    """Panes are in the level frame, and images on the grid, of `surfaces`."""

    surfaces: Surfaces
    radar: RadarView | None
    probability: np.ndarray | None  # None without the network, or when it is too dark to trust
    panes: list[Pane]
    openings: list[Pane]  # where silence refuted what the network or a neighbour suggested
    disproved: np.ndarray  # pixels that the network is known to be wrong about

    @property
    def sighted(self) -> bool:
        """Whether glass could have been noticed at all. If not, finding none means nothing."""
        listening = self.radar is not None and self.radar.searched_m[1] > 0
        measured = np.isfinite(self.surfaces.depth_m).mean() >= MIN_MEASURED_SHARE
        return listening or (self.probability is not None and bool(measured))


def is_dark(colour: np.ndarray) -> bool:
    sample = cv2.resize(colour, (48, 27), interpolation=cv2.INTER_NEAREST)
    return bool(np.count_nonzero(sample < DARK_GREY_LEVEL) > 0.9 * sample.size)


def observe(frame: Frame, probability: np.ndarray | None, settings: Settings) -> Observation | None:
    """`probability` is GlassFormer's, in 0..255. Without depth nothing can be placed."""
    if frame.depth_m is None or frame.camera is None:
        return None
    surfaces, radar = _measured(frame, settings)
    if probability is not None:
        probability = (
            None
            if is_dark(frame.colour)
            else subsample(probability, surfaces.stride) / np.float32(255)
        )

    panes = radar_panes(radar, probability) if radar else []
    disproved = np.zeros(surfaces.depth_m.shape, bool)
    if probability is not None:
        unplaced = probability > MASK_PROBABILITY
        for pane in panes:
            unplaced &= ~pane.meets(surfaces.rays)
        for region in visible_panes(surfaces, unplaced, probability, settings.panes):
            panes += region.panes
            if region.flush:
                disproved |= region.pixels

    standing, openings = [], []
    for pane in panes:
        opening = (
            refuted_part(pane, radar) if radar and Evidence.RADAR not in pane.evidence else None
        )
        if opening is None:
            standing.append(pane)
        else:
            standing += without(pane, opening, settings.panes.min_width_m)
            openings.append(opening)
            disproved |= opening.meets(surfaces.rays)
    return Observation(surfaces, radar, probability, standing, openings, disproved)


@lru_cache(maxsize=2)  # a frame is observed for the prior, and again with the network's answer
def _measured(frame: Frame, settings: Settings) -> tuple[Surfaces, RadarView | None]:
    assert frame.depth_m is not None and frame.camera is not None
    surfaces = analyse(frame.depth_m, frame.camera, frame.base_from_optical, settings.depth)
    if frame.radar is None or not frame.radar.plausible:
        return surfaces, None
    return surfaces, RadarView(frame.radar, frame.optical_from_radar, surfaces, settings)
