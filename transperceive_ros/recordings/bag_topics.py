"""Finds the input topics among those of a bag."""

from __future__ import annotations

from os.path import commonprefix

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import CameraSettings
from transperceive_ros.messages import cameras, decode, topics


def choose_topics(
    types: dict[str, str], peek: cameras.Peek, camera: CameraSettings
) -> dict[str, str]:
    """The camera's topics by role, and the radar, odometry, tf and tf_static of its robot."""
    chosen = cameras.choose(types, camera, peek)
    if not chosen:
        where = f" under {camera.namespace}" * (camera.namespace != CameraSettings.namespace)
        raise UserError(
            f"The bag has no colour images{where}: it holds {', '.join(types) or 'nothing'}."
        )
    colour = chosen["colour"]
    trees = {name.rpartition("/")[0] for name, kind in types.items() if kind in topics.TF_KINDS}
    # A namespace with a TF tree of its own is a robot. If none holds the camera, one may be its.
    others = [each for each in trees if len(trees) > 1 and not cameras.is_under(colour, each)]
    ours = {
        name: kind
        for name, kind in sorted(types.items())
        if not any(cameras.is_under(name, other) for other in others)
    }

    def of_type(*kinds: str) -> list[str]:
        return [name for name in ours if ours[name] in kinds]

    def nearest(role: str, names: list[str], ending: str) -> None:
        if names := [name for name in names if name.endswith(ending)] or names:
            parts = colour.split("/")
            chosen[role] = max(names, key=lambda x: len(commonprefix([x.split("/"), parts])))

    clouds = [name for name in of_type(topics.CLOUD) if peek(name)]
    nearest("radar", [x for x in clouds if decode.is_range_profile(peek(x))], "range_profile")
    nearest("odometry", of_type(topics.ODOMETRY), "/odom")
    for role in ("tf", "tf_static"):
        nearest(
            role, [name for name in of_type(*topics.TF_KINDS) if name.endswith(f"/{role}")], role
        )
    return chosen
