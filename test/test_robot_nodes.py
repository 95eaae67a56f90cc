"""The nodes on a whole robot: TF, namespaces, other cameras, maps, and the simulator."""

import numpy as np
import pytest
from bags import demo_messages, write_bag
from fake_robot import COLOUR, DEPTH, INFO, NO_NETWORKS, RADAR, Sensors
from scenes import CAMERA, pose
from std_srvs.srv import SetBool, Trigger

from transperceive_ros.core.geometry import poses
from transperceive_ros.core.inputs.readings import Link
from transperceive_ros.core.outputs.grids import OCCUPIED, Grid
from transperceive_ros.core.types import NS
from transperceive_ros.messages import decode, encode, topics
from transperceive_ros.messages.encode import OK

MERGED, LOCAL = "global_costmap/glass/merged_map", "local_costmap/glass/local_map"


def camera_at(namespace, colour="rgb/image_rect_color", depth="depth/depth_registered"):
    return {
        COLOUR: f"{namespace}/{colour}",
        DEPTH: f"{namespace}/{depth}",
        INFO: f"{namespace}/rgb/camera_info",
    }


def glass_x(ros, topic):
    """How far along x the latest grid has its occupied cells, if it has any."""
    if not ros.heard[topic]:
        return None
    grid = decode.grid(ros.heard[topic][-1])
    columns = np.nonzero(grid.cells == OCCUPIED)[1]
    x = grid.frame_from_grid[0, 3] + grid.cell_m * (columns + 0.5)
    return pytest.approx(x.mean(), abs=0.08) if len(x) and np.ptp(x) < 0.2 else None


@pytest.mark.parametrize("tree", ["/robot1", ""])
def test_a_robot_in_a_namespace_finds_its_own_tree_and_camera(ros, tree):
    names = camera_at("/robot1/zed") | {RADAR: f"/robot1/{RADAR}"}
    sensors, _ = Sensors(ros, names=names, tf=tree), Sensors(ros, names=camera_at("/robot2/zed"))
    if tree:  # another robot has the plain topics, and frames of the same names
        ros.advertise({"/tf_static": topics.TF})
        other = Link(None, "base_link", "optical", pose(x=0.7))
        ros.publish({"/tf_static": lambda: encode.transforms(other)})
    ros.listen("glass/scan", LOCAL, namespace="/robot1/")
    ros.start("fusion_node", "--ros-args", "-r", "__ns:=/robot1", "--", **NO_NETWORKS)
    ros.wait(lambda: ros.status("fusion_node")[0] == OK and glass_x(ros, LOCAL) == 2, sensors.send)
    assert (
        ros.wait(lambda: ros.heard["glass/scan"], sensors.send)[-1].header.frame_id == "base_link"
    )
    assert "Using /robot1/zed/rgb/image_rect_color for colour" in ros.log("fusion_node")

    # The radar is in nobody's TF, and no guess of ours may hide that.
    until_ns = sensors.sent_ns[-1] + 5 * NS
    ros.wait(lambda: sensors.sent_ns[-1] > until_ns, sensors.send)
    assert "radar's mount is unknown" in ros.status("fusion_node")[1]


def test_with_two_cameras_a_node_asks_and_names_images_that_dds_loses(ros):
    front, _ = (Sensors(ros, names=camera_at(name)) for name in ("/front", "/rear"))
    ros.listen("glass/obstacles")
    ros.start("fusion_node", **NO_NETWORKS)
    ros.wait(lambda: "several cameras (/front/rgb" in ros.status("fusion_node")[1])
    ros.interrupt()
    ros.start("fusion_node", camera__namespace="front", **NO_NETWORKS)
    ros.wait(lambda: ros.heard["glass/obstacles"], front.send)

    info = {camera_at("/front")[INFO]: lambda: encode.camera_info(encode.header(0, ""), CAMERA)}
    ros.wait(lambda: "DDS loses them" in ros.status("fusion_node")[1], lambda: ros.publish(info))


