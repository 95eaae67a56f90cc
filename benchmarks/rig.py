"""A stack under test, in processes of its own, and a robot's sensors played to it over DDS."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
import psutil

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(90 + os.getpid() % 10)

import rclpy

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images, parameter_file
from transperceive_ros.core.geometry import poses
from transperceive_ros.core.inputs.readings import Link, Odometry
from transperceive_ros.core.types import Frame
from transperceive_ros.evaluation.speed import SIZE, frames_at_size
from transperceive_ros.messages import encode, inputs, topics
from transperceive_ros.nodes.conversion import build, message_class
from transperceive_ros.nodes.process import make_room_for_images

SETTINGS = parameter_file.load(RECORDING / "params.yaml")
COLOUR, INFO, DEPTH = (
    f"{SETTINGS.camera.namespace}/{name}"
    for name in (topics.COLOUR, topics.COLOUR_INFO, topics.ALIGNED_DEPTH)
)
RADAR, ODOMETRY, TF = "radar/range_profile", "odom", "/tf"
TYPES = inputs.types(SETTINGS) | {TF: topics.TF}
TF_HZ, TF_LINKS = 100, 10


def drive(size: tuple[int, int] = SIZE) -> list[dict[str, Any]]:
    """The demo, as messages by topic."""
    return [messages_of(frame) for frame in frames_at_size(RECORDING, SETTINGS, size)]


def with_fresh_noise(radar: Any, rng: np.random.Generator) -> None:
    """A frame that repeats exactly would count as a stuck radar."""
    bins = np.frombuffer(radar.data, np.float32).reshape(radar.width, -1)
    bins[:, 3] *= rng.normal(1, 1e-5, len(bins))


def messages_of(frame: Frame) -> dict[str, Any]:
    assert frame.camera and frame.radar
    assert frame.depth_m is not None and frame.odom_from_optical is not None
    header = encode.header(0, frame.frame_id)
    fields = {
        ODOMETRY: encode.odometry(Odometry(0, "odom", frame.frame_id, frame.odom_from_optical)),
        RADAR: encode.range_profile(replace(frame.radar, stamp_ns=0)),
        INFO: encode.camera_info(header, frame.camera),
        DEPTH: encode.image(header, images.depth_to_millimetres(frame.depth_m)),
        COLOUR: encode.image(header, frame.colour),
    }
    return {topic: build(TYPES[topic], each) for topic, each in fields.items()}


class Rig:
    def __init__(self, node: Any, processes: list[psutil.Process]) -> None:
        self._node, self._processes = node, processes
        self._publishers = {
            topic: node.create_publisher(message_class(kind), topic, 5)
            for topic, kind in TYPES.items()
            if topic in (COLOUR, INFO, DEPTH, RADAR, ODOMETRY, TF)
        }

    def send_joints(self, done: threading.Event) -> None:
        """The TF of an arm on the robot, until `done`."""
        pose = poses.from_rpy((0.1, 0, 0.2), (0, 10, 20))
        links = (Link(0, f"link_{x}", f"link_{x + 1}", pose) for x in range(TF_LINKS))
        message = build(topics.TF, encode.transforms(*links))
        stamp = message.transforms[0].header.stamp
        for each in message.transforms:
            each.header.stamp = stamp
        for _ in takewhile(lambda _: not done.is_set(), ticks(TF_HZ, float("inf"))):
            stamp.sec, stamp.nanosec = divmod(time.time_ns(), 10**9)
            self._publishers[TF].publish(message)

    def listen(self, topic: str, callback: Any) -> None:
        self._node.create_subscription(message_class(topics.OUTPUTS[topic]), topic, callback, 20)

    def send(self, topic: str, message: Any, stamp_ns: int) -> None:
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(stamp_ns, 10**9)
        self._publishers[topic].publish(message)

    def memory_mb(self) -> float:
        return sum(each.memory_info().rss for each in self._processes) / 1e6

    def cpu_s(self) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in self._processes)


def ticks(rate_hz: float, duration_s: float) -> Iterator[tuple[int, float]]:
    """Numbers and times at a steady rate. A tick that is missed is skipped, as by a camera."""
    start_s = time.monotonic()
    while (number := int((time.monotonic() - start_s) * rate_hz) + 1) < duration_s * rate_hz:
        time.sleep(max(start_s + number / rate_hz - time.monotonic(), 0))
        yield number, number / rate_hz


@contextmanager
def running(groups: list[list[str]], parameters: list[str] | None = None) -> Iterator[Rig]:
    """Each group of nodes is one process."""
    program = "from transperceive_ros.nodes.entry import one_process; one_process()"
    modest = str(any("modest_node" in group for group in groups)).lower()
    arguments = ["--ros-args", "--params-file", str(RECORDING / "params.yaml")]
    for each in (f"modest.enabled:={modest}", *(parameters or [])):
        arguments += ["-p", each]
    done = threading.Event()

    def spin() -> None:
        while not done.is_set():
            rclpy.spin_once(node, timeout_sec=0.2)

    with ExitStack() as cleanup:
        stack = []
        for group in groups:
            process = subprocess.Popen([sys.executable, "-c", program, *group, *arguments])
            cleanup.enter_context(process)
            cleanup.callback(process.send_signal, signal.SIGINT)
            stack.append(psutil.Process(process.pid))
        make_room_for_images()  # as our camera driver does
        rclpy.init()
        cleanup.callback(rclpy.try_shutdown)
        node = rclpy.create_node("rig")
        rig = Rig(node, stack)
        for work in (spin, partial(rig.send_joints, done)):
            (thread := threading.Thread(target=work)).start()
            cleanup.callback(thread.join)
        cleanup.callback(done.set)
        yield rig
