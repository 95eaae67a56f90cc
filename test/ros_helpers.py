"""Starts the nodes as processes, and watches their topics over DDS."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile

from transperceive_ros.messages import decode, topics
from transperceive_ros.nodes.conversion import build, message_class
from transperceive_ros.nodes.simulator_node import OUTPUTS

PATIENCE_S = 90
TYPES = topics.OUTPUTS | topics.under("camera/camera", topics.CAMERA) | OUTPUTS
TYPES |= {"/tf": topics.TF, "/tf_static": topics.TF, "odom": topics.ODOMETRY}
TYPES |= {
    "local_costmap/glass/local_map": topics.GRID,
    "global_costmap/glass/merged_map": topics.GRID,
}


def _qos(topic, depth):
    latched = topic in topics.LATCHED or topic.endswith("/tf_static")
    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, durability=durability)


class Ros:
    def __init__(self, folder):
        self._folder, self._context = folder, rclpy.Context()
        rclpy.init(context=self._context)
        self.node = rclpy.create_node("test", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self.processes, self._publishers, self.heard = {}, {}, defaultdict(list)
        self.listen("/diagnostics")

    def start(self, name, *nodes, **parameters):
        """A parameter's dots are written as two underscores."""
        arguments = (*nodes, "--ros-args")
        for key, value in parameters.items():
            arguments += ("-p", f"{key.replace('__', '.')}:={value}")
        program = f"from transperceive_ros.nodes import entry; entry.{name}()"
        self.spawn(name, [sys.executable, "-c", program, *map(str, arguments)])

    def spawn(self, name, command):
        with (self._folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self._folder, start_new_session=True
            )

    def log(self, name):
        return (self._folder / f"{name}.log").read_text()

    def listen(self, *names, namespace=""):
        for name in names:
            self.node.create_subscription(
                message_class(TYPES[name]),
                namespace + name,
                self.heard[name].append,
                _qos(name, 100),
            )

    def advertise(self, types, qos=None):
        for topic, kind in types.items():
            self._publishers[topic] = (
                kind,
                self.node.create_publisher(message_class(kind), topic, qos or _qos(topic, 10)),
            )

    def publish(self, messages):
        for topic, make in messages.items():
            kind, publisher = self._publishers[topic]
            publisher.publish(build(kind, make()))

    def wait(self, condition, meanwhile=lambda: None):
        deadline_s = time.monotonic() + PATIENCE_S
        while not (answer := condition()):
            assert time.monotonic() < deadline_s, "".join(map(self.log, self.processes))
            meanwhile()
            self.pause(0.1)
        return answer

    def pause(self, seconds):
        until_s = time.monotonic() + seconds
        while time.monotonic() < until_s:
            self._executor.spin_once(timeout_sec=0.02)

    def status(self, name):
        """The node's latest level and message."""
        latest = self._latest(name)
        return (latest.level[0], latest.message) if latest else (None, "")

    def values(self, name):
        latest = self._latest(name)
        return {each.key: each.value for each in latest.values} if latest else {}

    def _latest(self, name):
        statuses = (each for array in reversed(self.heard["/diagnostics"]) for each in array.status)
        return next((each for each in statuses if each.name.endswith(name)), None)

    def call(self, service_class, name, request):
        client = self.node.create_client(service_class, name)
        self.wait(client.service_is_ready)
        future = client.call_async(request)
        self.wait(future.done)
        return future.result()

    def set(self, node, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(SetParameters, f"{node}/set_parameters", request).results[0]

    def by_stamp(self, topic):
        return {decode.stamp_ns(message): message for message in self.heard[topic]}

    def whole_passes(self, topic, frames):
        """A looped bag's finished passes that lack no frame, with each stamp's last message."""
        passes, last_ns = [{}], -1
        for message in self.heard[topic]:
            if decode.stamp_ns(message) < last_ns:
                passes.append({})
            last_ns = decode.stamp_ns(message)
            passes[-1][last_ns] = message
        return [list(each.values()) for each in passes[:-1] if len(each) == frames]

    def interrupt(self):
        """Ctrl-C, which a terminal sends to the whole group. Returns the exit codes."""
        for process in self.processes.values():
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGINT)
        return {name: process.wait(30) for name, process in self.processes.items()}

    def close(self):
        try:
            self.interrupt()
        finally:
            for process in self.processes.values():
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
            self.node.destroy_node()
            rclpy.shutdown(context=self._context)
