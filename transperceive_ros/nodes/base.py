"""What every node shares: lifecycle, parameters, publishers and diagnostics."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile

from transperceive_ros.core.errors import UserError, explained
from transperceive_ros.core.settings import PARAMETERS, Settings
from transperceive_ros.messages import encode, topics
from transperceive_ros.messages.outputs import Messages
from transperceive_ros.nodes import conversion, parameters
from transperceive_ros.nodes.health import Health
from transperceive_ros.nodes.hub import HUB, LOCAL, NEVER_WAKING

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
RETRY_S = 10.0
QUEUE = 5
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class StageNode(LifecycleNode):
    """Subclasses name their settings and topics, and implement `load` and `start`."""

    GROUPS: tuple[str, ...]

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.settings, self.health = Settings(), Health(self.get_logger())
        # Whatever `load` and `start` acquire goes on these, and is released in reverse.
        self.while_configured, self.while_active = ExitStack(), ExitStack()
        self._outputs: dict[str, tuple[str, str, Any]] = {}
        self._repeats: dict[float, list[Callable[[], None]]] = {}
        self._retuners: list[Callable[[Settings], None]] = []
        self._state = "unconfigured"
        parameters.declare(self, self.GROUPS)
        about = "Configure and activate at start-up. Turn off under a lifecycle manager."
        self._autostart = self.declare_parameter(
            "autostart", True, ParameterDescriptor(description=about, read_only=True)
        ).value
        self.add_on_set_parameters_callback(self._check_parameters)
        self._diagnostics = self.create_publisher(
            conversion.message_class(topics.DIAGNOSTICS["/diagnostics"]), "/diagnostics", 10
        )
        self.every(1.0, self._publish_diagnostics)
        self.every(RETRY_S, self.bring_up)

    def load(self) -> dict[str, str]:
        """Do what is slow or may fail, and return the topics to publish, with their types."""
        raise NotImplementedError

    def start(self) -> None:
        raise NotImplementedError

    def publish(self, messages: Messages) -> None:
        for topic, make in messages.items():
            if (output := self._outputs.get(topic)) is None:
                continue
            name, kind, publisher = output
            near = HUB.listener_count(name)
            far = publisher.get_subscription_count() or topic in topics.LATCHED
            fields = make() if near or far else {}
            if near:
                HUB.deliver((name, LOCAL), conversion.by_reference(kind, fields))
            if far:
                publisher.publish(conversion.build(kind, fields))

    def is_heard(self, topic: str) -> bool:
        return bool(self._outputs[topic][2].get_subscription_count())

    def serve(self, kind: Any, name: str, work: Callable[[Any], str]) -> None:
        """A service of `std_srvs` while the node is active. `work` gives the answer's message."""

        def answer(request: Any, response: Any) -> Any:
            try:
                response.message, response.success = work(request), True
            except Exception as error:
                response.message = str(error) if isinstance(error, OSError) else explained(error)
            return response

        self.while_active.callback(self.destroy_service, self.create_service(kind, name, answer))

    def follow_settings(self, retune: Callable[[Settings], None]) -> None:
        """For whatever holds settings of its own, while the node is active."""
        self._retuners.append(retune)
        self.while_active.callback(self._retuners.remove, retune)

    def every(self, period_s: float, callback: Callable[[], None]) -> None:
        """Runs even when simulated time stands still."""
        # rclpy looks over every timer for every message, so callbacks of one period share one.
        if period_s not in self._repeats:
            self.create_timer(
                period_s,
                partial(self._tick, period_s),
                clock=Clock(clock_type=ClockType.STEADY_TIME),
            )
        self._repeats.setdefault(period_s, []).append(callback)

    def repeat_while_active(self, period_s: float, callback: Callable[[], None]) -> None:
        self.every(period_s, callback)
        self.while_active.callback(self._repeats[period_s].remove, callback)

    def _tick(self, period_s: float) -> None:
        for callback in tuple(self._repeats[period_s]):
            callback()

    def guarded(self, work: Callable[..., None], *arguments: Any) -> None:
        """A bad message or a bug costs one frame and an error status, and never the node."""
        try:
            work(*arguments)
        except Exception as error:
            self.health.report(encode.ERROR, explained(error))
            if not isinstance(error, UserError):
                self.get_logger().error(traceback.format_exc(), once=True)

    def bring_up(self) -> None:
        """Tried until it succeeds once, since a missing model may turn up."""
        if (
            self._autostart
            and self._state == "unconfigured"
            and self.trigger_configure() == SUCCESS
        ):
            self.trigger_activate()

    def on_configure(self, state: Any) -> Any:
        try:
            self.settings = parameters.read(self)
            for topic, kind in self.load().items():
                publisher = self.create_lifecycle_publisher(
                    conversion.message_class(kind),
                    topic,
                    LATCHED if topic in topics.LATCHED else QUEUE,
                    callback_group=NEVER_WAKING,  # rclpy would look at its events for each image
                )
                self.while_configured.callback(self.destroy_lifecycle_publisher, publisher)
                self._outputs[topic] = (name := self.resolve_topic_name(topic)), kind, publisher
                HUB.offered.add(name)
                self.while_configured.callback(HUB.offered.discard, name)
        except Exception as error:  # rclpy would swallow it
            self.health.report(
                encode.ERROR,
                str(error) if isinstance(error, UserError) else traceback.format_exc(),
                RETRY_S + 1,
            )
            self.release()
            return FAILURE
        self._state, self._autostart = "inactive", False
        return SUCCESS

    def on_activate(self, state: Any) -> Any:
        answer = super().on_activate(state)
        self.start()
        self._state = "active"
        return answer

    def on_deactivate(self, state: Any) -> Any:
        self.while_active.close()
        self._state = "inactive"
        return super().on_deactivate(state)

    def on_cleanup(self, state: Any) -> Any:
        self.release()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def release(self) -> None:
        self.while_active.close()
        self._outputs, self._state = {}, "unconfigured"
        self.while_configured.close()

    def _check_parameters(self, changes: list[Any]) -> Any:
        ours = {change.name: change.value for change in changes if change.name in PARAMETERS}
        try:
            settings = self.settings.updated(ours)
        except UserError as error:
            return SetParametersResult(successful=False, reason=str(error))
        fixed = [name for name in ours if not PARAMETERS[name].is_live]
        if fixed and self._state != "unconfigured":
            reason = f"{fixed[0]} is read on configuration: deactivate and clean up first."
            return SetParametersResult(successful=False, reason=reason)
        self.settings = settings
        for retune in self._retuners:
            retune(settings)
        return SetParametersResult(successful=True)

    def _publish_diagnostics(self) -> None:
        level, text, values = self.health.status()
        fields = encode.diagnostics(
            self.get_clock().now().nanoseconds,
            self.get_fully_qualified_name(),
            level,
            text,
            {"state": self._state, **values},
        )
        self._diagnostics.publish(conversion.build(topics.DIAGNOSTICS["/diagnostics"], fields))
