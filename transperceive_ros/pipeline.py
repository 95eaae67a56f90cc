"""A frame in, a result out. The nodes run these same stages, one node to a stage."""

from __future__ import annotations

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from transperceive_ros.core.glass.fusion import GlassLocator
from transperceive_ros.core.glass.prior import compute_prior
from transperceive_ros.core.objects.anchoring import locate_objects
from transperceive_ros.core.outputs.result import Result, complete
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame
from transperceive_ros.inference.predictors import GlassFormer, Modest

T = TypeVar("T")


@dataclass
class Stopwatch:
    seconds: dict[str, float] = field(default_factory=dict)

    def __call__(self, stage: str, function: Callable[..., T], *arguments: Any) -> T:
        start_s = time.perf_counter()
        answer = function(*arguments)
        self.seconds[stage] = time.perf_counter() - start_s
        return answer


class Pipeline:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.glassformer = (
            GlassFormer(settings.glassformer, settings.inference)
            if settings.glassformer.enabled
            else None
        )
        self.modest = (
            Modest(settings.modest, settings.inference) if settings.modest.enabled else None
        )
        self._locator = GlassLocator(settings)

    def process(self, frame: Frame, stopwatch: Stopwatch | None = None) -> Result:
        """Call with frames in order: panes are remembered from one to the next."""
        timed = stopwatch or Stopwatch()
        # Radar and depth: what echoes, yet is seen through?
        prior = timed("prior", compute_prior, frame, self.settings)
        if self.glassformer and prior is not None:
            self.glassformer.check_prior(self.settings.prior.method)
        # The network: where in the image is glass?
        probability = (
            timed("glassformer", self.glassformer, frame.colour, prior, frame.camera)
            if self.glassformer
            else None
        )
        # Geometry: how far is it, and is it still there?
        glass = timed("panes", self._locator.update, frame, probability)
        # And the same two steps for glassware.
        maps = (
            timed("modest", self.modest, frame.colour, frame.camera, frame.depth_m)
            if self.modest
            else None
        )
        objects = timed("objects", locate_objects, frame, maps, self.settings) if maps else None
        return timed("repair", complete, frame, prior, probability, objects, glass, self.settings)
