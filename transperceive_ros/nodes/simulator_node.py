"""`cmd_vel` in; a simulated robot's sensors, odometry, TF, floor plan and clock out."""

from __future__ import annotations

import time
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.qos import qos_profile_sensor_data

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.images import depth_to_millimetres
from transperceive_ros.core.inputs.readings import Colour, Depth, Intrinsics, Link
from transperceive_ros.core.types import NS
from transperceive_ros.messages import decode, encode, inputs, markers, topics
from transperceive_ros.nodes.base import StageNode
from transperceive_ros.nodes.subscriptions import CHECK_S, listen
from transperceive_ros.nodes.tf import Tf
from transperceive_ros.nodes.worker import Worker
from transperceive_ros.simulation import robot as body
from transperceive_ros.simulation.onboard import CAMERA

OPTIONS = {
    "seed": (0, "Chooses the office's finishes and glass, and the sensors' quirks."),
    "dark": (False, "Switch the lights off."),
    "localise": (True, "Publish the floor plan on map, and the true map to odom in TF."),
}
OUTPUTS = {
    "/clock": topics.CLOCK,
    "scan": topics.SCAN,
    "simulator/contacts": "std_msgs/msg/String",
    "simulator/markers": topics.MARKERS,
}
TICK_S = 0.04
TICKS_APART = {"radar": 2, "camera": 5, "lidar": 4, "markers": 25}
COMMAND_LASTS_S = 0.6  # longer than a keyboard waits before it repeats a key


