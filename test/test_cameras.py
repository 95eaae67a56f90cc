"""The rule that finds a camera's topics, on what each driver advertises."""

import pytest

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import CameraSettings
from transperceive_ros.messages import cameras, topics

REALSENSE = "color/image_raw depth/image_rect_raw infra1/image_rect_raw infra2/image_rect_raw"
ALIGNED = "aligned_depth_to_color/image_raw"
ZED = (
    "rgb/image_rect_color rgb/image_rect_gray rgb_raw/image_raw_color left/image_rect_color "
    "left_raw/image_raw_color right/image_rect_color stereo/image_rect_color "
    "stereo_raw/image_raw_color depth/depth_registered confidence/confidence_map"
)
DRIVERS = [  # namespace, images, and the right colour and depth
    ("/camera/camera", REALSENSE, "color/image_raw", "depth/image_rect_raw"),
    (
        "/camera",
        f"{REALSENSE} {ALIGNED} aligned_depth_to_infra1/image_raw",
        "color/image_raw",
        ALIGNED,
    ),
    (
        "/arm/d405",
        f"color/image_rect_raw depth/image_rect_raw {ALIGNED}",
        "color/image_rect_raw",
        ALIGNED,
    ),
    (
        "/camera",
        "color/image_raw depth/image_raw ir/image_raw left_ir/image_raw",
        "color/image_raw",
        "depth/image_raw",
    ),
    ("/zed/zed_node", ZED, "rgb/image_rect_color", "depth/depth_registered"),
    (
        "/zed/zed_node",
        "rgb/color/rect/image rgb/color/raw/image left/gray/rect/image depth/depth_registered",
        "rgb/color/rect/image",
        "depth/depth_registered",
    ),
    (
        "/oak",
        "rgb/image_raw rgb/preview/image_raw left/image_raw right/image_raw stereo/image_raw",
        "rgb/image_raw",
        "stereo/image_raw",
    ),
    ("/oak", "rgb/image_raw rgb/image_rect stereo/image_raw", "rgb/image_rect", "stereo/image_raw"),
    ("/rgbd_camera", "image depth_image", "image", "depth_image"),
    ("/depth_camera", "image_raw depth/image_raw", "image_raw", "depth/image_raw"),
    ("/camera", "rgb/image_color depth/image", "rgb/image_color", "depth/image"),
]


def advertised(namespace, images, transports=("", "/compressed", "/compressedDepth")):
    types = {}
    for name in (f"{namespace}/{each}" for each in images.split()):
        types |= {name + x: topics.COMPRESSED_IMAGE if x else topics.IMAGE for x in transports}
        types[name.rpartition("/")[0] + "/camera_info"] = topics.CAMERA_INFO
    return types


def choose(types, **settings):
    return cameras.choose(types, CameraSettings(**settings))


@pytest.mark.parametrize(("namespace", "images", "colour", "depth"), DRIVERS)
def test_each_drivers_topics_are_found_beside_our_own(namespace, images, colour, depth):
    ours = {"/" + name: kind for name, kind in topics.OUTPUTS.items()}
    chosen = choose(advertised(namespace, images) | ours)
    for role, name in (("colour", f"{namespace}/{colour}"), ("depth", f"{namespace}/{depth}")):
        assert chosen[role] == name
        assert chosen[f"{role}_info"] == name.rpartition("/")[0] + "/camera_info"

    packed = choose(advertised(namespace, images, ("/compressed", "/compressedDepth")))
    assert packed["colour"] == chosen["colour"] + "/compressed"
    assert packed["depth"] == chosen["depth"] + "/compressedDepth"


def test_gazebos_two_plain_sensors():
    types = dict.fromkeys(["/camera", "/depth_camera"], topics.IMAGE)
    chosen = choose(types | {"/camera_info": topics.CAMERA_INFO})
    assert [chosen[x] for x in ("colour", "depth", "colour_info")] == [*types, "/camera_info"]


@pytest.mark.parametrize(("first", "second"), [("/front", "/rear"), ("/left", "/right")])
def test_two_cameras_are_asked_about_and_never_mixed(first, second):
    types = advertised(first, REALSENSE) | advertised(second, "color/image_raw depth/image_raw")
    with pytest.raises(UserError, match=f"several cameras .*{first}.*{second}.*camera.namespace"):
        choose(types)
    assert all(name.startswith(second) for name in choose(types, namespace=second).values())
    assert choose(types, namespace="elsewhere") == {}

    types = advertised(first, REALSENSE) | advertised(second, "color/image_raw")
    assert choose(types)["colour"] == f"{first}/color/image_raw"
    assert "depth" not in choose(types, namespace=second)


def test_parameters_override_the_rule():
    types = advertised("/rig", "a b c lens/x")
    with pytest.raises(UserError, match="several"):
        choose(types)
    chosen = choose(
        types, colour_topic="rig/b", depth_topic="/rig/c", colour_info_topic="/rig/lens/camera_info"
    )
    assert list(chosen.values()) == [
        "/rig/b",
        "/rig/c",
        "/rig/lens/camera_info",
        "/rig/camera_info",
    ]
    with pytest.raises(UserError, match="nothing on /rig/d"):
        choose(types, colour_topic="/rig/d")
