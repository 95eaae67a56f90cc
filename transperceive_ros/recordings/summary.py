"""What frames.jsonl says of each frame."""

from __future__ import annotations

from typing import Any

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.outputs.result import Result
from transperceive_ros.core.scene.radar_view import echoes_of
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS, Detection, Pane


def summary(result: Result, settings: Settings) -> dict[str, Any]:
    frame, glass = result.frame, result.glass
    echoes = frame.radar and [echo.rounded() for echo in echoes_of(frame.radar, settings)]
    return {
        "stamp": frame.stamp_ns / NS,
        "blind": result.blind,
        "glass_fraction": round(float(result.glass_pixels.mean()), 5),
        "panes": _listed(glass.in_optical(glass.panes)) if glass else [],
        "suspected": _listed(glass.in_optical(glass.suspected)) if glass else [],
        "objects": result.objects and len(result.objects.ids),
        "detections": [_described(x) for x in result.objects.detections] if result.objects else [],
        "echoes": echoes,
        "notes": [note.text for note in result.notes(settings)],
    }


def _listed(panes: list[Pane]) -> list[dict[str, Any]]:
    return [
        {
            "distance_m": round(abs(pane.distance_m), 4),
            "normal": (pane.normal * np.copysign(1, pane.distance_m)).round(5).tolist(),
            "corners_m": pane.corners.round(3).tolist(),
            "evidence": sorted(each.value for each in pane.evidence),
        }
        for pane in sorted(panes, key=lambda pane: abs(pane.distance_m))
    ]


def _described(detection: Detection) -> dict[str, Any]:
    return {
        "id": detection.id,
        "centre_m": detection.box.centre.round(4).tolist(),
        "size_m": detection.box.size_m.round(4).tolist(),
        "orientation": poses.quaternion(detection.box.pose).round(4).tolist(),
        "confidence": round(detection.confidence, 3),
    }
