"""Every setting, with its default, limits and description.

ROS parameters, `--params` files and `config/transperceive.yaml` all derive from these classes.
A parameter's name is `group.field`, such as `radar.serial_port`.
"""

from __future__ import annotations

import difflib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from transperceive_ros.core.errors import UserError

if TYPE_CHECKING:  # launch files read this module, under a Python that may lack OpenCV
    from transperceive_ros.core.types import Stereo

Triple = tuple[float, float, float]
ZERO = (0.0, 0.0, 0.0)
LIVE_GROUPS = ("mount", "echoes", "depth", "timing", "panes", "objects")


def setting(
    default: Any,
    about: str,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
) -> Any:
    return field(default=default, metadata={"about": about, "limits": limits, "choices": choices})


@dataclass(frozen=True)
class RadarSettings:
    enabled: bool = setting(
        True, "Whether one is expected and used. The launch argument `radar` overrides it."
    )
    serial_port: str = setting(
        "", "Such as /dev/ttyUSB0. With no source given, local devices are searched."
    )
    baudrate: int = setting(
        0, "0 negotiates 2 Mbaud. SparkFun's XM125 board needs 115200.", (0, 4e6)
    )
    usb_device: str = setting("", "Serial number of an XC120 USB board, or 'any'.")
    ip_address: str = setting("", "Host of an exploration server.")
    tcp_port: int = setting(6110, "Port of that server.", (1, 65535))
    recording: str = setting("", "An .h5 file to play in a loop in place of a sensor.")
    config_file: str = setting(
        "", "JSON saved by the Exploration Tool. Empty: the paper's sweep, and leakage."
    )
    frame_id: str = setting("radar_link", "The radar's frame, x along the beam.")


@dataclass(frozen=True)
class CameraSettings:
    namespace: str = setting(
        "camera/camera", "Where our driver publishes, and which of several cameras is used."
    )
    colour_topic: str = setting("", "The colour image. Empty: found by its name.")
    depth_topic: str = setting("", "The depth image. Empty: found by its name.")
    colour_info_topic: str = setting("", "The colour's camera_info. Empty: the one beside it.")
    depth_info_topic: str = setting("", "The depth's camera_info. Empty: the one beside it.")
    serial_number: str = setting("", "Which RealSense to open, where there are several.")
    recording: str = setting("", "A RealSense SDK recording to play in place of a camera.")
    width: int = setting(848, "Width of colour and depth, px.", (160, 4096))
    height: int = setting(480, "Height of colour and depth, px.", (120, 4096))
    rate_hz: int = setting(30, "Frame rate.", (1, 300))
    frame_id: str = setting("camera_color_optical_frame", "The colour camera's optical frame.")
    link_frame: str = setting(
        "camera_link",
        "realsense_node puts the optical frame under this one in TF. Empty: it does not.",
    )


@dataclass(frozen=True)
class MountSettings:
    radar_xyz_m: Triple = setting(
        ZERO,
        "Radar from the colour camera: forward, left, up. Unless all zero, replaces TF.",
        (-2, 2),
    )
    radar_rpy_deg: Triple = setting(
        ZERO, "Its roll, pitch and yaw against the camera, likewise.", (-180, 180)
    )
    range_offset_m: float = setting(0.0, "Subtracted from every radar range.", (-0.5, 0.5))
    range_tolerance_m: float = setting(
        0.08,
        "How far radar and depth may disagree on one surface. `calibrate` lowers it.",
        (0.01, 0.5),
    )
    camera_xyz_m: Triple = setting(
        ZERO,
        "Colour camera in the base frame, z above the floor. Unless all zero, replaces TF.",
        (-5, 5),
    )
    camera_rpy_deg: Triple = setting(
        ZERO, "Its roll, pitch (positive looks down) and yaw, likewise.", (-180, 180)
    )
    base_frame: str = setting("base_link", "The robot's frame, z up.")
    odom_frame: str = setting("odom", "The frame in which panes are remembered.")
    map_frame: str = setting("map", "The frame in which panes are kept for good, if TF has it.")