def test_the_map_follows_jumps_is_saved_and_loaded_and_the_stack_pauses(ros, tmp_path):
    def call(name):
        return ros.call(Trigger, f"/glass/{name}_map", Trigger.Request())

    def pause(paused):
        assert ros.call(SetBool, "/glass/pause", SetBool.Request(data=paused)).success

    sensors = Sensors(ros, tf="")
    floor = Grid("map", poses.from_rpy((-5, -5, 0)), 0.05, np.zeros((200, 400), np.int8))
    ros.advertise({"map": topics.GRID})
    ros.publish({"map": lambda: encode.grid(0, floor)})
    ros.listen("glass/map", "glass/obstacles", MERGED)
    ros.start("fusion_node", **NO_NETWORKS)
    for x in (5, 5.45, 5):
        sensors.site = poses.from_rpy((x, 0, 0))
        ros.wait(
            lambda x=x: glass_x(ros, "glass/map") == x + 2 == glass_x(ros, MERGED), sensors.send
        )
    assert {(each.info.width, each.header.frame_id) for each in ros.heard[MERGED]} == {(400, "map")}

    assert "set map.file" in call("save").message
    assert ros.set("/fusion_node", "map.file", str(tmp_path / "glass.yaml")).successful
    assert call("save").success
    pause(True)
    paused_ns = sensors.sent_ns[-1]
    assert call("forget").success
    ros.wait(lambda: "Paused" in ros.status("fusion_node")[1], sensors.send)
    ros.wait(lambda: max(ros.heard[MERGED][-1].data) == 0, sensors.send)
    assert max(ros.by_stamp("glass/obstacles")) <= paused_ns
    pause(False)
    ros.wait(
        lambda: max(ros.by_stamp("glass/obstacles")) > paused_ns, lambda: sensors.send(glazed=False)
    )

    ros.interrupt()
    ros.start("fusion_node", map__file=tmp_path / "glass.yaml", **NO_NETWORKS)
    ros.wait(lambda: glass_x(ros, MERGED) == 7)
    ros.wait(lambda: max(ros.heard[MERGED][-1].data) == 0, lambda: sensors.send(glazed=False))


def test_when_the_radar_stops_glassformer_waits_for_no_prior(ros):
    sensors = Sensors(ros)
    ros.listen("glass/mask", "glass/prior")
    ros.start("one_process", "prior_node", "glassformer_node", timing__timeout_s=60)
    ros.wait(lambda: ros.heard["glass/mask"], lambda: sensors.send(radar=False))
    assert "Nothing on" not in ros.log("one_process")
    assert not ros.heard["glass/prior"]


def test_replay_puts_a_recordings_only_odometry_into_tf(ros, tmp_path):
    ros.listen("/tf")
    ros.start("replay_node", bag=write_bag(tmp_path / "bag", demo_messages(2)), loop=True)
    (link,) = decode.links(ros.wait(lambda: ros.heard["/tf"])[0], static=False)
    assert (link.parent, link.child) == ("odom", "camera_color_optical_frame")


@pytest.mark.parametrize("kind", ["Twist", "TwistStamped"])
def test_the_simulated_robot_takes_cmd_vel_and_its_glass_is_mapped(ros, kind):
    def is_glass_ahead(message):
        column, row = (grid := decode.grid(message)).cells_of(np.array([0, 1.7, 0]))
        return OCCUPIED in grid.cells[row, column - 3 : column + 3]

    place = "geometry_msgs/msg/PoseWithCovarianceStamped"
    ros.advertise({"cmd_vel": f"geometry_msgs/msg/{kind}", "initialpose": place})
    ros.listen("scan", "simulator/contacts", "glass/map", "/clock")
    ros.start("simulator_node")
    ros.wait(lambda: ros.heard["scan"] and ros.heard["/clock"])
    start = {
        "header": {"frame_id": "map"},
        "pose": {"pose": encode.pose(poses.from_rpy((1, 1.7, 0), (0, 0, 180)))},
    }
    # From there, the west wall is 5.5 m ahead, through the glass at x = 0.
    ros.wait(
        lambda: abs(ros.heard["scan"][-1].ranges[360] - 5.5) < 0.1,
        lambda: ros.publish({"initialpose": lambda: start}),
    )
    ros.start("fusion_node", use_sim_time=True, **NO_NETWORKS)
    twist = {"linear": {"x": 0.5}}
    ros.wait(lambda: ros.heard["glass/map"] and is_glass_ahead(ros.heard["glass/map"][-1]))
    command = {"cmd_vel": lambda: twist if kind == "Twist" else {"twist": twist}}
    contacts = ros.wait(lambda: ros.heard["simulator/contacts"], lambda: ros.publish(command))
    assert contacts[0].data == "glass"
