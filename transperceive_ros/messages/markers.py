"""What RViz draws: each pane in the colour of its state, the radar's beam, and objects' boxes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.glass.known_glass import KnownGlass
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.objects.boxes import EDGES
from transperceive_ros.core.outputs import drawing
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import Detection, Evidence, Frame, Pane
from transperceive_ros.messages import encode
from transperceive_ros.messages.encode import Fields

CYLINDER, LINE_LIST, TEXT, TRIANGLE_LIST, DELETE_ALL = 3, 5, 9, 11, 3
FLOOR_FRAME = "glass_floor"
COLOURS = {
    "glass": drawing.GLASS_RGB,
    "remembered": drawing.REMEMBERED_RGB,
    "suspected": drawing.SUSPECTED_RGB,
    "open": drawing.OPEN_RGB,
}
LABEL_M, LABEL_STEP_M = 0.18, 0.3
OBJECT_LABEL_M = 0.03


def of_glass(glass: KnownGlass, settings: Settings) -> Fields:
    frame = glass.scene.frame
    states = {
        "glass": [pane for pane in glass.panes if Evidence.MEMORY not in pane.evidence],
        "remembered": [pane for pane in glass.panes if Evidence.MEMORY in pane.evidence],
        "suspected": glass.suspected,
        "open": glass.openings,
    }
    drawn = []
    for number, (state, panes) in enumerate(states.items()):
        if panes := glass.in_optical(panes):
            drawn.append(sheets(state, panes, COLOURS[state], 0.25 if state == "open" else 0.6))
            # One label a state, each at its own height, so that none covers another.
            widest = max(panes, key=lambda pane: pane.width_m)
            above = poses.unit(widest.up) * LABEL_STEP_M * (number + 0.5)
            drawn.append(label(state, widest.corners[2:].mean(0) + above, COLOURS[state]))
    drawn += _beam(glass, settings) if glass.scene.radar else []
    return _replacing(frame, drawn)


def of_objects(frame: Frame, detections: Sequence[Detection]) -> Fields:
    drawn = []
    for each in detections:
        box, rgb = each.box, drawing.OBJECT_RGB
        above = box.centre + box.pose[:3, 2] * (box.size_m[2] / 2 + OBJECT_LABEL_M)
        size = encode.xyz((0, 0, OBJECT_LABEL_M))
        drawn += [
            lines("box", box.corners[EDGES], rgb, 0.003) | {"id": each.id},
            label(str(each.id), above, rgb) | {"ns": "id", "id": each.id, "scale": size},
        ]
    return _replacing(frame, drawn)


def _replacing(frame: Frame, drawn: list[Fields]) -> Fields:
    header = encode.header(frame.stamp_ns, frame.frame_id)
    lasting = [{"header": header, "lifetime": {"sec": 2}, **each} for each in drawn]
    return {"markers": [{"header": header, "action": DELETE_ALL}, *lasting]}


def floor_link(frame: Frame, glass: KnownGlass | None) -> Link:
    """RViz's fixed frame: on the floor under the camera, whatever else TF may hold."""
    floor_from_optical = poses.BODY_FROM_OPTICAL
    if glass is not None:
        surfaces = glass.scene.surfaces
        lift = poses.from_rpy((0, 0, -(surfaces.floor_z_m or 0)))
        floor_from_optical = lift @ surfaces.level_from_optical
    return Link(None, frame.frame_id, FLOOR_FRAME, poses.invert(floor_from_optical))


def marker(name: str, kind: int, rgb: tuple[int, int, int], alpha: float, **more: object) -> Fields:
    plain = {"scale": encode.xyz((1, 1, 1)), "pose": encode.pose(np.eye(4))}
    return {"ns": name, "type": kind, "color": _colour(rgb, alpha), **plain, **more}


def sheets(name: str, panes: list[Pane], rgb: tuple[int, int, int], alpha: float) -> Fields:
    points = [encode.xyz(corner) for pane in panes for corner in pane.corners[[0, 1, 2, 0, 2, 3]]]
    # Without a colour for each corner, RViz lights a triangle, and an upright one comes out black.
    colours = [_colour(rgb, alpha)] * len(points)
    return marker(name, TRIANGLE_LIST, rgb, 1.0, points=points, colors=colours)


def lines(name: str, ends: np.ndarray, rgb: tuple[int, int, int], width_m: float) -> Fields:
    points = [encode.xyz(each) for each in ends.reshape(-1, 3)]
    return marker(name, LINE_LIST, rgb, 0.9, points=points, scale=encode.xyz((width_m, 0, 0)))


def label(text: str, position: np.ndarray, rgb: tuple[int, int, int]) -> Fields:
    pose, scale = encode.pose(poses.from_rpy(position)), encode.xyz((0, 0, LABEL_M))
    return marker(text, TEXT, rgb, 1.0, id=1, text=text, pose=pose, scale=scale)


def _colour(rgb: tuple[int, int, int], alpha: float) -> Fields:
    return dict(zip("rgba", (*(channel / 255 for channel in rgb), alpha), strict=True))


def _beam(glass: KnownGlass, settings: Settings) -> list[Fields]:
    """Its two flanks, and an arc across it for each echo, whose bearing the radar cannot tell."""
    assert glass.scene.radar is not None
    half_rad = np.radians(settings.echoes.beam_width_deg) / 2
    bearings = np.linspace(-half_rad, half_rad, 11)
    arc = np.c_[np.cos(bearings), np.sin(bearings), 0 * bearings]
    ranges_m = [
        x.range_m for x in glass.scene.radar.echoes if x.range_m < settings.panes.max_range_m
    ]
    ends = [max(ranges_m, default=1.0) * np.stack([0 * arc[[0, -1]], arc[[0, -1]]], 1)]
    ends += [range_m * np.stack([arc[:-1], arc[1:]], 1) for range_m in ranges_m]
    points = poses.apply(glass.scene.frame.optical_from_radar, np.concatenate(ends))
    return [lines("radar beam", points, drawing.PRIOR_RGB, 0.015)]
