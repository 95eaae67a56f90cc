"""The nodes as separate processes, on real rclpy and DDS."""

import re
import sys
import time
from functools import partial
from itertools import count, cycle, groupby, starmap

import numpy as np
import pytest
from bags import demo_messages, pixels, read_bag, write_bag
from fake_camera import BASELINE_M, FakeCamera
from fake_radar import PERIOD_MS, FakeRadar
from fake_robot import COLOUR, DEPTH, NO_NETWORKS, Sensors
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from scenes import HEIGHT_M, doorway, frame, wall

from transperceive_ros.core.inputs.readings import Odometry
from transperceive_ros.core.types import NS
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.messages.encode import ERROR, OK

STAGES = ("prior_node", "glassformer_node", "modest_node", "fusion_node")
MOUNT = {"mount__camera_xyz_m": [0.0, 0.0, HEIGHT_M]}


@pytest.mark.parametrize("one_process", [False, True])
def test_a_replayed_bag_gives_the_same_masks_and_depth_as_run(ros, cli, tmp_path, one_process):
    bag = write_bag(tmp_path / "drive", demo_messages(4))
    cli("run", bag, "--out", tmp_path / "out")
    expected = read_bag(tmp_path / "out" / "bag")

    ros.listen(*(topics.PRIOR | topics.GLASSFORMER | topics.MODEST | topics.FUSION))
    # A dropped frame would change the memory of panes. So the bag plays slowly, and again if DDS
    # had not yet connected every pair of nodes.
    options = {"bag": bag, "rate": 0.08, "loop": True, "listeners": len(STAGES)}
    options |= {"timing__timeout_s": 20, "inference__budget_cores": 0}
    if one_process:
        ros.start("one_process", *STAGES, "replay_node", **options)
    for name in () if one_process else (*STAGES, "replay_node"):
        ros.start(name, **options)

    def passes(topic):
        assert {each.header.frame_id for each in ros.heard[topic]} <= {"camera_color_optical_frame"}
        return [
            [(message, expected[topic][decode.stamp_ns(message)]) for message in messages]
            for messages in ros.whole_passes(topic, 4)
        ]

    def same_pixels(live, offline):
        return np.array_equal(pixels(live), pixels(offline), equal_nan=True)

    # DDS may lose a stage's input in some pass, whose outputs then rightly differ.
    pictures = [topic for topic, kind in topics.MODEST.items() if kind == topics.IMAGE]
    for topic in (*topics.PRIOR, *topics.GLASSFORMER, *pictures, "depth/image", "overlay"):
        ros.wait(lambda x=topic: any(all(starmap(same_pixels, each)) for each in passes(x)))
    for topic in ("glass/obstacles", "glass/free", "depth/points"):
        ros.wait(lambda x=topic: any(a.width == b.width > 0 for *_, (a, b) in passes(x)))
    assert ros.node.count_subscribers("/" + COLOUR) == (0 if one_process else len(STAGES))
    assert np.isfinite(ros.heard["glass/scan"][-1].ranges).any()
    assert len(ros.heard["markers"][-1].markers) > 1
    assert set(ros.interrupt().values()) == {0}
    assert not any("Traceback" in ros.log(name) for name in ros.processes)


def test_a_best_effort_camera_works_and_a_blind_node_publishes_no_all_clear(ros):
    sensors = Sensors(ros, qos_profile_sensor_data)
    ros.listen("glass/obstacles", "depth/image", "overlay")
    ros.start("fusion_node", **NO_NETWORKS)
    ros.wait(lambda: any(cloud.width for cloud in ros.heard["glass/obstacles"]), sensors.send)
    ros.wait(lambda: ros.status("fusion_node")[0] == OK, sensors.send)

    for missing, goes_on in (("radar", "depth/image"), ("depth", "overlay")):
        since_ns = sensors.sent_ns[-1] + NS // 5
        ros.wait(
            lambda topic=goes_on, since_ns=since_ns, missing=missing: (
                max(ros.by_stamp(topic)) > since_ns + NS
                and f"nearest {missing}" in ros.status("fusion_node")[1]
            ),
            lambda missing=missing: sensors.send(**{missing: False}),
        )
        assert ros.status("fusion_node")[0] == ERROR
        assert max(ros.by_stamp("glass/obstacles")) <= since_ns
        ros.wait(
            lambda since_ns=since_ns: max(ros.by_stamp("glass/obstacles")) > since_ns, sensors.send
        )
    ros.wait(lambda: "No images on /camera/camera/color/image_raw" in ros.status("fusion_node")[1])


