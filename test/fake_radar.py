"""An Acconeer exploration server on a pseudo-terminal or loopback TCP, for the real client."""

import json
import os
import select
import socket
import threading
import time
import tty

import numpy as np

PERIOD_MS = 70


class FakeRadar:
    def __init__(self, port=None, range_m=1.5):
        """With a path it is a serial port; without, it listens on `tcp_port`."""
        self.port, self.range_m = port, range_m
        self.flags = []  # each is raised on one frame
        self.setups = []
        self.mute = self.deaf = False
        self.only_115200_baud = False  # as on SparkFun's board
        self.baud, self.period_ms = 2_000_000, PERIOD_MS
        self.measured_ns = []  # on the host's clock
        self._rng = np.random.default_rng(0)
        self.plug_in()

    def plug_in(self):
        self._plugged = True
        if self.port:
            self._fd, self._terminal = os.openpty()
            tty.setraw(self._terminal)
            self.port.symlink_to(os.ttyname(self._terminal))
        else:
            self._listener = socket.create_server(("127.0.0.1", 0))
            self.tcp_port = self._listener.getsockname()[1]
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        self._plugged = False
        self._thread.join(5)
        os.close(self._fd)
        if self.port:
            os.close(self._terminal)
            self.port.unlink()
        else:
            self._listener.close()

    def _serve(self):
        if not self.port:
            self._fd = self._listener.accept()[0].detach()
        os.set_blocking(self._fd, False)
        pending, self._streaming, due_s, tick = b"", False, 0, 5000
        while self._plugged:
            if select.select([self._fd], [], [], 0.003)[0]:
                *lines, pending = (pending + os.read(self._fd, 65536)).split(b"\n")
                for line in lines:
                    if b"{" in line and not self.mute:
                        request = json.loads(line[line.index(b"{") :])
                        self._send(self._answer(request))
                        self.mute = self.only_115200_baud and request.get("baudrate", 0) > 115200
                due_s = time.monotonic()
            if self._streaming and time.monotonic() >= due_s:
                self.measured_ns.append(time.time_ns() - round((time.monotonic() - due_s) * 1e9))
                due_s, tick = due_s + self.period_ms / 1000, tick + self.period_ms
                self._send(*self._frame(tick))

    def _send(self, header, payload=b""):
        data = json.dumps({"status": "ok", **header}).encode() + b"\n" + payload
        time.sleep(10 * len(data) / self.baud)
        while data and self._plugged:
            if select.select([], [self._fd], [], 0.05)[1]:
                data = data[os.write(self._fd, data) :]

    def _answer(self, request):
        command = request["cmd"]
        if command in ("start_streaming", "stop_streaming"):
            self._streaming = command == "start_streaming"
            return {"status": command.split("_")[0]}
        if command == "setup":
            self.setups.append(request["groups"][0][0]["config"])
            self.period_ms = max(round(1000 / request.get("update_rate", 1000)), PERIOD_MS)
            points = [each["num_points"] for each in self.setups[-1]["subsweeps"]]
            metadata = {
                "frame_data_length": sum(points) * self.setups[-1]["sweeps_per_frame"],
                "sweep_data_length": sum(points),
                "subsweep_data_offset": [sum(points[:n]) for n in range(len(points))],
                "subsweep_data_length": points,
                "calibration_temperature": 25,
                "base_step_length_m": 0.002502274,
                "max_sweep_rate": 41.0,
            }
            return {"tick_period": 0, "metadata": [[metadata]]}
        system = {
            "rss_version": "a121-v1.12.0",
            "sensor": "a121",
            "sensor_count": 1,
            "ticks_per_second": 1000,
            "hw": "xm125",
            "max_baudrate": 2_000_000,
        }
        return {
            "get_system_info": {"system_info": system},
            "get_sensor_info": {"sensor_info": [{"connected": True, "serial": "fake"}]},
            "set_uart_baudrate": {"message": "set baudrate"},
        }[command]

    def _frame(self, tick):
        ranges_m = 0.002502274 * np.concatenate(
            [
                each["start_point"] + each["step_length"] * np.arange(each["num_points"])
                for each in self.setups[-1]["subsweeps"]
            ]
        )
        # The robot moves, so the phase differs from sweep to sweep.
        phases = np.exp(2j * np.pi * self._rng.random((self.setups[-1]["sweeps_per_frame"], 1)))
        echo = 300 * 0.5 ** ((2 * (ranges_m - self.range_m) / 0.19) ** 2)
        echo = (echo + 1000 * (ranges_m < 0.04)) * phases * (not self.deaf)
        samples = np.stack([echo.real, echo.imag], -1)
        payload = (samples + self._rng.normal(0, 3, samples.shape)).round().astype("<i2").tobytes()
        if self.flags[:1] == ["corrupt"]:
            payload = payload[:-5]
        info = dict.fromkeys(("data_saturated", "frame_delayed", "calibration_needed"), False)
        info |= {self.flags.pop(0): True} if self.flags else {}
        return {
            "result_info": [[{"tick": tick, "temperature": 25, **info}]],
            "payload_size": len(payload),
        }, payload
