"""The driving benchmark: does each method stop the robot at glass, and let it pass elsewhere?

The stack runs as it does on a small computer: it takes the newest image at the radar's rate, and
GlassFormer is paced as in its node, as if each run took as long as on a Zen 3.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.core.glass.prior import compute_prior, paper_prior, paper_range_m
from transperceive_ros.core.inputs.frames import FrameBuilder
from transperceive_ros.core.inputs.readings import Colour, Reading
from transperceive_ros.core.outputs.obstacles import free_ray_ends, points_on
from transperceive_ros.core.pacing import SETTLE_S, Pacer, Turn
from transperceive_ros.core.scene.analysis import AnalysedScene, analyse
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Evidence, Frame
from transperceive_ros.evaluation.driving_judge import Answer, Outcome, judge
from transperceive_ros.simulation import scenarios
from transperceive_ros.simulation.assets import Assets
from transperceive_ros.simulation.drives import Drive
from transperceive_ros.simulation.onboard import CAMERA, CAMERA_HZ, FAULTS, RADAR_HZ, Onboard

Network = Callable[[np.ndarray, np.ndarray | None], np.ndarray]
SCENARIOS = {
    "approach": scenarios.approach,
    "passage": scenarios.passage,
    "door": scenarios.opening_door,
    "fault": scenarios.head_on_approach,
}
NETWORK_S, NETWORK_TICKS = 0.085, 2  # processor time, and until its answer joins the map
TICKS_PER_BASELINE = 4
UNSEEN = np.zeros((CAMERA.height, CAMERA.width, 3), np.uint8)


@dataclass
class Trial:
    scenario: str
    seed: int
    kind: str
    incidence_deg: float
    dark: bool
    framed: bool
    open_s: float | None
    fault: str
    fault_s: float
    outcomes: dict[str, Outcome]


def make_drive(scenario: str, seed: int, assets: Assets) -> tuple[Drive, Onboard]:
    rng = np.random.default_rng([list(SCENARIOS).index(scenario), seed])
    drive = SCENARIOS[scenario](rng, assets)
    return drive, Onboard(drive, rng, FAULTS[seed % len(FAULTS)] * (scenario == "fault"))


def run_trial(
    scenario: str, seed: int, assets: Assets, network: Network | None, settings: Settings
) -> Trial:
    drive, onboard = make_drive(scenario, seed, assets)
    answers = list(_answers(onboard.readings(), drive.duration_s, network, settings))
    outcomes = {
        method: judge([(time_s, each[method]) for time_s, each in answers], drive, onboard)
        for method in answers[-1][1]
    }
    return Trial(
        *(scenario, seed, drive.kind, drive.incidence_deg, drive.dark, bool(drive.framed)),
        *(drive.open_s, onboard.fault, onboard.fault_s, outcomes),
    )


def _answers(
    readings: Iterable[tuple[float, Reading]],
    duration_s: float,
    network: Network | None,
    settings: Settings,
) -> Iterator[tuple[float, dict[str, Answer | None]]]:
    """What each method has last published, at each tick; None while it is blind."""
    builder, locator, coming = FrameBuilder(settings, {}), GlassLocator(settings), deque(readings)
    colours = [reading for _, reading in coming if isinstance(reading, Colour)]
    baselines: dict[str, Answer | None] = {}
    masks = _PacedNetwork(network, settings)
    ticks = int(duration_s * RADAR_HZ)
    for tick in range(ticks + 1):
        time_s = duration_s - (ticks - tick) / RADAR_HZ
        # The nodes wait this long for the radar frame that is nearest to an image.
        while coming and coming[0][0] <= time_s + SETTLE_S:
            builder.add(coming.popleft()[1])
        colour = colours[max(int(time_s * CAMERA_HZ), 0)]
        if answer := masks.answer(tick):
            locator.see(*answer)
        looks = masks.may_look(colour.stamp_ns, time_s)
        if not looks:  # only the network looks at colour, which takes long to render
            colour = replace(colour, load=UNSEEN.copy)
        frame = builder.build_next(colour, builder.depth_for(colour.stamp_ns))
        scene = analyse(frame, settings)
        assert scene is not None
        glass = locator.sense(scene)
        if looks:
            masks.offer(scene, tick, time_s)
        if tick % TICKS_PER_BASELINE == 0:
            baselines = _baselines(frame)
        yield time_s, baselines | {"ours": None if glass.blind else _published(glass)}


class _PacedNetwork:
    def __init__(self, network: Network | None, settings: Settings) -> None:
        self._network, self._pacer = network, Pacer("glassformer", settings)
        self._probability, self._due_tick = UNSEEN[..., 0], 0
        self._scene: AnalysedScene | None = None  # the one that it is working on

    def may_look(self, stamp_ns: int, time_s: float) -> bool:
        return bool(self._network and not self._scene and self._pacer.may_answer(stamp_ns, time_s))

    def offer(self, scene: AnalysedScene, tick: int, time_s: float) -> None:
        assert self._network is not None
        frame, prior = scene.frame, compute_prior(scene)
        turn = self._pacer.turn(frame.stamp_ns, time_s, frame.colour, prior)
        if turn is Turn.RUN:
            self._probability = self._network(frame.colour, prior)
            self._pacer.spend(NETWORK_S)
        if turn is not Turn.SKIP:
            self._scene, self._due_tick = scene, tick + (NETWORK_TICKS if turn is Turn.RUN else 1)

    def answer(self, tick: int) -> tuple[AnalysedScene, np.ndarray] | None:
        if self._scene is None or tick < self._due_tick:
            return None
        scene, self._scene = self._scene, None
        return scene, self._probability


def _published(glass: KnownGlass) -> Answer:
    framed = [
        pane
        for pane in glass.in_optical(glass.panes)
        if Evidence.SURROUND in pane.evidence and Evidence.MEMORY not in pane.evidence
    ]
    clouds = (points_on(panes, glass) for panes in (glass.panes, glass.suspected))
    return Answer(
        glass.scene.frame.stamp_ns, next(clouds), next(clouds), free_ray_ends(glass), framed
    )


def _baselines(frame: Frame) -> dict[str, Answer | None]:
    assert frame.camera and frame.depth_m is not None
    rays, depth_m, paper = frame.camera.rays, frame.depth_m, None
    if frame.radar:
        prior = paper_prior(frame.radar, depth_m, frame.camera) > 0
        paper = Answer(frame.stamp_ns, rays[prior] * paper_range_m(frame.radar))
    raw = Answer(frame.stamp_ns, (rays * depth_m[..., None])[np.isfinite(depth_m)])
    return {"raw_depth": raw, "paper_prior": paper}
