"""A frame in, a result out. The nodes run these same stages, one node to a stage."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from transperceive_ros.core.glass import map_file
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.glass.prior import compute_prior
from transperceive_ros.core.outputs.result import Result, complete
from transperceive_ros.core.scene.analysis import analyse
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame, Objects
from transperceive_ros.inference.object_finder import ObjectFinder
from transperceive_ros.inference.predictors import GlassFormer

FRAMES_AHEAD = 3
STAGES = ("prior", "glassformer", "panes", "modest", "objects", "repair")
Seconds = dict[str, float]  # by stage


class Stopwatch:
    def __init__(self, seconds: Seconds) -> None:
        self.seconds = seconds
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

    def process(self, frame: Frame, seconds: Seconds | None = None) -> Result:
        """Call with frames in order: the glass map and the objects last from one to the next."""
        seconds = {} if seconds is None else seconds
        return self._join(
            self._find_panes(frame, seconds), self._find_objects(frame, seconds), seconds
        )

    def overlapped(
        self, frames: Iterable[Frame]
    ) -> Generator[Callable[[Seconds], Result], None, None]:
        """For each frame, what gives its result, or raises its fault. Later ones are under way."""
        with ThreadPoolExecutor(1) as panes, ThreadPoolExecutor(1) as objects:

            def begin(frame: Frame) -> Callable[[Seconds], Result]:
                own: Seconds = {}
                first = panes.submit(self._find_panes, frame, own)
                second = objects.submit(self._find_objects, frame, own)

                def finish(seconds: Seconds) -> Result:
                    result = self._join(first.result(), second.result(), own)
                    seconds |= {stage: own[stage] for stage in STAGES if stage in own}
                    return result

                return finish

            begun: deque[Callable[[Seconds], Result]] = deque()
            try:
                for frame in frames:
                    begun.append(begin(frame))
                    if len(begun) > FRAMES_AHEAD:
                        yield begun.popleft()
            except Exception:  # a recording that breaks off keeps the frames that were read
                yield from begun
                raise
            yield from begun

    def _find_panes(self, frame: Frame, seconds: Seconds) -> Result:
        lap, probability = Stopwatch(seconds).lap, None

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
        place = self.locator.frame_from_level
        return Result(frame, prior, probability, glass=glass, chart_from_level=place)

    def _find_objects(self, frame: Frame, seconds: Seconds) -> Objects | None:
        """Where in the image is glassware, what does it stand on, and is it known?"""
        if not self.objects:
            return None
        lap = Stopwatch(seconds).lap
        maps = self.objects.look(frame, self.settings, self._monocular)
        lap("modest")
        objects = self.objects.track(frame, maps, self.settings)
        lap("objects")
        return objects

    def _join(self, result: Result, objects: Objects | None, seconds: Seconds) -> Result:
        lap = Stopwatch(seconds).lap
        result = complete(replace(result, objects=objects), self.settings)
        lap("repair")
        return result
