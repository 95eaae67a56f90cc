"""GlassFormer and MODEST: an image in, answers at its own size out."""

from __future__ import annotations

import hashlib
import threading
from collections import deque
from typing import ClassVar
from weakref import WeakValueDictionary

import cv2
import numpy as np
import onnxruntime as ort
from scipy.special import expit, logit

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.geometry.camera import WHOLE, Camera, Window
from transperceive_ros.core.glass.prior import paper_window
from transperceive_ros.core.images import shrunk
from transperceive_ros.core.scene.checks import is_dark
from transperceive_ros.core.settings import InferenceSettings, NetworkSettings
from transperceive_ros.core.types import MASK_LEVEL, ObjectMaps
from transperceive_ros.inference import backbone
from transperceive_ros.inference.cuda_graphs import in_fp16
from transperceive_ros.inference.model_file import load_model
from transperceive_ros.inference.sessions import (
    CPU,
    CUDA,
    TENSORRT,
    Session,
    choose_precision,
    choose_provider,
)

UNSEEN = 127  # outside a cropped model's window: not called glass, and not called free
ASSUMED_FOV_DEG = 69.0  # a D435's colour camera, for images that come without intrinsics


def prior_input(prior: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    return np.zeros(size[::-1], np.uint8) if prior is None else shrunk(prior, size)


def depth_input(depth_m: np.ndarray | None, size: tuple[int, int]) -> np.ndarray:
    """Metres at half of `size`, and 0 where nothing was measured."""
    half = size[0] // 2, size[1] // 2
    if depth_m is None:
        return np.zeros(half[::-1], np.float32)
    return np.nan_to_num(cv2.resize(depth_m, half, interpolation=cv2.INTER_NEAREST_EXACT))


class Backbone:
    """Networks of one process whose inputs agree share one of these, and one pass an image."""

    _loaded: ClassVar[WeakValueDictionary[object, Backbone]] = WeakValueDictionary()
    _loading = threading.Lock()

    def __init__(self, size: tuple[int, int], settings: InferenceSettings) -> None:
        graph = backbone.build_graph(
            backbone.read_weights(backbone.fetch_weights(settings.backbone_folder)),
            size,
            choose_precision(settings),
            fused=choose_provider(settings.device) != TENSORRT,
        )
        self.fingerprint = hashlib.sha1(graph).hexdigest()[:12]
        self._session, self._lock = Session(graph, settings), threading.Lock()
        self._recent: deque[tuple[np.ndarray, ort.OrtValue]] = deque(maxlen=3)
        self._is_shared = False

    @classmethod
    def shared(cls, size: tuple[int, int], settings: InferenceSettings) -> Backbone:
        with cls._loading:  # one at a time, since each holds the weights several times over
            if (found := cls._loaded.get((size, settings))) is None:
                found = cls._loaded[size, settings] = cls(size, settings)
            else:
                found._is_shared = True
        return found

    def __call__(self, image: np.ndarray) -> ort.OrtValue:
        with self._lock:
            for seen, features in self._recent:
                if np.array_equal(seen, image):
                    return features
            features = self._session.on_device({"image": image[None]})["features"]
            if self._is_shared:  # the second network runs a frame or two behind the first
                self._recent.append((image, features))
            return features


class _Network:
    NAME: str

    def __init__(self, network: NetworkSettings, inference: InferenceSettings) -> None:
        model = load_model(self.NAME, network.model)
        halved = choose_provider(inference.device) == CUDA and choose_precision(inference) == "fp16"
        graph = in_fp16(model.graph) if halved and model.card.backbone else model.graph
        self.card, self._session = model.card, Session(graph, inference)
        self.provider = self._session.provider
        self.threads = inference.threads if self.provider == CPU else 1
        self._backbone = (
            Backbone.shared(self.card.input_size, inference) if self.card.backbone else None
        )

    def _encoded(self, colour: np.ndarray) -> dict[str, np.ndarray | ort.OrtValue]:
        image = shrunk(colour, self.card.input_size)
        return {"image": image[None]} | (
            {"features": self._backbone(image)} if self._backbone else {}
        )


class GlassFormer(_Network):
    NAME = "glassformer"

    def __call__(
        self, colour: np.ndarray, prior: np.ndarray | None, camera: Camera | None = None
    ) -> np.ndarray:
        """Probability of glass in 0..255, shifted so that the model's threshold is at 128."""
        if not self.card.cropped:
            return self.with_each_prior(colour, [prior])[0]
        window = paper_window(camera or assumed_camera(colour))
        probability = np.full(colour.shape[:2], UNSEEN, np.uint8)
        probability[window] = self.with_each_prior(
            colour[window], [None if prior is None else prior[window]]
        )[0]
        return probability

    def with_each_prior(
        self, colour: np.ndarray, priors: list[np.ndarray | None]
    ) -> list[np.ndarray]:
        inputs, size = self._encoded(colour), self.card.input_size
        dark_threshold = self.card.dark_threshold if is_dark(colour) else None
        answers = []
        for prior in priors:
            given = prior_input(prior if self.card.uses_sensors else None, size)
            logits = self._session(inputs | {"prior": given[None]})["logits"][0]
            logits -= logit(self.card.threshold)
            if dark_threshold:  # it guards against guesses, and a pane that echoed is none
                guessed = cv2.resize(given, logits.shape[::-1]) < MASK_LEVEL
                logits[guessed] -= logit(dark_threshold) - logit(self.card.threshold)
            answers.append(
                cv2.resize(np.rint(255 * expit(logits)).astype(np.uint8), colour.shape[1::-1])
            )
        return answers

    def check_prior(self, method: str) -> None:
        if self.card.uses_sensors and method != self.card.prior:
            raise UserError(
                f"This GlassFormer model expects the {self.card.prior} prior: set prior.method "
                f"to '{self.card.prior}'."
            )


class Modest(_Network):
    NAME = "modest"

    def __call__(
        self,
        colour: np.ndarray,
        camera: Camera | None,
        sensor_depth_m: np.ndarray | None = None,
        window: Window = WHOLE,
    ) -> ObjectMaps:
        """It looks at the window alone, and finds nothing outside."""
        camera, inputs = camera or assumed_camera(colour), self._encoded(colour[window])
        if self.card.variant != "paper":
            given_m = sensor_depth_m if self.card.uses_sensors else None
            given_m = None if given_m is None else given_m[window]
            inputs["depth"] = depth_input(given_m, self.card.input_size)[None]
        maps = {name: each[0] for name, each in self._session(inputs).items()}
        height, width = colour[window].shape[:2]

        def full(small: np.ndarray, outside: float = 0, how: int = cv2.INTER_LINEAR) -> np.ndarray:
            resized = cv2.resize(small, (width, height), interpolation=how)
            if window == WHOLE:
                return resized
            image = np.full(colour.shape[:2], outside, small.dtype)
            image[window] = resized
            return image

        # A longer lens shows the same picture from farther away.
        depth_m = full(np.exp(maps["log_depth"]) * np.float32(camera.fx / width), np.nan)
        logits = full(maps["logits"] - np.float32(logit(self.card.threshold)), -np.inf)
        if self.card.variant == "paper":
            classes = full(maps["classes"].astype(np.uint8), how=cv2.INTER_NEAREST_EXACT)
            return ObjectMaps(logits, depth_m, classes=classes)
        per_depth = np.float32(height / camera.fy)
        scales = {"rise": per_depth, "before": per_depth, "behind": per_depth, "aloft": 1}
        shape = {name: full(maps[name] * scale) for name, scale in scales.items() if name in maps}
        return ObjectMaps(logits, depth_m, seams=full(maps["seams"]), **shape)


def assumed_camera(colour: np.ndarray) -> Camera:
    return Camera.from_fov(colour.shape[1], colour.shape[0], ASSUMED_FOV_DEG)
