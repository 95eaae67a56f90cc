"""Seeded goals for the installed Nav2 in the simulated office. Source the workspace first."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(80 + os.getpid() % 10)

import numpy as np
import rclpy
import typer
from action_msgs.msg import GoalStatus
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav2_msgs.action import NavigateToPose
from nav2_msgs.srv import ClearEntireCostmap
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import Trigger

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.types import NS
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.nodes.conversion import build, message_class
from transperceive_ros.simulation import office, robot

Visit = Literal["first", "second", "lidar"]
PLACE = "geometry_msgs/msg/PoseWithCovarianceStamped"
LIMIT_S, ARRIVED_M, CLEARANCE_M = 90, 0.4, 0.5
PATIENCE_S, ANSWER_S = 120, 15


def errand(seed: int, plan: office.Office) -> tuple[np.ndarray, np.ndarray]:
    """A start with any heading, and a goal in another room."""
    rng, edges = np.random.default_rng(seed), np.r_[plan.solid_edges, plan.glass_edges]

    def spot(room: str) -> np.ndarray:
        while (
            poses.distances_m(place := rng.uniform(*office.ROOMS[room]), edges).min() < CLEARANCE_M
        ):
            pass
        return poses.from_rpy((*place, 0), (0, 0, rng.uniform(-180, 180)))

    start, goal = map(spot, rng.choice(list(office.ROOMS), 2, replace=False))
    return start, goal


class Operator:
    """Sets the robot down, sends it off, and watches where it really goes."""

    def __init__(self, node: Any) -> None:
        self._node, self._clients = node, dict[str, Any]()
        self._navigate = ActionClient(node, NavigateToPose, "navigate_to_pose")
        self._place = node.create_publisher(message_class(PLACE), "initialpose", 1)
        self._contacts: list[str] = []
        self._time_s, self._position = 0.0, np.zeros(3)
        node.create_subscription(message_class(topics.TF), "tf", self._on_tf, 1)
        contact = message_class("std_msgs/msg/String")
        node.create_subscription(
            contact, "simulator/contacts", lambda x: self._contacts.append(x.data), 10
        )
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)
        while not self.call(Trigger, "lifecycle_manager/is_active").success:
            self.rest(1.0)
            if self._time_s > PATIENCE_S:
                raise TimeoutError("Nav2 does not come up: see its log.")

    def set_down(self, seed: int, start: np.ndarray, glass_map: Path | None) -> None:
        """With a fusion_node that knows nothing but this map. With none, it stays off."""
        self._change(Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP)
        self._set("simulator_node", seed=seed, dark=seed % 3 == 2)
        self.rest(0.6)
        self._place.publish(
            build(PLACE, {"header": {"frame_id": "map"}, "pose": {"pose": encode.pose(start)}})
        )
        self.rest(0.4)
        if glass_map:
            self._set("fusion_node", **{"map.file": str(glass_map)})
            self._change(Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE)
            self.rest(1.0)
        for side in ("local", "global"):
            self.call(ClearEntireCostmap, f"{side}_costmap/clear_entirely_{side}_costmap")
        self.rest(0.6)

    def send(self, goal: np.ndarray) -> dict[str, Any]:
        target = build(
            "geometry_msgs/PoseStamped", {"header": {"frame_id": "map"}, "pose": encode.pose(goal)}
        )
        self._contacts.clear()
        handle = self._result(self._navigate.send_goal_async(NavigateToPose.Goal(pose=target)))
        done, start_s, path = handle.get_result_async(), self._time_s, [self._position]
        while not (done.done() or "glass" in self._contacts or self._time_s - start_s > LIMIT_S):
            self.rest(0.2)
            path.append(self._position)
        spent_s = self._time_s - start_s
        if not done.done():
            self._result(handle.cancel_goal_async())
        succeeded = self._result(done).status == GoalStatus.STATUS_SUCCEEDED
        arrived = succeeded and poses.length(self._position - goal[:3, 3]) < ARRIVED_M
        return {
            "hit_glass": "glass" in self._contacts,
            "reached": bool(arrived and "glass" not in self._contacts),
            "time_s": round(spent_s, 1),
            "path_m": np.round(path, 2)[:, :2].tolist(),
        }

    def call(self, kind: Any, name: str, **fields: Any) -> Any:
        if name not in self._clients:
            self._clients[name] = self._node.create_client(kind, name)
            self.wait(self._clients[name].service_is_ready)
        for _ in range(PATIENCE_S // ANSWER_S):  # DDS can lose its answer to a new client
            answer = self._clients[name].call_async(kind.Request(**fields))
            self._executor.spin_until_future_complete(answer, ANSWER_S)
            if answer.done():
                return answer.result()
        raise TimeoutError(f"{name} does not answer: see the log, and run again.")

    def rest(self, seconds: float) -> None:
        until_s = self._time_s + seconds
        self.wait(lambda: self._time_s >= until_s)

    def wait(self, condition: Callable[[], bool]) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise TimeoutError("The simulation does not answer: see its log, and run again.")
            self._executor.spin_once(timeout_sec=0.1)

    def _result(self, future: Any) -> Any:
        self.wait(future.done)
        return future.result()

    def _set(self, node: str, **values: Any) -> None:
        changes = [Parameter(name, value=x).to_parameter_msg() for name, x in values.items()]
        self.call(SetParameters, f"{node}/set_parameters", parameters=changes)

    def _change(self, *transitions: int) -> None:
        for each in transitions:
            self.call(ChangeState, "fusion_node/change_state", transition=Transition(id=each))

    def _on_tf(self, message: Any) -> None:
        wheels, drift = decode.links(message, static=False)
        self._time_s = (wheels.stamp_ns or 0) / NS
        self._position = (drift.parent_from_child @ wheels.parent_from_child)[:3, 3]


@contextmanager
def launched(visit: Visit, namespace: str, log: Path) -> Iterator[Operator]:
    command = ["ros2", "launch", "transperceive_ros", "simulation.launch.py", "nav2:=true"]
    command += [f"namespace:={namespace}"] * bool(namespace)
    command += ["glass:=false", "radar:=false", "glassformer:=false"] * (visit == "lidar")
    with log.open("a") as file, subprocess.Popen(command, stdout=file, stderr=file) as launch:
        try:
            rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
            yield Operator(rclpy.create_node("operator", namespace=namespace))
        finally:
            launch.send_signal(signal.SIGINT)
            rclpy.try_shutdown()


def summary(runs: list[dict[str, Any]]) -> dict[str, Any]:
    reached = [run for run in runs if run["reached"]]
    return {
        "goals": len(runs),
        "reached": len(reached),
        "hit_glass": sum(run["hit_glass"] for run in runs),
        "median_s": np.median([run["time_s"] for run in reached]).round(1) if reached else None,
        "failed_seeds": [run["seed"] for run in runs if not run["reached"]],
    }


def main(
    out: Path, visit: Visit = "first", goals: int = 50, first_seed: int = 3000, namespace: str = ""
) -> None:
    """A first visit starts each goal with no map, and saves one, with which a second one starts.

    Goals that OUT already holds are not run again.
    """
    out.mkdir(parents=True, exist_ok=True)
    lines, seeds = out / f"{visit}.jsonl", range(first_seed, first_seed + goals)
    lines.touch()
    runs = {run["seed"]: run for run in map(json.loads, lines.read_text().splitlines())}
    plan = robot.Robot().office
    with launched(visit, namespace, out / f"{visit}.log") as operator:
        for seed in (each for each in seeds if each not in runs):
            start, goal = errand(seed, plan)
            glass_map = out.resolve() / "maps" / f"{seed}.yaml"
            if visit != "lidar" and glass_map.exists() != (visit == "second"):
                raise SystemExit(f"{glass_map} must exist for a second visit, and only for that.")
            operator.set_down(seed, start, None if visit == "lidar" else glass_map)
            runs[seed] = {"seed": seed, "dark": seed % 3 == 2} | operator.send(goal)
            if visit == "first":
                operator.call(Trigger, "glass/save_map")
            with lines.open("a") as file:
                print(json.dumps(runs[seed]), file=file)
    chosen = [runs[seed] for seed in seeds]
    parts = {"all": chosen, "dark": [run for run in chosen if run["dark"]]}
    print(json.dumps({name: summary(part) for name, part in parts.items()}))


if __name__ == "__main__":
    # So that the launch ends too. In the background it would inherit an ignored SIGINT.
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.default_int_handler)
    typer.run(main)
