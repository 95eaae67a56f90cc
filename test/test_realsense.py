import time
from contextlib import closing
from itertools import islice

import fake_camera
import numpy as np
import pytest
from fake_camera import FakeCamera

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.inputs.frames import frames_of
from transperceive_ros.core.settings import CameraSettings, Settings
from transperceive_ros.recordings.opening import open_recording
from transperceive_ros.sensors import realsense

SETTINGS = CameraSettings(width=fake_camera.WIDTH, height=fake_camera.HEIGHT)


def assert_aligned_and_in_metres(depth_m):
    assert np.nanmedian(depth_m) == pytest.approx(fake_camera.WALL_M)
    post = np.flatnonzero(np.isclose(depth_m[120], fake_camera.POST_M))
    parallax_px = fake_camera.FOCAL_PX * fake_camera.BASELINE_M / fake_camera.POST_M
    assert post.mean() == pytest.approx(159.5 + parallax_px, abs=1)


def test_a_live_camera_streams_until_it_is_unplugged():
    camera = FakeCamera()
    with closing(
        realsense.stream_device(realsense.local_context(), camera.device, SETTINGS)
    ) as stream:
        sender = camera.send_in_background(300)
        shots = [shot for shot in islice(stream, 6) if shot.depth_m is not None]
        camera.sending = False
        sender.join()
        with pytest.raises(UserError, match="stopped sending"):
            list(stream)
    assert_aligned_and_in_metres(shots[-1].depth_m)
    assert tuple(shots[-1].colour[0, 0]) == fake_camera.RGB
    assert shots[-1].camera.fx == fake_camera.FOCAL_PX
    assert not shots[-1].on_host_clock
    assert shots[-1].link_from_colour[:3, 3] == pytest.approx([0, fake_camera.BASELINE_M, 0])
    assert shots[-1].stereo.baseline_m == fake_camera.STEREO_MM / 1000
    assert (shots[-1].stamp_ns - 1e9) * fake_camera.RATE_HZ / 1e9 == pytest.approx(
        round((shots[-1].stamp_ns - 1e9) * 30 / 1e9), abs=1e-3
    )


def test_a_mode_that_the_camera_lacks_is_named():
    camera = FakeCamera()
    with pytest.raises(UserError, match="cannot stream 848x480"):
        next(realsense.stream_device(realsense.local_context(), camera.device, CameraSettings()))


def test_device_choice():
    cameras = [FakeCamera("0123"), FakeCamera("456")]
    devices = [camera.device for camera in cameras]
    assert realsense.find_device("", devices[:1]) is devices[0]
    assert realsense.find_device("456", devices) is devices[1]
    for serial in ("", "789"):
        with pytest.raises(UserError, match="0123, 456"):
            realsense.find_device(serial, devices)
    with pytest.raises(UserError, match="No RealSense camera found"):
        realsense.find_device("", [])


def test_the_sdks_own_recording_is_recognised_and_read(tmp_path):
    FakeCamera().record(tmp_path / "drive.db3", 20)
    recording = open_recording(tmp_path / "drive.db3", Settings())
    slowly = (time.sleep(0.03) or reading for reading in recording.readings())
    frames = list(frames_of(slowly, Settings()))
    assert recording.kind == "RealSense recording"
    # On a busy machine the SDK may lose the first few. After those, a slow reader loses none.
    numbers = [round((frame.stamp_ns / 1e9 - 1) * 30) for frame in frames]
    assert numbers == list(range(min(numbers[0], 4), 20))
    assert_aligned_and_in_metres(frames[-1].depth_m)
    assert frames[-1].stereo.baseline_m == fake_camera.STEREO_MM / 1000
