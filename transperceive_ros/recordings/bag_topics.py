"""Finds the input topics among those of a bag."""

from __future__ import annotations

from collections.abc import Callable
from os.path import commonprefix
from posixpath import dirname
from typing import Any

from transperceive_ros.core.errors import UserError
from transperceive_ros.messages import decode, topics

_OURS = tuple(
    name for name in topics.OUTPUTS if name not in topics.RADAR and "camera_info" not in name
)
_TRANSPORTS = ("/compressedDepth", "/compressed")


def choose_topics(
    types: dict[str, str], first_message: Callable[[str], Any], camera_namespace: str
) -> dict[str, str]:
    """Topics by role: colour, colour_info, depth, depth_info, radar and odometry, if present."""

    def of_type(*wanted: str) -> list[str]:
        return sorted(name for name, kind in types.items() if kind in wanted)

    pictures = of_type(topics.IMAGE, topics.COMPRESSED_IMAGE)
    # Our own outputs are no inputs. Some cameras call their depth `depth/image` too.
    if any(name.endswith(("/glass/mask", "/glass/obstacles", "/overlay")) for name in types):
        pictures = [
            name for name in pictures if not name.endswith(tuple("/" + ours for ours in _OURS))
        ]
    pictures = [name for name in pictures if _raw(name) == name or _raw(name) not in pictures]
    depths = [name for name in pictures if _is_depth(name, first_message(name))]
    colours = [name for name in pictures if name not in depths]
    if not colours:
        raise UserError(f"The bag has no colour images: it holds {', '.join(types) or 'nothing'}.")

    colours = _prefer(colours, lambda name: "infra" not in name and "/ir/" not in name)
    colours = _prefer(
        colours, lambda name: name.strip("/").startswith(camera_namespace.strip("/") + "/")
    )
    colours = _prefer(
        colours, lambda name: any(hint in name for hint in ("color", "colour", "rgb"))
    )
    colours = _prefer(colours, lambda name: "rect" not in name)
    if len(colours) > 1:
        raise UserError(
            f"The bag has several cameras ({', '.join(colours)}): choose one with --camera "
            "NAMESPACE."
        )
    chosen = {"colour": colours[0]}

    def nearest(role: str, names: list[str], to: str) -> None:
        if names:
            chosen[role] = max(
                names, key=lambda name: len(commonprefix([name.split("/"), to.split("/")]))
            )

    optical = decode.frame_id(first_message(chosen["colour"]))
    nearest(
        "depth",
        sorted(depths, key=lambda name: decode.frame_id(first_message(name)) != optical),
        chosen["colour"],
    )
    for role in list(chosen):
        frame_id = decode.frame_id(first_message(chosen[role]))
        infos = [
            name
            for name in of_type(topics.CAMERA_INFO)
            if dirname(name) == dirname(_raw(chosen[role]))
            or decode.frame_id(first_message(name)) == frame_id
        ]
        nearest(f"{role}_info", infos, chosen[role])
    radars = [
        name for name in of_type(topics.CLOUD) if decode.is_range_profile(first_message(name))
    ]
    nearest("radar", _prefer(radars, lambda name: name.endswith("range_profile")), chosen["colour"])
    nearest(
        "odometry",
        _prefer(of_type(topics.ODOMETRY), lambda name: name.endswith("/odom")),
        chosen["colour"],
    )
    return chosen


def _prefer(names: list[str], test: Callable[[str], bool]) -> list[str]:
    return [name for name in names if test(name)] or names


def _raw(name: str) -> str:
    return dirname(name) if name.endswith(_TRANSPORTS) else name


def _is_depth(name: str, message: Any) -> bool:
    encoding = getattr(message, "encoding", None) or message.format
    if encoding.startswith(("rgb", "bgr")):
        return False
    # A bare "jpeg" or "png" says nothing, so the last parts of the name must.
    return encoding.startswith(("16UC1", "32FC1")) or "depth" in "".join(
        _raw(name).lower().split("/")[-2:]
    )
