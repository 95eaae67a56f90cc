"""Which topics are the camera's. Nodes and recordings share this rule.

Drivers name an image `<camera>/<stream>/<image>`, and put its camera_info beside it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from posixpath import dirname
from typing import Any

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import CameraSettings
from transperceive_ros.messages import decode, topics

Peek = Callable[[str], Any]  # a topic's first message, where one can be had

_STREAMS = (
    r"(aligned_depth_to_\w+|colou?r|rgb|depth|left|right|stereo|infra\d?|((left|right)_)?ir"
    r"|confidence|disparity)(_raw|_registered|_to_\w+)?"
)
_NAME = re.compile(rf"(.*?)(/{_STREAMS}(/(color|gray)/(rect|raw)|/preview)?)?/[^/]+")
_TRANSPORTS = ("/compressedDepth", "/compressed")
_NO_VIEW = {"confidence", "disparity", "mask"}
_POOR_COLOUR = {"infra", "ir", "gray", "mono", "right", "stereo", "preview"}


def choose(
    types: Mapping[str, str], settings: CameraSettings, peek: Peek = lambda _: None
) -> dict[str, str]:
    """Topics by role: colour, depth, colour_info, depth_info and stereo_info, as far as found.

    A topic's name decides. A message settles only what the name leaves open.
    """
    views = [name for name in _pictures(types) if not _NO_VIEW & _words(name)]
    given_depth = _given(settings.depth_topic, types, "/compressedDepth")
    depths = [x for x in views if _is_depth(x, peek) or _raw(x) in map(_raw, given_depth)]
    colours = [name for name in views if name not in depths]
    if not depths and len(colours) > 1:  # as in Gazebo's /camera and /depth_camera
        depths = [name for name in colours if "depth" in name and peek(name) is None]
        colours = [name for name in colours if name not in depths] or colours

    colours = _given(settings.colour_topic, types) or _of_one_camera(colours, depths, settings)
    if not colours:
        return {}
    depth = given_depth or _best_depths(depths, colours, views, peek)
    # ZED, OAK and depth_image_proc align their depth to the rectified image.
    rectified = bool(depth and {"registered", "stereo"} & _words(depth[0]))
    colours = _prefer(
        _one_transport(colours, "/compressed"),
        lambda name: not _POOR_COLOUR & _words(name),
        lambda name: is_rectified(name) == rectified,
        lambda name: "left" not in _words(name),
        lambda name: bool({"color", "colour", "rgb"} & _words(name)),
        lambda name: "color" in _raw(name).rpartition("/")[2],
    )
    chosen = {role: _only(role, x) for role, x in (("colour", colours), ("depth", depth)) if x}

    infos = [name for name, kind in types.items() if kind == topics.CAMERA_INFO]
    for role, image in list(chosen.items()):
        given = _given(getattr(settings, f"{role}_info_topic"), types)
        if found := given or _infos_of(image, role, infos, peek):
            chosen[f"{role}_info"] = found[0]
    for imager in ("infra2", "right"):
        if (name := f"{camera_of(chosen['colour'])}/{imager}/camera_info") in infos:
            chosen["stereo_info"] = name
    return chosen


def camera_of(topic: str) -> str:
    """The namespace of a topic's camera."""
    match = _NAME.fullmatch(_raw(topic))
    return match[1] if match else ""


def is_rectified(topic: str) -> bool:
    return bool({"rect", "rectified"} & _words(topic))


def is_under(topic: str, namespace: str) -> bool:
    return topic.startswith(namespace.rstrip("/") + "/")


def _pictures(types: Mapping[str, str]) -> list[str]:
    """Image topics, other than those of a stack like this one."""
    marks = ("/glass/mask", "/glass/obstacles", "/overlay")
    stacks = {name.removesuffix(mark) for name in types for mark in marks if name.endswith(mark)}
    # Some cameras call their depth `depth/image` too.
    ours = {f"{stack}/{name}" for stack in stacks for name in topics.FUSION}
    masks = tuple("/" + name for name in topics.PRIOR | topics.GLASSFORMER | topics.MODEST)
    return sorted(
        name
        for name, kind in types.items()
        if kind in (topics.IMAGE, topics.COMPRESSED_IMAGE)
        and not (_raw(name) in ours or _raw(name).endswith(masks))
    )


