"""The driving benchmark: does each method stop the robot at glass, and let it pass elsewhere?"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from transperceive_ros.core import poses
from transperceive_ros.core.fusion import GlassLocator
from transperceive_ros.core.observation import is_dark
from transperceive_ros.core.obstacles import obstacle_points
from transperceive_ros.core.prior import compute_prior, paper_prior, paper_range_m
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Evidence, Frame
from transperceive_ros.simulation import drives
from transperceive_ros.simulation.assets import Assets

Network = Callable[[np.ndarray, list[np.ndarray | None]], list[np.ndarray]]
SCENARIOS = {"approach": drives.approach, "passage": drives.passage, "door": drives.opening_door}
METHODS = ("raw_depth", "paper_prior", "no_network", "no_radar", "full")
CALIBRATED = Settings().updated({"mount.range_tolerance_m": 0.03})

# Nav2's collision monitor by default: four points between these heights.
MIN_POINTS, HEIGHTS_M = 4, (0.05, 0.5)
STOPPING_M = 1.0
BEFORE_PANE_M, BEHIND_PANE_M = 0.5, 0.15


@dataclass
class Outcome:
    """One method on one drive, an entry a frame."""

    pane_marked: list[bool] = field(default_factory=list)
    way_blocked: list[bool] = field(default_factory=list)
    distance_errors_m: list[float] = field(default_factory=list)
    direction_errors_deg: list[float] = field(default_factory=list)


@dataclass
class Trial:
    scenario: str
    seed: int
    kind: str
    incidence_deg: float
    dark: bool
    framed: bool
    open_s: float | None
    outcomes: dict[str, Outcome]


def make_drive(scenario: str, seed: int, assets: Assets) -> drives.Drive:
    return SCENARIOS[scenario](
        np.random.default_rng([list(SCENARIOS).index(scenario), seed]), assets
    )


def run_trial(
    scenario: str, seed: int, assets: Assets, network: Network | None, settings: Settings
) -> Trial:
    drive = make_drive(scenario, seed, assets)
    return score(scenario, seed, drive, drive.frames(), network, settings)


def score(
    scenario: str,
    seed: int,
    drive: drives.Drive,
    frames: Iterable[tuple[float, np.ndarray, Frame]],
    network: Network | None,
    settings: Settings,
) -> Trial:
    methods = METHODS if network else METHODS[:3]
    outcomes = {method: Outcome() for method in methods}
    locators = {method: GlassLocator(settings) for method in methods[2:]}
    for time_s, world_from_optical, frame in frames:
        inputs: dict[str, tuple[Frame, np.ndarray | None]] = {"no_network": (frame, None)}
        if network:
            # The pipeline disregards the network in the dark, so running it would only cost time.
            guided, unguided = (
                (None, None)
                if is_dark(frame.colour)
                else network(frame.colour, [compute_prior(frame, settings), None])
            )
            inputs |= {"no_radar": (replace(frame, radar=None), unguided), "full": (frame, guided)}

        points = _baseline_points(frame)
        for method, (given, probability) in inputs.items():
            glass = locators[method].update(given, probability)
            assert glass is not None
            points[method] = obstacle_points(glass)
            for pane in glass.optical_panes if scenario == "approach" else []:
                if (
                    Evidence.FRAME in pane.evidence
                    and Evidence.MEMORY not in pane.evidence
                    and -world_from_optical[0, 3] <= 4
                ):
                    outcomes[method].distance_errors_m.append(
                        abs(pane.distance_m + world_from_optical[0, 3])
                    )
                    outcomes[method].direction_errors_deg.append(
                        float(
                            np.degrees(np.arccos(min(pane.normal @ world_from_optical[0, :3], 1)))
                        )
                    )
        for method, outcome in outcomes.items():
            marked, blocked = _judged(
                poses.apply(world_from_optical, points[method]), drive, time_s
            )
            outcome.pane_marked.append(marked)
            outcome.way_blocked.append(blocked)
    return Trial(
        scenario,
        seed,
        str(drive.kind),
        drive.incidence_deg,
        bool(drive.dark),
        bool(drive.framed),
        drive.open_s,
        outcomes,
    )


def _baseline_points(frame: Frame) -> dict[str, np.ndarray]:
    assert frame.camera and frame.radar and frame.depth_m is not None
    prior = paper_prior(frame.radar, frame.depth_m, frame.camera) > 0
    return {
        "raw_depth": (frame.camera.rays * frame.depth_m[..., None])[np.isfinite(frame.depth_m)],
        "paper_prior": frame.camera.rays[prior] * paper_range_m(frame.radar),
    }


def _judged(points: np.ndarray, drive: drives.Drive, time_s: float) -> tuple[bool, bool]:
    """Whether these world points block the robot's lane: at the partition, and within 1 m."""
    points = points[(points[:, 2] > HEIGHTS_M[0]) & (points[:, 2] < HEIGHTS_M[1])]
    for walker in drive.walkers:  # stopping for a person is neither a find nor a fault
        points = points[poses.length((points - walker.position(time_s))[:, :2]) > 0.3]
    ahead_m, aside_m, _ = poses.apply(poses.invert(drive.world_from_base(time_s)), points).T
    in_lane = (abs(aside_m) < drives.ROBOT_RADIUS_M) & (ahead_m > 0)
    at_pane = (points[:, 0] > -BEFORE_PANE_M) & (points[:, 0] < BEHIND_PANE_M)
    return bool((in_lane & at_pane).sum() >= MIN_POINTS), bool(
        (in_lane & (ahead_m < STOPPING_M)).sum() >= MIN_POINTS
    )
