"""ROS parameters from the settings."""

from __future__ import annotations

from typing import Any

from rcl_interfaces.msg import ParameterDescriptor

from transperceive_ros.core.parameter_file import NOT_SETTINGS
from transperceive_ros.core.settings import PARAMETERS, Settings


def declare(node: Any, groups: tuple[str, ...]) -> None:
    for name, parameter in PARAMETERS.items():
        if name.split(".")[0] in groups:
            # Dynamic typing lets `1` stand for `1.0`. The settings do the checking.
            descriptor = ParameterDescriptor(
                description=parameter.about,
                additional_constraints=parameter.expects,
                dynamic_typing=True,
            )
            default = (
                list(parameter.default)
                if isinstance(parameter.default, tuple)
                else parameter.default
            )
            node.declare_parameter(name, default, descriptor)


def read(node: Any) -> Settings:
    """Includes what was given but never declared, so that a misspelt name is reported."""
    undeclared = {
        name: each
        for name, each in node._parameter_overrides.items()
        if not node.has_parameter(name)
    }
    declared = {
        name: each for name, each in node.get_parameters_by_prefix("").items() if name in PARAMETERS
    }
    return Settings().updated(
        {
            name: each.value
            for name, each in (undeclared | declared).items()
            if not NOT_SETTINGS.fullmatch(name)
        }
    )