def test_an_arms_set_up_is_healthy_and_gives_no_all_clear(ros):
    sensors = Sensors(ros)
    ros.listen("glass/obstacles", "depth/image")
    ros.start("fusion_node", radar__enabled=False, **NO_NETWORKS)
    ros.wait(lambda: ros.heard["depth/image"] and ros.status("fusion_node")[0] == OK, sensors.send)
    assert "Blind to glass" in ros.status("fusion_node")[1]
    assert not ros.heard["glass/obstacles"]


def test_a_late_listener_gets_repaired_depth(ros):
    sensors = Sensors(ros)
    ros.listen("glass/obstacles")
    ros.start("fusion_node", **NO_NETWORKS)
    ros.wait(lambda: ros.heard["glass/obstacles"], sensors.send)
    ros.listen("depth/points")
    assert ros.wait(lambda: ros.heard["depth/points"], sensors.send)[0].width


def test_a_stack_in_one_process_rides_out_what_cameras_do(ros):
    sensors = Sensors(ros, stamps_s=count(4000, 0.1))
    ros.listen("glass/obstacles", "depth/image")
    ros.start("one_process", "prior_node", "fusion_node", **NO_NETWORKS)

    def until(condition, **fault):
        ros.wait(condition, lambda: sensors.send(**fault))

    def says(text):
        return lambda: re.search(text, ros.status("fusion_node")[1])

    def works():
        since_ns = sensors.sent_ns[-1]
        return lambda: max(ros.by_stamp("glass/obstacles"), default=0) > since_ns

    until(lambda: ros.heard["glass/obstacles"])
    until(lambda: ros.node.count_subscribers("/" + COLOUR) == 1)
    # Whether colour or depth is taken first shifts the estimate by a frame.
    skew = rf"depth \(/{DEPTH}\) are about 0\.[56] s behind those of colour \(/{COLOUR}\)"
    until(says(skew), depth_lag_s=0.53)
    until(says(r"about 3600\.[01] s behind"), depth_lag_s=3600.05)
    until(says("Blind"), depth_lag_s=3600)
    until(works())
    until(says("'bayer' is not supported"), encoding="bayer")
    until(lambda: ros.heard["depth/image"][-1].height == 131, rows=131)
    assert ros.log("one_process").count("'bayer' is not supported") == 2  # once by each node

    # Depth at a third of the colour rate: each depth image finds its colour, and rates are told.
    turns = cycle([True, False, False])
    ros.wait(
        lambda: ros.values("fusion_node").get("depth_hz") == "3.3",
        lambda: sensors.send(depth=next(turns)),
    )
    assert ros.values("fusion_node")["colour_hz"] == "10.0"
    ros.wait(works(), lambda: sensors.send(depth=next(turns)))


BROKEN_AND_SLOW = """
import time
from transperceive_ros.core.glass.locator import GlassLocator
from transperceive_ros.nodes import entry
sense = GlassLocator.sense
def slow_then_broken(self, scene):
    time.sleep(0.5)
    return sense(self, scene) if len(scene.frame.colour) == 180 else 1 / 0
GlassLocator.sense = slow_then_broken
entry.fusion_node()
"""


