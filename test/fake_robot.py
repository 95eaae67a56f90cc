"""A robot's drivers before a glass door, published over DDS."""

from dataclasses import replace
from itertools import count

import numpy as np
from scenes import CAMERA, doorway, frame, pose, wall

from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS
from transperceive_ros.messages import encode, inputs, topics

NO_NETWORKS = {"glassformer__enabled": False, "modest__enabled": False}
COLOUR, INFO, DEPTH = (
    f"camera/camera/{name}" for name in (topics.COLOUR, topics.COLOUR_INFO, topics.ALIGNED_DEPTH)
)
RADAR = "radar/range_profile"


class Sensors:
    """`names` replaces the usual topics. With `tf`, a namespace, the robot has a tree there."""

    def __init__(self, ros, qos=None, stamps_s=None, names=None, tf=None):
        self._ros, self._stamps_s, self._tf = ros, stamps_s or count(1, 0.1), tf
        self._names = {each: each for each in (COLOUR, INFO, DEPTH, RADAR)} | (names or {})
        types = inputs.types(Settings())
        ros.advertise({name: types[usual] for usual, name in self._names.items()}, qos)
        self.sent_ns, self.site = [], None
        if tf is not None:
            ros.advertise({f"{tf}/tf": topics.TF, f"{tf}/tf_static": topics.TF})
            mount = Link(None, "base_link", "optical", pose())
            ros.publish({f"{tf}/tf_static": lambda: encode.transforms(mount)})

    def send(self, radar=True, depth=True, glazed=True, depth_lag_s=0, rows=None, **colour):
        """`rows` crops the images, and `colour` replaces fields of that message."""
        made = frame(
            [*doorway(2, 0.7), wall(5)], [(2 if glazed else 5, 30)], None, next(self._stamps_s)
        )
        if self._tf is not None:
            links = [Link(made.stamp_ns, "odom", "base_link", np.eye(4))]
            links += [] if self.site is None else [Link(made.stamp_ns, "map", "odom", self.site)]
            self._ros.publish({f"{self._tf}/tf": lambda: encode.transforms(*links)})
        head = encode.header(made.stamp_ns, "optical")
        camera = replace(CAMERA, height=rows or CAMERA.height)
        messages = {RADAR: lambda: encode.range_profile(made.radar)} if radar else {}
        messages[INFO] = lambda: encode.camera_info(head, camera)
        late = encode.header(made.stamp_ns - int(depth_lag_s * NS), "optical")
        messages |= {DEPTH: lambda: encode.image(late, made.depth_m[:rows])} if depth else {}
        messages[COLOUR] = lambda: encode.image(head, made.colour[:rows]) | colour
        self._ros.publish({self._names[usual]: make for usual, make in messages.items()})
        self.sent_ns.append(made.stamp_ns)
