"""Scores of objects over time, on posed sequences of `simulate dataset sweeps`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import Any

import numpy as np

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Objects
from transperceive_ros.evaluation.examples import Example
from transperceive_ros.evaluation.objects import (
    depth_scores,
    found_ids,
    frame_of,
    with_objects_m,
)
from transperceive_ros.inference.object_finder import ObjectFinder

PERIOD_NS = NS // 3
POSE_ERROR_M, POSE_ERROR_DEG = 0.001, 0.1  # of an arm's kinematics, along each axis


@dataclass
class _ViewScores:
    """Of the last image of each sequence."""

    rmse_m: list[float] = field(default_factory=list)
    errors_m: list[tuple[float, ...]] = field(default_factory=list)  # of each true object
    extra: int = 0

    def add(self, example: Example, objects: Objects) -> None:
        instances, true_m, layout = example.instances(), example.depth_m(), example.layout()
        assert instances is not None and true_m is not None and layout is not None
        if (truth := instances > 0).any():
            depth_m = with_objects_m(frame_of(example), objects)
            self.rmse_m.append(depth_scores(depth_m[truth], true_m[truth])["rmse_m"])
        boxes = {detection.id: detection.box for detection in objects.detections}
        for number, found in found_ids(instances, objects).items():
            true = layout.boxes[number - 1].moved(poses.invert(layout.world_from_optical))
            if (box := boxes.get(found)) is None:
                self.errors_m.append((np.inf,) * 4)
            else:
                offset_m = float(poses.length(box.centre - true.centre))
                self.errors_m.append((offset_m, *abs(box.size_m - true.size_m)))
        self.extra += sum(2 * truth[objects.instances == x].mean() < 1 for x in objects.ids)

    def summary(self) -> dict[str, Any]:
        errors_m = np.array(self.errors_m).reshape(-1, 4)
        ranked_m = np.percentile(errors_m, [50, 90], 0, method="nearest").T
        return {
            "rmse_m": round(float(np.mean(self.rmse_m)), 4),
            "objects": len(errors_m),
            "without_a_box": int(np.isinf(errors_m[:, 0]).sum()),
            "false_objects": int(self.extra),
            **{
                f"{name}_error_m": {
                    rank: round(float(x), 4) if np.isfinite(x) else None
                    for rank, x in zip(("median", "p90"), each, strict=True)
                }
                for name, each in zip(
                    ("centre", "length", "width", "height"), ranked_m, strict=True
                )
            },
        }


def score_tracks(examples: Iterable[Example], posed: bool, settings: Settings) -> dict[str, Any]:
    """An object that has no box counts as infinitely wrong."""
    finder, alone, fused = ObjectFinder(settings), _ViewScores(), _ViewScores()
    histories: list[list[int]] = []
    rng = np.random.default_rng(0)
    for _, sequence in groupby(examples, lambda each: each.image.stem.rpartition("_")[0]):
        ids: dict[int, list[int]] = {}
        for number, example in enumerate(sequence):
            layout, instances = example.layout(), example.instances()
            if layout is None or instances is None:
                raise UserError(f"{example.image} has no pose: use 'simulate dataset sweeps'.")
            error = poses.from_rpy(rng.normal(0, POSE_ERROR_M, 3), rng.normal(0, POSE_ERROR_DEG, 3))
            pose = layout.world_from_optical @ error if posed else None
            frame = replace(frame_of(example), stamp_ns=number * PERIOD_NS, odom_from_optical=pose)
            objects = finder.track(frame, maps := finder.look(frame, settings), settings)
            for true, found in found_ids(instances, objects).items():
                ids.setdefault(true, []).extend([found] * bool(found))
        histories += ids.values()
        fused.add(example, objects)
        alone.add(example, finder.track(replace(frame, stamp_ns=0), maps, settings))
    return {
        "sequences": len(fused.rmse_m),
        "tracks": len(histories),
        "id_switches": sum(a != b for each in histories for a, b in pairwise(each)),
        "last_view_alone": alone.summary(),
        "all_views": fused.summary(),
    }