def test_a_slow_stage_drops_frames_and_one_that_raises_gives_no_all_clear(ros):
    sensors = Sensors(ros)
    ros.listen("glass/obstacles")
    off = ["-p", "glassformer.enabled:=false", "-p", "modest.enabled:=false"]
    ros.spawn("fusion_node", [sys.executable, "-c", BROKEN_AND_SLOW, "--ros-args", *off])
    ros.wait(lambda: int(ros.values("fusion_node").get("frame_dropped", 0)) > 10, sensors.send)
    # It goes for the newest frame, and not through a backlog.
    ros.wait(lambda: sensors.sent_ns[-1] in ros.by_stamp("glass/obstacles"))
    assert len(ros.heard["glass/obstacles"]) < len(sensors.sent_ns) - 10

    last_sound_ns = sensors.sent_ns[-1]
    ros.wait(lambda: "ZeroDivision" in ros.status("fusion_node")[1], lambda: sensors.send(rows=150))
    assert ros.status("fusion_node")[0] == ERROR
    assert max(ros.by_stamp("glass/obstacles")) == last_sound_ns


def test_without_odometry_the_radar_waits_for_no_mask_but_repair_does(ros):
    sensors = Sensors(ros)
    ros.listen("glass/obstacles", "glass/free", "depth/image")
    ros.start("fusion_node", modest__enabled=False, timing__timeout_s=60)
    ros.wait(
        lambda: sum(cloud.width > 0 for cloud in ros.heard["glass/obstacles"]) > 5, sensors.send
    )
    assert not ros.heard["depth/image"] + ros.heard["glass/free"]

    ros.start("one_process", "prior_node", "glassformer_node")
    ros.wait(lambda: ros.heard["depth/image"] and ros.heard["glass/free"], sensors.send)
    assert "Nothing on" not in ros.log("fusion_node")