@dataclass(frozen=True)
class EchoSettings:
    threshold_sigma: float = setting(
        7.0, "How far above the noise an echo must stand, in deviations.", (3, 100)
    )
    pulse_m: float = setting(
        0.19,
        "Pulse width (FWHM) for drivers that do not publish it; 0.19 is profile 4.",
        (0.02, 0.5),
    )
    pane_snr_db: float = setting(
        30.0,
        "Level that most panes exceed head-on at 1 m, and edges do not. Depends on HWAAS, "
        "profile and lens.",
        (10, 90),
    )
    beam_width_deg: float = setting(
        65.0, "Horizontal half-power width of the beam. A lens narrows it.", (5, 120)
    )
    beam_height_deg: float = setting(53.0, "Vertical half-power width of the beam.", (5, 120))


@dataclass(frozen=True)
class DepthSettings:
    metres_per_count: float = setting(0.001, "Scale of 16-bit depth images.", (1e-5, 0.1))
    baseline_m: float = setting(
        0.095, "Stereo baseline. Left as it is, the camera's calibration replaces it.", (0.01, 0.5)
    )
    min_range_m: float = setting(0.35, "Nearer than this, everything is a hole. Likewise.", (0, 2))
    max_range_m: float = setting(6.0, "Farther than this, everything may be a hole.", (0.5, 30))
    cloud_stride: int = setting(2, "depth/points has every nth row and column.", (1, 16))
    noise_at_1m_m: float = setting(
        0.004, "Standard deviation of depth at 1 m. It grows with the square of depth.", (0, 0.05)
    )

    def with_stereo(self, stereo: Stereo | None) -> DepthSettings:
        """With the calibration's values in place of those that the user has left alone."""
        untouched = {
            name: getattr(stereo, name)
            for name in ("baseline_m", "min_range_m")
            if stereo and getattr(self, name) == getattr(DepthSettings, name)
        }
        return replace(self, **untouched)


@dataclass(frozen=True)
class TimingSettings:
    depth_skew_s: float = setting(
        0.05, "Largest gap between the stamps of colour and its depth.", (0.001, 1)
    )
    radar_skew_s: float = setting(
        0.15, "Largest gap between the stamps of colour and its radar frame.", (0.001, 1)
    )
    timeout_s: float = setting(1.5, "An input that is silent for this long is missing.", (0.1, 60))


@dataclass(frozen=True)
class PriorSettings:
    method: str = setting(
        "physical",
        "'paper' is the prior that the GlassFormer paper's checkpoints expect.",
        choices=("physical", "paper"),
    )


@dataclass(frozen=True)
class PaneSettings:
    max_range_m: float = setting(5.0, "Panes are sought up to this distance.", (1, 12))
    min_width_m: float = setting(0.3, "Narrower openings are not reported as panes.", (0.05, 2))
    memory_radius_m: float = setting(
        10.0, "Without a map frame, farther panes cease to be obstacles.", (1, 100)
    )
    memory_s: float = setting(
        300.0, "So do panes unseen for this long, unless within 1.5 m.", (1, 86400)
    )


@dataclass(frozen=True)
class MapSettings:
    file: str = setting("", "A glass.yaml to load at start-up, and for glass/save_map to write.")
    base_topic: str = setting("map", "The robot's own map, to which glass/merged_map adds glass.")
    robot_radius_m: float = setting(
        0.3,
        "Its radius and 8 cm. Nav2's grids have no glass within this, so it is never trapped.",
        (0.05, 2),
    )


@dataclass(frozen=True)
class ObjectSettings:
    max_range_m: float = setting(
        1.5, "With depth, farther objects are dropped: MODEST knows only tabletops.", (0.2, 5)
    )


@dataclass(frozen=True)
class NetworkSettings:
    enabled: bool = setting(True, "Whether it runs. The launch argument of its name overrides it.")
    model: str = setting("", "An exported .onnx model. Empty: the shipped one.")


