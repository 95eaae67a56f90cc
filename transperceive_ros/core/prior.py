"""The radar-depth prior: how far radar and depth alone take each pixel for glass."""

from __future__ import annotations

import cv2
import numpy as np

from transperceive_ros.core.camera import Camera
from transperceive_ros.core.observation import observe
from transperceive_ros.core.radar_panes import suspected_opening
from transperceive_ros.core.radar_view import weakest_pane_db
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import GLASS, Frame, RangeProfile

PAPER_FIELD_OF_VIEW_DEG = 40.0
PAPER_MARGIN_M = 0.1
# An opening whose frame may have sent the echo stays below `GLASS`. Louder is likelier.
SUSPECT_DB, SUSPECT_GRADES = (-8, 6), (32, GLASS - 8)  # against `pane_snr_db`
UNHEARD_GRADE = 72


def compute_prior(frame: Frame, settings: Settings) -> np.ndarray | None:
    """255 on panes, and grey on openings that may be glazed.

    None without radar or depth: an empty prior would claim to have looked.
    """
    if frame.radar is None or frame.depth_m is None or frame.camera is None:
        return None
    if settings.prior.method == "paper":
        return paper_prior(frame.radar, frame.depth_m, frame.camera)
    observation = observe(frame, None, settings)
    assert observation is not None
    surfaces = observation.surfaces
    glass = np.zeros(surfaces.depth_m.shape, bool)
    # The network trusts the prior, so a doubtful echo is left to memory, which sees how it moves.
    weakest_db = weakest_pane_db(settings)
    sure = any(pane.strength_db and pane.strength_db >= weakest_db for pane in observation.panes)
    for pane in observation.panes if sure else ():
        depth_m = pane.depth_along(surfaces.rays)
        glass |= np.isfinite(depth_m) & ~(surfaces.depth_m <= depth_m + PAPER_MARGIN_M)
    layers = [(glass, 255)]
    if observation.radar and (suspect := suspected_opening(observation.radar)):
        section, strength_db = suspect
        grade = (
            UNHEARD_GRADE
            if strength_db is None
            else np.interp(strength_db - settings.echoes.pane_snr_db, SUSPECT_DB, SUSPECT_GRADES)
        )
        layers.append((section.through, int(grade)))
    return _enlarged(layers, frame.camera)


def _enlarged(layers: list[tuple[np.ndarray, int]], camera: Camera) -> np.ndarray:
    """Masks on the grid, each with its grade, as one image with smooth outlines."""
    prior = None
    for pixels, grade in layers:
        if pixels.any():
            layer = cv2.resize(_open_then_close(pixels, 3), camera.size)
            cv2.threshold(layer, 127, grade, cv2.THRESH_BINARY, layer)
            prior = layer if prior is None else cv2.max(prior, layer, prior)
    return np.zeros(camera.size[::-1], np.uint8) if prior is None else prior


def paper_range_m(radar: RangeProfile) -> float:
    return float(radar.range_m[radar.amplitude.argmax()])


def paper_window(camera: Camera) -> tuple[slice, ...]:
    half_px = int(np.radians(PAPER_FIELD_OF_VIEW_DEG) * camera.fx) // 2
    return tuple(
        slice(max(int(centre) - half_px, 0), int(centre) + half_px)
        for centre in (camera.cy, camera.cx)
    )


def paper_prior(radar: RangeProfile, depth_m: np.ndarray, camera: Camera) -> np.ndarray:
    """GlassFormer's own: in a square window, every hole and all beyond the strongest bin."""
    window = paper_window(camera)
    prior = np.zeros(depth_m.shape, np.uint8)
    prior[window] = _open_then_close(~(depth_m[window] <= paper_range_m(radar) + PAPER_MARGIN_M), 5)
    return prior


def _open_then_close(pixels: np.ndarray, size_px: int) -> np.ndarray:
    kernel = np.ones((size_px, size_px), np.uint8)
    opened = cv2.morphologyEx(pixels.astype(np.uint8) * 255, cv2.MORPH_OPEN, kernel)
    return cv2.morphologyEx(opened, cv2.MORPH_CLOSE, kernel)
