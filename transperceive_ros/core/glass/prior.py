"""The radar-depth prior: how far radar and depth alone take each pixel for glass."""

from __future__ import annotations

import cv2
import numpy as np

from transperceive_ros.core.geometry.camera import Camera
from transperceive_ros.core.scene.analysis import AnalysedScene
from transperceive_ros.core.scene.planes import Section
from transperceive_ros.core.scene.radar_view import (
    EDGE_DB,
    FOOT_M,
    METAL_PLANE_DB,
    RadarView,
    level_at_1m_db,
)
from transperceive_ros.core.types import MASK_LEVEL, RangeProfile

PAPER_FIELD_OF_VIEW_DEG = 40.0
PAPER_MARGIN_M = 0.1
PAPER_NEAREST_M = 0.25  # its radar never listens nearer, where the transmitter is loudest
# The grades that GlassFormer was trained on. An opening that may be glazed stays below MASK_LEVEL.
OPENING_DB, OPENING_GRADES = (-8, 6), (32, MASK_LEVEL - 8)  # against `pane_snr_db`
UNHEARD_GRADE = 72
BEYOND_GRADE = 30  # the most for a pixel of which only this is known: depth sees past an echo


def compute_prior(scene: AnalysedScene | None) -> np.ndarray | None:
    """255 on panes, grey on openings that may be glazed, and faint on all beyond the first echo.

    None without radar or depth: an empty prior would claim to have looked.
    """
    if scene is None or (radar := scene.radar) is None:
        return None
    camera, depth_m = scene.frame.camera, scene.frame.depth_m
    assert camera is not None and depth_m is not None
    if scene.settings.prior.method == "paper":
        return paper_prior(radar.profile, depth_m, camera)
    prior = _beyond_first_echo(radar, camera)
    pixels, grade = _opening(radar)
    if grade:  # enlarged before it is graded, so that its outline is smooth
        layer = cv2.resize(_open_then_close(pixels, 3), camera.size)
        cv2.threshold(layer, 127, grade, cv2.THRESH_BINARY, layer)
        cv2.max(prior, layer, prior)
    return prior


def _opening(radar: RadarView) -> tuple[np.ndarray, int]:
    """The gaps in the nearest plane that echoes. The louder its foot, the likelier glass."""
    found, settings = (np.zeros(0, bool), 0), radar.settings
    for echo in radar.telling_echoes[:3]:
        surround = radar.surround(echo)
        plane = surround or radar.tangent(echo, radar.heading_rad)
        section, foot = (
            Section(radar.surfaces, plane, settings.panes.max_range_m),
            radar.foot(plane),
        )
        aside_m, level_db = abs(section.along_m - foot @ plane.along), level_at_1m_db(echo)
        patch = section.met & (np.hypot(aside_m, section.z_m - foot[2]) < FOOT_M)
        gaps = section.met & ~(section.opaque | section.hidden)
        faces_a_gap = gaps[patch].sum() > 0.8 * patch.sum()
        strength_db = level_db - radar.gain_db(foot) - settings.echoes.pane_snr_db
        # The network trusts 255, so a doubtful echo is left to the map, which sees how it moves.
        unexplained = level_db > radar.clutter_db(echo.range_m, plane) + METAL_PLANE_DB - EDGE_DB
        if faces_a_gap and unexplained and strength_db > OPENING_DB[0]:
            return gaps & (aside_m < radar.beam_m(echo) * (2 if surround else 1)), 255
        if surround and not found[1] and section.through.mean() > 0.02:
            grade = np.interp(strength_db, OPENING_DB, OPENING_GRADES)
            found = section.through, int(grade) if faces_a_gap else UNHEARD_GRADE
    return found


def _beyond_first_echo(radar: RadarView, camera: Camera) -> np.ndarray:
    """The paper's idea, by degrees: the share of each ray that lies past the nearest echo.

    It needs no plane, so it outlines an opening where none is found, or the wrong one.
    """
    if not (echoes := radar.telling_echoes):
        return np.zeros(camera.size[::-1], np.uint8)
    before = np.fmax(np.float32(echoes[0].range_m) / radar.surfaces.depth_m, 0)  # none of a hole
    grades = (BEYOND_GRADE * (1 - before)).clip(0).astype(np.uint8) * ~radar.surfaces.floor
    return cv2.resize(grades, camera.size)


def paper_range_m(radar: RangeProfile) -> float:
    return float(radar.range_m[(radar.amplitude * (radar.range_m > PAPER_NEAREST_M)).argmax()])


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
