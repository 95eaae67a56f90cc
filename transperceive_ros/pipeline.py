"""A frame in, a result out. The nodes run these same stages, one node to a stage."""

from __future__ import annotations

import time

from transperceive_ros.core.glass import map_file
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.glass.prior import compute_prior
from transperceive_ros.core.outputs.result import Result, complete
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame
from transperceive_ros.inference.object_finder import ObjectFinder
from transperceive_ros.inference.predictors import GlassFormer


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._start_s = time.perf_counter()

    def lap(self, stage: str) -> None:
        now_s = time.perf_counter()
        self.seconds[stage], self._start_s = now_s - self._start_s, now_s


class Pipeline:
    def __init__(self, settings: Settings, monocular: bool = False) -> None:
        """With `monocular`, MODEST gives its own depth for every pixel of every frame."""
        self.settings, self._monocular = settings, monocular
        self.glassformer = (
            GlassFormer(settings.glassformer, settings.inference)
            if settings.glassformer.enabled
            else None
        )
        self.objects = ObjectFinder(settings) if settings.modest.enabled else None
        self.locator = GlassLocator(settings, map_file.load(settings))

    def process(self, frame: Frame, stopwatch: Stopwatch | None = None) -> Result:
        """Call with frames in order: the glass map and the objects last from one to the next."""
        lap, probability, objects = (stopwatch or Stopwatch()).lap, None, None

        # Depth and radar: what echoes, yet is seen through?
        scene = analyse(frame, self.settings)
        prior = compute_prior(scene)
        lap("prior")

        # The network: where in the image is glass?
        if self.glassformer:
            if prior is not None:
                self.glassformer.check_prior(self.settings.prior.method)
            probability = self.glassformer(frame.colour, prior, frame.camera)
            lap("glassformer")

        # The map: with all evidence so far, what is glass, what is free, and what is unknown?
        glass = self.locator.update(scene, probability) if scene else None
        lap("panes")

        # Glassware: where is it in the image, what does it stand on, and is it known?
        if self.objects:
            maps = self.objects.look(frame, self.settings, self._monocular)
            lap("modest")
            objects = self.objects.track(frame, maps, self.settings)
            lap("objects")

        result = complete(Result(frame, prior, probability, objects, glass), self.settings)
        lap("repair")
        return result