def _is_depth(name: str, peek: Peek) -> bool:
    words = _words(name)
    if {"infra", "ir"} & words and "depth" not in words:
        return False
    encoding = getattr(peek(_raw(name)), "encoding", "")
    if encoding.startswith(("rgb", "bgr", "16UC1", "32FC1")):
        return encoding[0].isdigit()
    return "depth" in words or _raw(name).endswith("/stereo/image_raw")  # the latter is OAK's


def _of_one_camera(colours: list[str], depths: list[str], settings: CameraSettings) -> list[str]:
    wanted = "/" + settings.namespace.strip("/")
    inside = [name for name in colours if wanted.rstrip("/") + "/" in name]
    # Unless it is told otherwise, the stack takes whatever camera there is.
    if inside or settings.namespace != CameraSettings.namespace:
        colours = _prefer(
            inside,
            lambda name: camera_of(name) == wanted.rstrip("/"),
            lambda name: is_under(name, wanted),
        )
    colours = _prefer(colours, lambda name: camera_of(name) in map(camera_of, depths))
    if len(set(map(camera_of, colours))) > 1:
        raise UserError(
            f"There are several cameras ({', '.join(colours)}): choose one with "
            "camera.namespace, or for the command with --camera NAMESPACE."
        )
    return colours


def _best_depths(depths: list[str], colours: list[str], views: list[str], peek: Peek) -> list[str]:
    camera = camera_of(colours[0])
    others = {camera_of(name) for name in views if name not in depths} - {camera}
    return _prefer(
        _one_transport([x for x in depths if camera_of(x) not in others], "/compressedDepth"),
        lambda name: camera_of(name) == camera,
        lambda name: "infra" not in _words(name),
        lambda name: bool({"aligned", "registered"} & _words(name)),
        lambda name: _same_frame(name, colours[0], peek),
        lambda name: "depth" in _words(name),
        is_rectified,
    )


def _infos_of(image: str, role: str, infos: list[str], peek: Peek) -> list[str]:
    camera = camera_of(image)
    folders = [_raw(image), dirname(_raw(image)).rstrip("/")]
    folders += [f"{camera}/depth"] * (role == "depth") + [camera]
    beside = [name for folder in folders if (name := f"{folder}/camera_info") in infos]
    return beside or [name for name in infos if _same_frame(name, image, peek)]


def _same_frame(first: str, second: str, peek: Peek) -> bool:
    a, b = peek(first), peek(second)
    return a is not None and b is not None and decode.frame_id(a) == decode.frame_id(b)


def _given(topic: str, types: Mapping[str, str], compressed: str = "/compressed") -> list[str]:
    """The topic that the user named, if any, in its best transport."""
    if not topic:
        return []
    wanted = "/" + topic.strip("/")
    found = [name for name in types if wanted in (name, _raw(name))]
    if not found:
        raise UserError(f"There is nothing on {wanted}: start it, or correct the camera's topics.")
    return _one_transport(found, compressed)


def _one_transport(names: list[str], compressed: str) -> list[str]:
    """Each image once: raw if it can be had, else in the compression that suits it."""
    return [
        _prefer(
            [name for name in names if _raw(name) == raw],
            lambda name: name == _raw(name),
            lambda name: name.endswith(compressed),
        )[0]
        for raw in dict.fromkeys(map(_raw, names))
    ]


def _only(role: str, names: list[str]) -> str:
    if len(names) > 1:
        raise UserError(
            f"There are several {role} topics ({', '.join(names)}): choose one with "
            f"camera.{role}_topic."
        )
    return names[0]


def _prefer(names: Iterable[str], *tests: Callable[[str], bool]) -> list[str]:
    kept = list(names)
    for test in tests:
        kept = [name for name in kept if test(name)] or kept
    return kept


def _raw(name: str) -> str:
    return dirname(name) if name.endswith(_TRANSPORTS) else name


def _words(name: str) -> set[str]:
    """Of the part of a name that follows its camera's."""
    return set(re.findall("[a-z]+", _raw(name).removeprefix(camera_of(name)).lower()))
