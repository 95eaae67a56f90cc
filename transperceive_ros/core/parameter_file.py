"""ROS 2 parameter files, read and written without ROS."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import PARAMETERS, Settings

NODES = (
    "radar_node",
    "realsense_node",
    "prior_node",
    "glassformer_node",
    "modest_node",
    "fusion_node",
    "replay_node",
)
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.", "autostart")
_SECTION = "ros__parameters"


def load(path: Path | None) -> Settings:
    """The settings of all our nodes as one. Sections for other nodes are passed over."""
    if path is None:
        return Settings()
    try:
        # Every scalar stays text, so that a serial number with a leading zero is not octal.
        document = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None

    values: dict[str, Any] = {}
    for name, value in _flattened(document or {}):
        node, found, key = name.partition(f".{_SECTION}.")
        if not found:
            raise UserError(f"{path}: put '{name}' under '/**:' and '{_SECTION}:'.")
        if not node.endswith(("*", *NODES)) or key.startswith(ROS_OWN):
            continue
        if key in PARAMETERS and isinstance(PARAMETERS[key].default, bool):
            value = yaml.safe_load(str(value))
        if values.setdefault(key, value) != value:
            raise UserError(f"{path} gives '{key}' two values: keep one, under '/**:'.")
    return Settings().updated(values)


def _flattened(tree: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(tree, dict):
        for key, branch in tree.items():
            yield from _flattened(branch, f"{name}.{key}" if name else key)
    else:
        yield name or str(tree)[:40], tree


def dump(values: Mapping[str, Any]) -> str:
    """A parameter file with a comment on each value."""
    lines, current = ["/**:", f"  {_SECTION}:"], ""
    for name, value in values.items():
        group, key = name.split(".")
        if group != current:
            lines += [""] * bool(current) + [f"    {group}:"]
            current = group
        plain = list(value) if isinstance(value, tuple) else value
        text = yaml.safe_dump([plain], default_flow_style=True).strip()[1:-1]
        lines += [f"      # {PARAMETERS[name].about}", f"      {key}: {text}"]
    return "\n".join(lines) + "\n"
