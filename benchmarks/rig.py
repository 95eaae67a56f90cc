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
from typing import Any

import psutil

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(90 + os.getpid() % 10)

import rclpy

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images, parameter_file
from transperceive_ros.core.inputs.readings import Odometry
from transperceive_ros.core.types import Frame
from transperceive_ros.evaluation.speed import frames_at_size
from transperceive_ros.messages import encode, inputs, topics
from transperceive_ros.nodes.conversion import build, message_class
from transperceive_ros.nodes.process import make_room_for_images

SETTINGS = parameter_file.load(RECORDING / "params.yaml")
COLOUR, INFO, DEPTH = (
    f"{SETTINGS.camera.namespace}/{name}"
    for name in (topics.COLOUR, topics.COLOUR_INFO, topics.ALIGNED_DEPTH)
)
RADAR, ODOMETRY = "radar/range_profile", "odom"
TYPES = inputs.types(SETTINGS)


def drive() -> list[dict[str, Any]]:
    """The demo at 848x480, as messages by topic."""
    return [messages_of(frame) for frame in frames_at_size(RECORDING, SETTINGS)]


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
            if topic in (COLOUR, INFO, DEPTH, RADAR, ODOMETRY)
        }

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
def running(groups: list[list[str]]) -> Iterator[Rig]:
    """Each group of nodes is one process."""
    program = "from transperceive_ros.nodes.entry import one_process; one_process()"
    modest = str(any("modest_node" in group for group in groups)).lower()
    arguments = ["--ros-args", "--params-file", str(RECORDING / "params.yaml")]
    arguments += ["-p", f"modest.enabled:={modest}"]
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
        (thread := threading.Thread(target=spin)).start()
        cleanup.callback(thread.join)
        cleanup.callback(done.set)
        yield Rig(node, stack)
