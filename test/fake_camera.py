"""A RealSense made of the real SDK's software device."""

import threading
import time

import numpy as np
import pyrealsense2 as rs

WIDTH, HEIGHT, RATE_HZ, FOCAL_PX = 320, 240, 30, 250.0
BASELINE_M, METRES_PER_COUNT = 0.06, 0.00025
STEREO_MM = 50.0
POST_COLUMNS, POST_M, WALL_M = slice(150, 170), 1.0, 3.0
RGB = (200, 100, 50)


class FakeCamera:
    """Sees a post before a wall, with a depth camera that sits beside the colour one."""

    def __init__(self, serial="0123"):
        self.device = rs.software_device()
        self.device.register_info(rs.camera_info.serial_number, serial)
        self.sensors = [self.device.add_sensor(name) for name in ("Depth", "Color")]
        self.profiles = [
            self.sensors[0].add_video_stream(_stream(rs.stream.depth, rs.format.z16, 2, 0)),
            self.sensors[1].add_video_stream(_stream(rs.stream.color, rs.format.rgb8, 3, 1)),
        ]
        self.sensors[0].add_read_only_option(rs.option.depth_units, METRES_PER_COUNT)
        self.sensors[0].add_read_only_option(rs.option.stereo_baseline, STEREO_MM)
        extrinsics = rs.extrinsics()
        extrinsics.rotation, extrinsics.translation = np.eye(3).ravel().tolist(), [BASELINE_M, 0, 0]
        self.profiles[0].register_extrinsics_to(self.profiles[1], extrinsics)
        self.device.create_matcher(rs.matchers.default)
        depth = np.full((HEIGHT, WIDTH), WALL_M / METRES_PER_COUNT, np.uint16)
        depth[:, POST_COLUMNS] = POST_M / METRES_PER_COUNT
        self._pixels = [depth, np.full((HEIGHT, WIDTH, 3), RGB, np.uint8)]
        self.sending = True

    def uncovered(self):
        """Shows a chequerboard, and not one flat colour."""
        self._pixels[1][(np.indices((HEIGHT, WIDTH)) // 30).sum(0) % 2 > 0] //= 2
        return self

    def send(self, count):
        for number in range(count):
            if not self.sending:
                return
            for sensor, profile, pixels in zip(
                self.sensors, self.profiles, self._pixels, strict=True
            ):
                frame = rs.software_video_frame()
                frame.pixels, frame.stride, frame.bpp = (
                    pixels,
                    pixels[0].nbytes,
                    pixels[0, 0].nbytes,
                )
                frame.timestamp, frame.frame_number = 1000 + number * 1000 / RATE_HZ, number + 1
                frame.domain, frame.depth_units = (
                    rs.timestamp_domain.hardware_clock,
                    METRES_PER_COUNT,
                )
                frame.profile = profile.as_video_stream_profile()
                sensor.on_video_frame(frame)
            time.sleep(1 / RATE_HZ)

    def send_in_background(self, count):
        thread = threading.Thread(target=self.send, args=(count,), daemon=True)
        thread.start()
        return thread

    def record(self, path, count):
        recorder = rs.recorder(str(path), self.device)
        for sensor, profile in zip(self.sensors, self.profiles, strict=True):
            sensor.open(profile)
            sensor.start(lambda _: None)
        self.send(count)
        for sensor in self.sensors:
            sensor.stop()
            sensor.close()
        del recorder


def _stream(kind, layout, bytes_per_pixel, uid):
    lens = rs.intrinsics()
    lens.width, lens.height, lens.fx, lens.fy = WIDTH, HEIGHT, FOCAL_PX, FOCAL_PX
    lens.ppx, lens.ppy, lens.model = WIDTH / 2, HEIGHT / 2, rs.distortion.none
    stream = rs.video_stream()
    stream.type, stream.fmt, stream.bpp, stream.uid, stream.index = (
        kind,
        layout,
        bytes_per_pixel,
        uid,
        0,
    )
    stream.width, stream.height, stream.fps, stream.intrinsics = WIDTH, HEIGHT, RATE_HZ, lens
    return stream
