"""Depth and segmentation scores as the MODEST paper defines them: per image, then averaged."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.ndimage import distance_transform_edt

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Frame, Objects
from transperceive_ros.evaluation.examples import Example
from transperceive_ros.inference.object_finder import ObjectFinder
from transperceive_ros.simulation.glassware_depth import patches

MAX_DEPTH_M = 3.0
RATIOS = (1.05, 1.10, 1.25)
MIN_OBJECT_SHARE = 0.001  # of the image: 15 pixels square in 640x360
MEASURED_SHARES = (0, 0.25, 0.5, 0.75, 1)


def score_objects(examples: Iterable[Example], settings: Settings) -> dict[str, Any]:
    finder = ObjectFinder(settings)
    depths: dict[str, dict[str, list[dict[str, float]]]] = defaultdict(lambda: defaultdict(list))
    class_ious: list[list[float]] = []
    both = either = 0
    for example in examples:
        frame, true_m = frame_of(example), example.depth_m()
        camera, maps = frame.camera, finder.look(frame, settings, monocular=True)
        assert true_m is not None and camera is not None and maps is not None
        objects, class_count = finder.track(frame, maps, settings), len(finder.network.card.classes)

        truth, valid = example.labels(camera.size) == 255, true_m <= MAX_DEPTH_M
        both, either = both + (truth & objects.mask).sum(), either + (truth | objects.mask).sum()
        classes = example.classes(camera.size)
        # A two-class model knows nothing of Syn-TODD's desks, nor do other datasets.
        if maps.classes is None or class_count == 2 or classes.max() < 2:
            class_ious.append(_class_ious(objects.mask, truth, 2))
        else:
            class_ious.append(_class_ious(maps.classes, classes, class_count))
        regions = {"image": valid, "objects": valid & truth, "found": valid & truth & objects.mask}
        for method, depth_m in _methods(frame, objects, truth):
            for region, pixels in regions.items():
                if pixels.any():
                    depths[method][region].append(depth_scores(depth_m[pixels], true_m[pixels]))

    return {
        "images": len(class_ious),
        "object_iou": round(float(both / max(either, 1)), 4),
        "paper_iou": round(float(np.mean([np.mean(each) for each in class_ious])), 4),
        "paper_map": round(float(np.mean([np.mean(np.greater(x, 0.5)) for x in class_ious])), 4),
        **{
            method: {region: _mean(scores) for region, scores in by_region.items()}
            for method, by_region in depths.items()
        },
    }


def score_found(examples: Iterable[Example], settings: Settings) -> dict[str, Any]:
    """The share of objects found without depth, and with each share of their surface measured."""
    finder, rng = ObjectFinder(settings), np.random.default_rng(0)
    found: dict[str, list[bool]] = defaultdict(list)
    for example in examples:
        frame, true_m, instances = frame_of(example), example.depth_m(), example.instances()
        if instances is None or true_m is None or frame.depth_m is None:
            raise UserError(f"{example.image} has no instances/ or sensor_depth/ beside it.")
        glass, patch = instances > 0, patches(rng, (instances.shape[1], instances.shape[0]))
        wrong_m = np.where(glass & (frame.depth_m < 1.02 * true_m), np.nan, frame.depth_m)
        depths_m: dict[str, np.ndarray | None] = {"without_depth": None} | {
            f"{share:.0%}": np.where(glass & (patch <= share), true_m, wrong_m)
            for share in MEASURED_SHARES
        }
        for name, depth_m in depths_m.items():
            given = replace(frame, depth_m=depth_m)
            objects = finder.track(given, finder.look(given, settings), settings)
            found[name] += map(bool, found_ids(instances, objects).values())
    shares = {name: round(float(np.mean(each)), 4) for name, each in found.items() if each}
    return {"objects": len(found["without_depth"]), **shares}


def frame_of(example: Example) -> Frame:
    if example.depth_m() is None or (camera := example.camera()) is None:
        raise UserError(f"{example.image} has no true depth or camera: use 'eval masks'.")
    return Frame(0, example.colour(), camera=camera, depth_m=example.sensor_depth_m())


def found_ids(instances: np.ndarray, objects: Objects) -> dict[int, int]:
    """For each true object, the id of most of it; 0 if under half of it is in the mask."""
    areas, found = np.bincount(instances.ravel()), {}
    for number in 1 + np.flatnonzero(areas[1:] >= MIN_OBJECT_SHARE * instances.size):
        ids = objects.instances[(instances == number) & objects.mask]
        found[int(number)] = int(np.bincount(ids).argmax()) if 2 * len(ids) >= areas[number] else 0
    return found


def with_objects_m(frame: Frame, objects: Objects) -> np.ndarray:
    assert frame.depth_m is not None and objects.anchored_m is not None
    return np.where(objects.mask, objects.anchored_m, frame.depth_m)


def depth_scores(depth_m: np.ndarray, true_m: np.ndarray) -> dict[str, float]:
    """A hole counts as zero depth, so that leaving out the hard pixels gains nothing."""
    holes, depth_m = np.isnan(depth_m), np.nan_to_num(depth_m)
    error_m = abs(depth_m - true_m)
    ratio = np.maximum(depth_m, true_m) / np.maximum(np.minimum(depth_m, true_m), 1e-6)
    return {
        "rmse_m": np.sqrt(np.mean(error_m**2)),
        "mae_m": error_m.mean(),
        "rel": (error_m / true_m).mean(),
        **{f"delta_{limit:.2f}": (ratio < limit).mean() for limit in RATIOS},
        "holes": holes.mean(),
    }


def _methods(frame: Frame, objects: Objects, truth: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
    assert objects.monocular_m is not None
    yield "monocular", objects.monocular_m
    if frame.depth_m is not None and objects.anchored_m is not None:
        yield "sensor", frame.depth_m
        # The baseline is given the true mask, and fills it from its edges.
        nearest = distance_transform_edt(
            truth | np.isnan(frame.depth_m), return_distances=False, return_indices=True
        )
        yield "hole_filling", np.where(truth, frame.depth_m[tuple(nearest)], frame.depth_m)
        yield "anchored", with_objects_m(frame, objects)


def _class_ious(predicted: np.ndarray, truth: np.ndarray, count: int) -> list[float]:
    """As the authors have it, a class that is rightly absent scores 1."""
    pairs = ((predicted == number, truth == number) for number in range(count))
    return [((a & b).sum() + 1e-6) / ((a | b).sum() + 1e-6) for a, b in pairs]


def _mean(scores: list[dict[str, float]]) -> dict[str, float]:
    return {name: round(float(np.mean([each[name] for each in scores])), 4) for name in scores[0]}
