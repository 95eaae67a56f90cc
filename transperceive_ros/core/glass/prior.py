"""The radar-depth prior: how far radar and depth alone take each pixel for glass."""

from __future__ import annotations

import cv2
import numpy as np

from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.glass.observation import observe
from transperceive_ros.core.glass.radar_panes import suspected_opening, telling_echoes
from transperceive_ros.core.scene.radar_view import RadarView, weakest_pane_db
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import MASK_LEVEL, Frame, RangeProfile

PAPER_FIELD_OF_VIEW_DEG = 40.0
PAPER_MARGIN_M = 0.1
# An opening whose frame may have sent the echo stays below `MASK_LEVEL`. Louder is likelier.
SUSPECT_DB, SUSPECT_GRADES = (-8, 6), (32, MASK_LEVEL - 8)  # against `pane_snr_db`
UNHEARD_GRADE = 72
BEYOND_GRADE = 30  # the most for a pixel of which only this is known: depth sees past an echo


def compute_prior(frame: Frame, settings: Settings) -> np.ndarray | None:
    """255 on panes, grey on openings that may be glazed, and faint on all beyond the first echo.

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

    prior = _beyond_first_echo(observation.radar, frame.camera)
    for pixels, grade in layers:
        if pixels.any():  # enlarged before it is graded, so that its outline is smooth
            layer = cv2.resize(_open_then_close(pixels, 3), frame.camera.size)
            cv2.threshold(layer, 127, grade, cv2.THRESH_BINARY, layer)
            cv2.max(prior, layer, prior)
    return prior


def _beyond_first_echo(radar: RadarView | None, camera: Camera) -> np.ndarray:
    """The paper's idea, by degrees: the share of each ray that lies past the nearest echo.

    It needs no plane, so it outlines an opening where none is found, or the wrong one.
    """
    if radar is None or not (echoes := telling_echoes(radar)):
        return np.zeros(camera.size[::-1], np.uint8)
    before = np.fmax(np.float32(echoes[0].range_m) / radar.surfaces.depth_m, 0)  # none of a hole
    grades = (BEYOND_GRADE * (1 - before)).clip(0).astype(np.uint8) * ~radar.surfaces.floor
    return cv2.resize(grades, camera.size)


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
