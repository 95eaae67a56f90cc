"""What a mask says of a wall's cells, and of glass that no wall accounts for."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import logit

from transperceive_ros.core.geometry.camera import subsample
from transperceive_ros.core.glass import rims
from transperceive_ros.core.glass.elevation import Elevation
from transperceive_ros.core.glass.walls import CELL_M, FREE, GLASS, SUSPECTED
from transperceive_ros.core.scene.analysis import AnalysedScene
from transperceive_ros.core.scene.checks import glare
from transperceive_ros.core.types import Pane

SLOPE = 2.0  # from the logit of GlassFormer's confidence to log-odds
MAX_ODDS = 2.5  # never certain, so that a radar can overrule it
UNHEARD = 1.2  # a radar finds the glass that faces it, so what it leaves unplaced is less likely
DOUBT = 0.05  # a confidence from which on no ray is called free
TOO_NEAR_M = 1.0  # a pane this close fills the image, and the network misses it


class Mask:
    """GlassFormer's answer on the scene's grid. In the dark it can raise a suspicion, no more."""

    def __init__(self, scene: AnalysedScene, probability: np.ndarray, dark: bool) -> None:
        self.surfaces, self._max_range_m = scene.surfaces, scene.settings.panes.max_range_m
        self._confidence = subsample(probability, self.surfaces.stride) / np.float32(255)
        self._glare = glare(scene.frame.colour, self.surfaces.camera.size)
        limits = (0, (SUSPECTED + GLASS) / 2) if dark else (-MAX_ODDS, MAX_ODDS)
        self.odds = (SLOPE * logit(self._confidence)).clip(*limits)  # of glass on each pixel's ray
        self.odds[self._glare & (self.odds < 0)] = 0
        self.regions = list(rims.regions(self.surfaces, self.odds > 0, self._max_range_m))

    @property
    def doubtful(self) -> np.ndarray:
        # A bright window leaves the rest of its column to be read, and a pane would show there.
        dazzled = self._glare.mean(0) > 0.5
        return np.asarray((self._confidence > DOUBT) | dazzled)

    def believed(self, openings: list[Pane]) -> np.ndarray:
        """Where neither depth nor the radar has shown the network to be wrong."""
        return ~(self._flush | self._on(openings))

    def unplaced(self, placed: list[Pane], with_radar: bool) -> list[rims.Region]:
        """The regions of confident glass that lie mostly on none of these panes."""
        confident = (self.odds > SUSPECTED + with_radar * UNHEARD) & ~self._on(placed)
        regions = []
        for region in self.regions:
            pixels, near_m = region.pixels & confident, region.rim_m[0]
            area_m2 = pixels.sum() * (near_m / self.surfaces.camera.fx) ** 2
            large = area_m2 > rims.MIN_AREA_M2 or pixels.mean() > 0.1
            if large and 2 * pixels.sum() > region.pixels.sum() and near_m < self._max_range_m:
                regions += [] if region.flush else [replace(region, pixels=pixels)]
        return regions

    @cached_property
    def _flush(self) -> np.ndarray:
        return self._any([region.pixels for region in self.regions if region.flush])

    def _on(self, panes: list[Pane]) -> np.ndarray:
        return self._any([pane.meets(self.surfaces.rays) for pane in panes])

    def _any(self, images: list[np.ndarray]) -> np.ndarray:
        return np.asarray(np.any([np.zeros_like(self._glare), *images], 0))


def add_mask(view: Elevation, odds: np.ndarray, rate: float) -> np.ndarray:
    """Adds an image of log-odds to a wall, where zero says nothing. Gives the columns confirmed."""
    wall, says = view.wall, view.sample(odds)
    shown = (view.through | view.holes) & (says != 0)
    # Where the radar is silent, no pane fills the image, so the network counts from close by.
    silent = np.convolve(wall.heard, np.ones(round(2 * TOO_NEAR_M / CELL_M)), "same") < FREE
    shown &= (says > 0) | ((view.range_m > TOO_NEAR_M) | silent[view.span])[:, None]
    # Glass that leaves the image at the bottom goes on, and Nav2 looks for it near the floor.
    lowest = view.in_view.argmax(1)[:, None]
    below = np.arange(shown.shape[1]) < lowest
    says = np.where(below, np.take_along_axis(says, lowest, 1), says)
    shown |= below & np.take_along_axis(shown, lowest, 1)

    seen = wall.seen[view.span]
    # Where the network saw the glass before, its word that it has gone voids the old echoes.
    wall.was_seen[view.span] |= (seen > GLASS).any(1)
    gone = np.count_nonzero(shown & (says < FREE), 1) > shown.sum(1) / 2
    gone &= wall.was_seen[view.span]
    wall.heard[view.span] *= 1 - rate * (gone & (wall.heard[view.span] > 0))
    # If it takes back a silent part of a bay, its old word on the parts now out of view goes too.
    taken_back = shown & (seen > 0) & (gone & (wall.heard[view.span] < 0))[:, None]
    if taken_back.any():
        bay = wall.bay(view.span.start + taken_back.sum(1).argmax()) & wall.doors
        drop = max(rate * (seen - says)[taken_back].mean(), 0)
        seen -= seen.clip(0, drop) * (bay[view.span, None] & ~shown)
    # The network errs alike from frame to frame, so its looks are averaged and never summed.
    seen += shown * rate * (says - seen)
    return np.asarray((shown & (says > 0)).any(1))
