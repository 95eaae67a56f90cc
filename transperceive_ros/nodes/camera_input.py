"""A node's subscriptions to whichever camera its robot has."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from posixpath import join
from typing import Any

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.inputs.readings import Reading
from transperceive_ros.core.settings import CameraSettings
from transperceive_ros.messages import cameras, decode, encode, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.conversion import BRIDGE
from transperceive_ros.nodes.process import PROFILE
from transperceive_ros.nodes.subscriptions import CHECK_S, Input

USUAL = {
    "colour": topics.COLOUR,
    "colour_info": topics.COLOUR_INFO,
    "depth": topics.ALIGNED_DEPTH,
    "depth_info": topics.ALIGNED_DEPTH_INFO,
    "stereo_info": topics.STEREO_INFO,
}
LOSS_SAMPLE = 30  # camera_info messages
LOSS_LASTS_S = 6.0  # a slow camera takes this long for them


class CameraInput:
    """`names` gets each role's topic. `problem` says why the rule made no choice."""

    def __init__(
        self, node: StageNode, take: Callable[[Reading], None], names: dict[str, str], depth: bool
    ) -> None:
        self._node, self._take, self._names, self.problem = node, take, names, ""
        self._settings, self._counts = self._absolute(node.settings.camera), Counter[str]()
        self._offered: dict[str, str] = {}
        roles = list(USUAL) if depth else ["colour", "colour_info"]
        # Until there is a choice it listens under our driver's names, to lose no first frame.
        usual = {role: join(node.settings.camera.namespace, USUAL[role]) for role in roles}
        names |= {role: node.resolve_topic_name(topic) for role, topic in usual.items()}
        self._inputs = {
            role: Input(node, {topic: topics.CAMERA[USUAL[role]]}, partial(self._on_message, role))
            for role, topic in usual.items()
        }
        self._chosen: dict[str, str] | None = None
        self._choose()
        node.repeat_while_active(CHECK_S, lambda: None if self._chosen else self._choose())
        node.repeat_while_active(1.0, self._choose)  # DDS's list of topics is slow to read

    def _absolute(self, settings: CameraSettings) -> CameraSettings:
        """The user's choices as full names. To remap one of the usual topics is a choice too."""
        resolve, given = self._node.resolve_topic_name, {}
        for role, name in USUAL.items():
            usual = join(settings.namespace, name)
            remapped = resolve(usual) != resolve(usual, only_expand=True)
            if topic := getattr(settings, f"{role}_topic", None) or (usual if remapped else ""):
                given[f"{role}_topic"] = resolve(topic)
        given.pop("stereo_info_topic", None)
        if settings.namespace != CameraSettings.namespace:
            given["namespace"] = (
                resolve(join(settings.namespace, "x"), only_expand=True)[:-2] or "/"
            )
        return replace(settings, **given)  # type: ignore[arg-type]

    def _choose(self) -> None:
        if (offered := self._on_offer()) == self._offered:
            return
        self._offered, self.problem = offered, ""
        try:
            chosen = cameras.choose(offered, self._settings)
        except UserError as error:
            chosen, self.problem = {}, str(error)
        if chosen == self._chosen or not (chosen or self.problem):
            return
        self._chosen = chosen
        for role, each in self._inputs.items():
            each.follow({chosen[role]: offered[chosen[role]]} if role in chosen else {})
        if not chosen:
            return
        self._names |= (used := {role: x for role, x in chosen.items() if role in self._inputs})
        self._node.health.values |= {f"{role}_topic": topic for role, topic in used.items()}
        self._node.get_logger().info(
            "Using " + ", ".join(f"{x} for {role}" for role, x in used.items())
        )
        camera = cameras.camera_of(chosen["colour"])
        if camera.endswith("/" + self._settings.namespace):  # should it fail, no other stands in
            self._settings = replace(self._settings, namespace=camera + "/")

    def _on_offer(self) -> dict[str, str]:
        """The camera topics that have a publisher, short of those of other robots."""
        node, own = self._node, self._node.get_namespace()
        types = {name: kinds[0] for name, kinds in node.get_topic_names_and_types()}
        robots = {name.removesuffix("/tf") for name in types if name.endswith("/tf")}
        others = [each for each in robots if not cameras.is_under(own + "/", each)]
        named = [x for x in vars(self._settings).values() if str(x).startswith("/")]
        places = [cameras.camera_of(x) if x in types else x for x in named]

        def is_ours(name: str) -> bool:
            if any(cameras.is_under(name, place) for place in places):
                return True
            return cameras.is_under(name, own) and not any(
                cameras.is_under(name, x) for x in others
            )

        kinds = (topics.IMAGE, topics.COMPRESSED_IMAGE, topics.CAMERA_INFO)
        return {
            name: kind
            for name, kind in types.items()
            if kind in kinds and is_ours(name) and node.count_publishers(name)
        }

    def _on_message(self, role: str, message: Any) -> None:
        reading: Reading | None
        if role == "colour":
            reading = decode.colour(message, BRIDGE)
        elif role == "depth":
            reading = decode.depth(message, BRIDGE, self._node.settings.depth.metres_per_count)
        elif role == "stereo_info":
            reading = decode.stereo(message)
        else:
            rectified = cameras.is_rectified(self._names[role.removesuffix("_info")])
            reading = decode.intrinsics(message, role == "depth_info", rectified)
        self._count(role)
        if reading is not None:
            self._take(reading)

    def _count(self, role: str) -> None:
        """A driver sends a camera_info with each image, and DDS loses only the large one."""
        self._counts[role] += 1
        if not role.endswith("_info") or self._counts[role] < LOSS_SAMPLE:
            return
        image = role.removesuffix("_info")
        sent, arrived = self._counts.pop(role), self._counts.pop(image, 0)
        if image in self._names and 2 * arrived < sent:
            self._node.health.report(
                encode.WARN,
                f"Only {arrived} of {sent} images on {self._names[image]} have arrived. Unless you "
                f"throttle them, DDS loses them: start their driver with "
                f"FASTRTPS_DEFAULT_PROFILES_FILE={PROFILE}, or send smaller ones.",
                LOSS_LASTS_S,
            )