class SimulatorNode(StageNode):
    GROUPS = ("radar", "camera", "mount", "echoes")

    def __init__(self, name: str) -> None:
        super().__init__(name)
        for option, (default, about) in OPTIONS.items():
            descriptor = ParameterDescriptor(description=about, read_only=option == "localise")
            self.declare_parameter(option, default, descriptor)

    def load(self) -> dict[str, str]:
        self._robot, self._look, self._ticks = body.Robot(), (0, False), 0
        self._localises = self.get_parameter("localise").value
        return (
            inputs.types(self.settings)
            | OUTPUTS
            | ({"map": topics.GRID} if self._localises else {})
        )

    def start(self) -> None:
        self._tf, self._hit, self._listens = Tf(self, is_the_robot=True), "", False
        self._wanted, self._wanted_s = np.zeros(2), 0.0
        mounts = {
            self.settings.camera.frame_id: body.BASE_FROM_OPTICAL,
            self.settings.radar.frame_id: body.BASE_FROM_RADAR,
            "lidar_link": body.BASE_FROM_LIDAR,
            "base_footprint": np.eye(4),  # Nav2's stock parameters name it
        }
        self._tf.send(*(Link(None, "base_link", frame, pose) for frame, pose in mounts.items()))
        self.publish({"map": partial(encode.grid, 0, self._robot.office.floor_plan())})
        self._camera: Worker[tuple[int, np.ndarray]] = Worker(self, "camera", self._photograph)
        listen(self, "initialpose", "geometry_msgs/msg/PoseWithCovarianceStamped", self._place)
        self.repeat_while_active(CHECK_S, self._find_driver)
        self.repeat_while_active(TICK_S, partial(self.guarded, self._advance))

    def _find_driver(self) -> None:
        """Nav2 sends Twist up to Jazzy, and TwistStamped after."""
        if not self._listens and (
            found := self.get_publishers_info_by_topic(self.resolve_topic_name("cmd_vel"))
        ):
            self._listens = True
            listen(self, "cmd_vel", found[0].topic_type, self._on_command, qos_profile_sensor_data)

    def _on_command(self, message: Any) -> None:
        twist = getattr(message, "twist", message)
        self._wanted = np.nan_to_num([twist.linear.x, twist.angular.z])
        self._wanted_s = time.monotonic()

    def _place(self, message: Any) -> None:
        if decode.frame_id(message) != "map":
            raise UserError("The robot is placed in the frame 'map': give initialpose in that.")
        pose = poses.upright(decode.pose(message.pose.pose))
        pose[2, 3] = 0
        self._robot.world_from_base = pose

    def _advance(self) -> None:
        """Time goes on by ticks, so on a busy machine it runs slow and the robot loses nothing."""
        robot, self._ticks = self._robot, self._ticks + 1
        stamp_ns = NS + round(self._ticks * TICK_S * NS)
        if (look := tuple(self.get_parameter(x).value for x in ("seed", "dark"))) != self._look:
            robot.furnish(abs(look[0]), look[1])
            self._look = look
        hit = robot.drive(
            self._wanted * (time.monotonic() - self._wanted_s < COMMAND_LASTS_S), TICK_S
        )
        if hit and hit != self._hit:
            self.publish({"simulator/contacts": lambda: {"data": hit}})
            self.health.report(encode.WARN, f"The robot has hit something: {hit}.")
        self._hit = hit

        wheels = Link(stamp_ns, "odom", "base_link", robot.odom_from_base)
        drift = Link(
            stamp_ns, "map", "odom", robot.world_from_base @ poses.invert(robot.odom_from_base)
        )
        self._tf.send(wheels, *[drift] * self._localises)
        twist = {"linear": {"x": robot.speeds[0]}, "angular": {"z": robot.speeds[1]}}
        self.publish({"odom": lambda: encode.odometry(wheels) | {"twist": {"twist": twist}}})
        self.publish({"/clock": lambda: {"clock": encode.time(stamp_ns)}})

        due = {name for name, ticks in TICKS_APART.items() if self._ticks % ticks == 0}
        if "camera" in due:
            self._camera.add(stamp_ns, (stamp_ns, robot.world_from_base))
        if "lidar" in due:
            self.publish({"scan": partial(self._scan, stamp_ns)})
        if "radar" in due and self.settings.radar.enabled:
            profile = replace(robot.radar(stamp_ns), frame_id=self.settings.radar.frame_id)
            self.publish(inputs.messages(profile, stamp_ns, self.settings))
        if "markers" in due:
            self.publish({"simulator/markers": self._markers})
        self.health.count_output()

    def _photograph(self, shot: tuple[int, np.ndarray], _: object) -> None:
        stamp_ns, frame_id = shot[0], self.settings.camera.frame_id
        taken = cache(partial(self._robot.pictures, shot[1]))  # only if someone listens
        for reading in (
            Intrinsics(frame_id, lambda: CAMERA),
            Depth(stamp_ns, frame_id, lambda: depth_to_millimetres(taken()[1])),
            Colour(stamp_ns, frame_id, lambda: taken()[0]),
        ):
            self.publish(inputs.messages(reading, stamp_ns, self.settings))

    def _scan(self, stamp_ns: int) -> encode.Fields:
        header = encode.header(stamp_ns, "lidar_link")
        return encode.scan(header, body.LIDAR_BEARINGS_RAD, self._robot.lidar(), 12.0)

    def _markers(self) -> encode.Fields:
        """The robot, and the outline of the glass that is really there."""
        grey, size = (235, 235, 235), (2 * body.RADIUS_M, 2 * body.RADIUS_M, body.HEIGHT_M)
        middle = encode.pose(poses.from_rpy((0, 0, body.HEIGHT_M / 2)))
        hull = markers.marker(
            "robot", markers.CYLINDER, grey, 1.0, scale=encode.xyz(size), pose=middle
        )
        drawn = [hull | {"header": encode.header(0, "base_link"), "frame_locked": True}]
        if self._localises:
            outlines = np.array(
                [x.corners[[0, 1, 1, 2, 2, 3, 3, 0]] for x in self._robot.office.panes]
            )
            truth = markers.lines("true glass", outlines, grey, 0.01)
            drawn.append(truth | {"header": encode.header(0, "map")})
        return {"markers": drawn}