def test_without_odometry_a_masks_pane_stays_in_the_radars_answers(ros):
    sensors = Sensors(ros)
    ros.advertise({"glass/probability": topics.IMAGE})
    ros.listen("glass/obstacles", "glass/suspected", "depth/image")
    ros.start("fusion_node", modest__enabled=False, timing__timeout_s=60, **MOUNT)

    def glass_at(stamp_ns):
        clouds = (ros.by_stamp(f"glass/{x}").get(stamp_ns) for x in ("obstacles", "suspected"))
        return sum(cloud.width for cloud in clouds if cloud)

    def send_with_a_mask():
        sensors.send(glazed=False)
        seen = 255 * (frame([*doorway(2, 0.7), wall(5)], [], None).depth_m > 4).astype(np.uint8)
        head = encode.header(sensors.sent_ns[-1], "optical")
        ros.publish({"glass/probability": lambda: encode.image(head, seen)})

    ros.wait(lambda: ros.heard["glass/obstacles"], lambda: sensors.send(glazed=False))
    assert not glass_at(max(ros.by_stamp("glass/obstacles")))
    ros.wait(lambda: ros.heard["depth/image"], send_with_a_mask)
    masked_ns = sensors.sent_ns[-1]
    ros.wait(lambda: glass_at(masked_ns + NS // 2), lambda: sensors.send(glazed=False))


def test_an_arms_depth_is_repaired_on_the_frames_that_modest_takes(ros):
    sensors = Sensors(ros, stamps_s=count(1, 1 / 30))
    ros.listen("depth/image", "objects/mask")
    for name in ("modest_node", "fusion_node"):
        ros.start(name, radar__enabled=False, glassformer__enabled=False, timing__timeout_s=60)
    ros.wait(lambda: len(ros.heard["depth/image"]) > 8, sensors.send)
    ros.wait(lambda: ros.by_stamp("depth/image").keys() <= ros.by_stamp("objects/mask").keys())


def test_with_odometry_obstacles_wait_for_no_mask(ros):
    sensors = Sensors(ros)
    ros.advertise({"odom": topics.ODOMETRY})
    ros.listen("glass/obstacles")
    ros.start("fusion_node", modest__enabled=False, timing__timeout_s=60, **MOUNT)

    def send():
        ahead = Odometry((sensors.sent_ns or [NS])[-1] + NS // 5, "odom", "base_link", np.eye(4))
        ros.publish({"odom": lambda: encode.odometry(ahead)})
        sensors.send()

    ros.wait(lambda: sum(cloud.width > 0 for cloud in ros.heard["glass/obstacles"]) > 5, send)
    assert not ros.node.count_publishers("/glass/probability")


def test_output_goes_on_through_loops_and_without_the_networks_nodes(ros):
    sensors = Sensors(ros, stamps_s=cycle(np.arange(1, 3, 0.1)))
    ros.listen("depth/image")
    ros.start("fusion_node")

    def passes():
        stamps_ns = [decode.stamp_ns(message) for message in ros.heard["depth/image"]]
        return sum(back for back, _ in groupby(np.diff(stamps_ns) < 0))

    ros.wait(lambda: passes() >= 3, sensors.send)
    assert "Nothing on /glass/probability" in ros.status("fusion_node")[1]


@pytest.mark.parametrize("use_sim_time", [False, True])
def test_each_pass_of_a_looped_bag_gives_the_same_obstacles(ros, tmp_path, use_sim_time):
    bag = write_bag(tmp_path / "drive", demo_messages(4))
    ros.listen("glass/obstacles")
    options = {"bag": bag, "loop": True, "rate": 0.4, "listeners": 1, "use_sim_time": use_sim_time}
    ros.start("one_process", "fusion_node", "replay_node", **options, **NO_NETWORKS)
    ros.wait(lambda: len(ros.whole_passes("glass/obstacles", 4)) >= 3)
    first, *others = (
        [cloud.width for cloud in clouds] for clouds in ros.whole_passes("glass/obstacles", 4)
    )
    assert first[0] != first[-1], "memory adds to the panes, so it would show had it been kept"
    assert all(each == first for each in others)


def test_the_radar_node_waits_for_its_sensor_and_reconnects(ros, tmp_path):
    ros.listen(*topics.RADAR)
    ros.start("radar_node", radar__serial_port=tmp_path / "tty")
    ros.wait(lambda: "No radar at" in ros.status("radar_node")[1])
    radar = FakeRadar(tmp_path / "tty")
    ros.wait(lambda: len(ros.heard["radar/range"]) > 25)
    stamps_ns = sorted(ros.by_stamp("radar/range_profile"))
    assert np.median(np.diff(stamps_ns)) == PERIOD_MS * 1e6
    assert stamps_ns[-1] == pytest.approx(time.time_ns(), abs=5 * NS)
    assert ros.heard["radar/range"][-1].range == pytest.approx(1.5, abs=0.01)
    assert [field.name for field in ros.heard["radar/range_profile"][-1].fields][:4] == [
        "x",
        "y",
        "z",
        "amplitude",
    ]

    radar.unplug()
    ros.wait(lambda: ros.status("radar_node")[0] == ERROR)
    radar.range_m = 2.5
    radar.plug_in()
    ros.wait(lambda: ros.heard["radar/range"][-1].range > 2.4 and ros.status("radar_node")[0] == OK)
    assert ros.interrupt() == {"radar_node": 0}
    assert ros.log("radar_node").count("No radar at") == 1
    radar.unplug()


def test_a_slow_radars_frames_are_stamped_when_they_were_measured(ros, tmp_path):
    radar = FakeRadar(tmp_path / "tty")
    radar.baud = 115200
    ros.listen("radar/range_profile")
    ros.start("radar_node", radar__serial_port=radar.port, radar__baudrate=115200)
    ros.wait(lambda: len(ros.heard["radar/range_profile"]) > 15)
    radar.unplug()
    # Frames are 180 ms apart, and each takes 100 ms on the cable.
    stamp_ns = max(ros.by_stamp("radar/range_profile"))
    assert min(abs(each - stamp_ns) for each in radar.measured_ns) < 0.04 * NS


def test_the_camera_node_uses_realsense_ros_names_and_follows_a_camera_that_returns_resized(
    ros, tmp_path, monkeypatch
):
    FakeCamera().record(tmp_path / "clip.db3", 10)
    ros.listen(*topics.under("camera/camera", topics.CAMERA))
    ros.listen("/tf_static")
    ros.start("realsense_node", camera__recording=tmp_path / "clip.db3")
    colour, optical = decode.links(ros.wait(lambda: ros.heard["/tf_static"])[0], static=True)
    assert (colour.parent, optical.parent) == ("camera_link", "camera_color_frame")
    assert colour.parent_from_child[:3, 3] == pytest.approx([0, BASELINE_M, 0])
    ros.wait(lambda: len(ros.heard[DEPTH]) > 12)
    depth = ros.heard[DEPTH][-1]
    assert (depth.encoding, np.median(pixels(depth))) == ("16UC1", 3000)
    assert ros.by_stamp(COLOUR).keys() & ros.by_stamp(DEPTH).keys()
    assert ros.heard["camera/camera/color/camera_info"][-1].k[0] == 250

    (tmp_path / "clip.db3").unlink()
    ros.wait(lambda: ros.status("realsense_node")[0] == ERROR)
    monkeypatch.setattr("fake_camera.WIDTH", 400)
    monkeypatch.setattr("fake_camera.FOCAL_PX", 300.0)
    FakeCamera().record(tmp_path / "wider.db3", 10)
    (tmp_path / "wider.db3").rename(tmp_path / "clip.db3")
    ros.wait(lambda: ros.heard[COLOUR][-1].width == 400)
    ros.wait(lambda: ros.heard["camera/camera/color/camera_info"][-1].k[0] == 300)
    assert ros.interrupt() == {"realsense_node": 0}


def test_what_is_missing_is_one_line_with_its_remedy(ros, tmp_path):
    ros.start("realsense_node", camera__serial_number="none")
    ros.start("glassformer_node", inference__backbone_folder=tmp_path)
    ros.start("modest_node", modest__model=tmp_path / "gone.onnx")
    ros.start("prior_node", prior__metod="paper")
    remedies = {
        "realsense_node": "camera",
        "glassformer_node": "transperceive models",
        "modest_node": "correct modest.model",
        "prior_node": "did you mean 'prior.method'",
    }
    ros.wait(lambda: all(ros.status(name)[0] == ERROR for name in remedies))
    assert set(ros.interrupt().values()) == {0}
    for name, remedy in remedies.items():
        (line,) = ros.log(name).splitlines()
        assert remedy in line


def test_lifecycle_and_parameters(ros):
    def change(*transitions):
        return all(
            ros.call(
                ChangeState,
                "/prior_node/change_state",
                ChangeState.Request(transition=Transition(id=each)),
            ).success
            for each in transitions
        )

    set_to = partial(ros.set, "/prior_node")
    sensors = Sensors(ros)
    ros.listen("glass/prior")
    ros.start("prior_node", panes__max_range_m=4)
    ros.wait(
        lambda: ros.heard["glass/prior"] and pixels(ros.heard["glass/prior"][-1]).any(),
        sensors.send,
    )
    (described,) = ros.call(
        DescribeParameters,
        "/prior_node/describe_parameters",
        DescribeParameters.Request(names=["panes.max_range_m"]),
    ).descriptors
    assert "distance" in described.description
    assert "from 1 to 12" in set_to("panes.max_range_m", 50.0).reason
    assert "deactivate" in set_to("prior.method", "paper").reason
    for range_m, found in ((1.5, False), (4.0, True)):
        assert set_to("panes.max_range_m", range_m).successful
        ros.wait(lambda x=found: pixels(ros.heard["glass/prior"][-1]).any() == x, sensors.send)

    assert change(Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP)
    ros.wait(lambda: not ros.node.count_publishers("/glass/prior"))
    assert set_to("panes.max_range_m", 1.5).successful
    assert change(Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE)
    ros.wait(lambda: not pixels(ros.heard["glass/prior"][-1]).any(), sensors.send)
