"""Runs nodes until Ctrl-C. Their threads stop before the context, so none dies midway."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import cv2
import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from transperceive_ros.nodes.base import StageNode

TRIM_S = 1.0
M_ARENA_MAX = -8  # an option of glibc's allocator
PROFILE = Path(__file__).with_name("fastdds.xml")


def make_room_for_images() -> None:
    """Unless the user has a Fast DDS profile of their own. Call before `rclpy.init`."""
    if os.environ.get("ROS_DISTRO", "jazzy") in ("humble", "jazzy"):  # Fast DDS 3 renames the tags
        os.environ.setdefault("FASTRTPS_DEFAULT_PROFILES_FILE", str(PROFILE))


def spin(makers: list[Callable[[], StageNode]]) -> None:
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)  # else each thread hoards the images that it freed
    make_room_for_images()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        sys.exit(
            "ROS cannot read the arguments or the parameter file (in a list, write 0 as 0.0): "
            f"{error}"
        )
    cv2.setNumThreads(1)  # its pool would take every core for work of a millisecond
    # NumPy lets go of the interpreter often, and must not wait 5 ms to get it back each time.
    sys.setswitchinterval(0.0005)
    nodes = [make() for make in makers]
    nodes[0].every(TRIM_S, _trim_heap)
    try:
        # A thread each, so that a network that waits for its download holds up nobody.
        with ThreadPoolExecutor(len(nodes)) as threads:
            for each in [threads.submit(_serve, node, stopping) for node in nodes]:
                each.result()
    finally:
        for node in nodes:
            node.release()
        for node in nodes:
            node.destroy_node()
        rclpy.try_shutdown()


def _trim_heap() -> None:
    """Loading a network and passing images leave hundreds of free megabytes in the heaps."""
    ctypes.CDLL(None).malloc_trim(0)


def _serve(node: StageNode, stopping: threading.Event) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    try:
        node.bring_up()
        _trim_heap()
        while not stopping.is_set():
            # Another node may have just ended a subscription that they shared.
            with suppress(InvalidHandle):
                executor.spin_once()  # a timer ends it within a second
    finally:
        stopping.set()  # half a stack must not look alive; launch restarts the whole
        executor.shutdown()
