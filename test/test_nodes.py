"""The nodes as separate processes, on real rclpy and DDS."""

import time
from itertools import count, cycle, groupby

import numpy as np
import pytest
from bags import demo_messages, read_bag, write_bag
from fake_camera import FakeCamera
from fake_radar import PERIOD_MS, FakeRadar
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import DescribeParameters, SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from scenes import CAMERA, doorway, frame, pose, wall

from transperceive_ros.core.readings import Link
from transperceive_ros.core.settings import Settings
from transperceive_ros.core.types import NS
from transperceive_ros.messages import decode, encode, inputs, topics
from transperceive_ros.messages.encode import ERROR, OK
from transperceive_ros.nodes import optional

STAGES = ("prior_node", "glassformer_node", "modest_node", "fusion_node")
NO_NETWORKS = {"glassformer__enabled": False, "modest__enabled": False}
COLOUR, DEPTH = (f"camera/camera/{name}" for name in (topics.COLOUR, topics.ALIGNED_DEPTH))


def test_a_replayed_bag_gives_the_same_masks_and_depth_as_run(ros, cli, tmp_path):
    bag = write_bag(tmp_path / "drive", demo_messages(4))
    cli("run", bag, "--out", tmp_path / "out")
    expected = read_bag(tmp_path / "out" / "bag")

    ros.listen(*(topics.PRIOR | topics.GLASSFORMER | topics.MODEST | topics.FUSION))
    for name in STAGES:
        ros.start(name, timing__timeout_s=20)
    # Slowly, so that no frame is dropped and the memory of panes is the same too.
    ros.start("replay_node", bag=bag, rate=0.08, listeners=len(STAGES))
    last_ns = max(expected["depth/image"])
    ros.wait(
        lambda: all(
            last_ns in ros.by_stamp(topic) for topic in ("depth/image", "depth/points", "overlay")
        )
    )

    for topic in (
        "glass/prior",
        "glass/mask",
        "glass/probability",
        "objects/mask",
        "objects/instances",
        "objects/depth",
        "depth/image",
        "overlay",
    ):
        live = ros.by_stamp(topic)
        assert live.keys() == expected[topic].keys(), topic
        for stamp_ns, message in live.items():
            assert message.header.frame_id == "camera_color_optical_frame"
            np.testing.assert_array_equal(
                decode.pixels(message), decode.pixels(expected[topic][stamp_ns]), topic
            )
    for topic in ("glass/obstacles", "glass/free", "depth/points"):
        assert ros.by_stamp(topic)[last_ns].width == expected[topic][last_ns].width > 0, topic
    assert np.isfinite(ros.heard["glass/scan"][-1].ranges).any()
    assert len(ros.heard["markers"][-1].markers) > 1
    assert set(ros.interrupt().values()) == {0}
    assert not any("Traceback" in ros.log(name) for name in ros.processes)


class Sensors:
    """Publishes a glass door ahead."""

    def __init__(self, ros, qos=None, stamps_s=None):
        self._ros, self._stamps_s = ros, stamps_s or count(1, 0.1)
        ros.advertise(inputs.types(Settings()), qos)
        self.sent_ns = []

    def send(self, radar=True, depth=True, at=None):
        made = frame([*doorway(2, 0.7), wall(5)], [(2, 30)], at, next(self._stamps_s))
        head = encode.header(made.stamp_ns, "optical")
        messages = (
            {"radar/range_profile": lambda: encode.range_profile(made.radar)} if radar else {}
        )
        messages["camera/camera/color/camera_info"] = lambda: encode.camera_info(head, CAMERA)
        messages |= {DEPTH: lambda: encode.image(head, made.depth_m)} if depth else {}
        self._ros.publish(messages | {COLOUR: lambda: encode.image(head, made.colour)})
        self.sent_ns.append(made.stamp_ns)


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


def test_output_goes_on_through_loops_and_without_the_networks_nodes(ros):
    sensors = Sensors(ros, stamps_s=cycle(np.arange(1, 3, 0.1)))
    ros.listen("depth/image")
    ros.start("fusion_node")

    def passes():
        stamps_ns = [decode.stamp_ns(message) for message in ros.heard["depth/image"]]
        return sum(back for back, _ in groupby(np.diff(stamps_ns) < 0))

    ros.wait(lambda: passes() >= 3, sensors.send)
    assert "Nothing on /glass/probability" in ros.status("fusion_node")[1]


@pytest.mark.skipif(not optional.HAS_TF, reason="needs a ROS distribution's tf2_msgs")
def test_mount_and_odometry_come_from_tf(ros):
    sensors = Sensors(ros)
    ros.advertise({"/tf": topics.TF})
    ros.advertise({"/tf_static": topics.TF}, optional.TF_QOS["/tf_static"])
    ros.publish(
        {"/tf_static": lambda: encode.transforms(Link(None, "base_link", "optical", pose()))}
    )
    ros.listen("glass/scan")
    ros.start("fusion_node", **NO_NETWORKS)

    def send():
        for ahead_ns in (1, 2):
            link = Link(
                (sensors.sent_ns or [0])[-1] + ahead_ns * NS // 10 - 1,
                "odom",
                "base_link",
                np.eye(4),
            )
            ros.publish({"/tf": lambda link=link: encode.transforms(link)})
        sensors.send()

    ros.wait(lambda: ros.status("fusion_node") == (OK, "OK"), send)
    assert ros.heard["glass/scan"][-1].header.frame_id == "base_link"
    assert np.nanmin(ros.heard["glass/scan"][-1].ranges) == pytest.approx(2, abs=0.02)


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


def test_the_camera_node_publishes_under_realsense_ros_names_and_reopens_its_source(ros, tmp_path):
    FakeCamera().record(tmp_path / "clip.db3", 10)
    ros.listen(*topics.under("camera/camera", topics.CAMERA))
    ros.start("realsense_node", camera__recording=tmp_path / "clip.db3")
    ros.wait(lambda: len(ros.heard[DEPTH]) > 12)
    depth = ros.heard[DEPTH][-1]
    assert (depth.encoding, np.median(decode.pixels(depth))) == ("16UC1", 3000)
    assert ros.by_stamp(COLOUR).keys() & ros.by_stamp(DEPTH).keys()
    assert ros.heard["camera/camera/color/camera_info"][-1].k[0] == 250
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

    def set_to(name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return ros.call(SetParameters, "/prior_node/set_parameters", request).results[0]

    sensors = Sensors(ros)
    ros.listen("glass/prior")
    ros.start("prior_node", panes__max_range_m=4)
    ros.wait(
        lambda: ros.heard["glass/prior"] and decode.pixels(ros.heard["glass/prior"][-1]).any(),
        sensors.send,
    )
    (described,) = ros.call(
        DescribeParameters,
        "/prior_node/describe_parameters",
        DescribeParameters.Request(names=["panes.max_range_m"]),
    ).descriptors
    assert "distance" in described.description
    assert "from 1 to 12" in set_to("panes.max_range_m", 50.0).reason
    assert "deactivate" in set_to("panes.max_range_m", 1.5).reason

    assert change(Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP)
    ros.wait(lambda: not ros.node.count_publishers("/glass/prior"))
    assert set_to("panes.max_range_m", 1.5).successful
    assert change(Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE)
    ros.wait(lambda: not decode.pixels(ros.heard["glass/prior"][-1]).any(), sensors.send)