@dataclass(frozen=True)
class InferenceSettings:
    device: str = setting(
        "auto",
        "'auto' prefers CUDA to the CPU. A device that is named never falls back.",
        choices=("auto", "cpu", "cuda", "tensorrt"),
    )
    precision: str = setting(
        "auto",
        "Of the backbone, and under CUDA of the heads. 'auto': int8 on a CPU, fp16 on a GPU.",
        choices=("auto", "int8", "fp16", "fp32"),
    )
    threads: int = setting(2, "CPU threads for each network.", (1, 64))
    budget_cores: float = setting(
        0.4, "What the nodes' networks may use together. 0: no limit, and no rest.", (0, 64)
    )
    backbone_folder: str = setting(
        "", "Holds DINOv2-small's model.safetensors. Empty: download it once."
    )


@dataclass(frozen=True)
class Settings:
    radar: RadarSettings = RadarSettings()
    camera: CameraSettings = CameraSettings()
    mount: MountSettings = MountSettings()
    echoes: EchoSettings = EchoSettings()
    depth: DepthSettings = DepthSettings()
    timing: TimingSettings = TimingSettings()
    prior: PriorSettings = PriorSettings()
    panes: PaneSettings = PaneSettings()
    map: MapSettings = MapSettings()
    objects: ObjectSettings = ObjectSettings()
    glassformer: NetworkSettings = NetworkSettings()
    modest: NetworkSettings = NetworkSettings()
    inference: InferenceSettings = InferenceSettings()

    def updated(self, values: Mapping[str, Any]) -> Settings:
        """A copy with parameters changed by name, each one checked."""
        settings = self
        for name, value in values.items():
            if name not in PARAMETERS:
                nearest = difflib.get_close_matches(name, PARAMETERS, 1, 0)[0]
                raise UserError(f"There is no parameter '{name}': did you mean '{nearest}'?")
            group, key = name.split(".")
            changed = replace(getattr(settings, group), **{key: PARAMETERS[name].checked(value)})
            settings = replace(settings, **{group: changed})
        return settings


@dataclass(frozen=True)
class Parameter:
    name: str
    default: Any
    about: str
    limits: tuple[float, float] | None
    choices: tuple[str, ...]

    @property
    def is_live(self) -> bool:
        """Whether a running node can take a new value."""
        group, key = self.name.split(".")
        return self.name in ("map.file", "map.robot_radius_m") or (
            group in LIVE_GROUPS and not key.endswith("_frame")
        )

    @property
    def expects(self) -> str:
        if self.choices:
            return "one of " + ", ".join(self.choices)
        kinds = {bool: "true or false", str: "text", int: "a whole number", float: "a number"}
        kind = kinds.get(type(self.default), "three numbers")
        return f"{kind} from {self.limits[0]:g} to {self.limits[1]:g}" if self.limits else kind

    def checked(self, value: Any) -> Any:
        try:
            return self._converted(value)
        except (TypeError, ValueError):
            raise UserError(f"Parameter '{self.name}' is {value!r}: give {self.expects}.") from None

    def _converted(self, value: Any) -> Any:
        kind = type(self.default)
        if kind is tuple:
            x, y, z = map(self._number, [value] if isinstance(value, str) else value)
            return x, y, z
        if kind is float or (kind is int and self._number(value).is_integer()):
            return kind(self._number(value))
        if kind is str and type(value) is int:  # a serial number without quotes
            value = str(value)
        if type(value) is not kind or (self.choices and value not in self.choices):
            raise ValueError
        return value

    def _number(self, value: Any) -> float:
        low, high = self.limits or (-math.inf, math.inf)
        if isinstance(value, bool) or not low <= float(value) <= high:
            raise ValueError
        return float(value)


def _parameters() -> Iterator[Parameter]:
    for group in fields(Settings):
        for entry in fields(getattr(Settings, group.name)):
            yield Parameter(f"{group.name}.{entry.name}", entry.default, **entry.metadata)


PARAMETERS = {parameter.name: parameter for parameter in _parameters()}
