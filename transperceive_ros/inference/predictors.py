"""GlassFormer and MODEST: an image in, answers at its own size out."""

from __future__ import annotations

import cv2
import numpy as np
from scipy.special import expit, logit

from transperceive_ros.core.camera import Camera
from transperceive_ros.core.errors import UserError
from transperceive_ros.core.prior import paper_window
from transperceive_ros.core.settings import InferenceSettings, NetworkSettings
from transperceive_ros.core.types import Objects
from transperceive_ros.inference import backbone
from transperceive_ros.inference.model_file import load_model
from transperceive_ros.inference.sessions import CPU, choose_provider, open_session

UNSEEN = 127  # outside a cropped model's window: not called glass, and not called free
ASSUMED_FOV_DEG = 69.0  # a D435's colour camera, for images that come without intrinsics


def network_input(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The one resize that training and inference share."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.pyrDown(image)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)


class Backbone:
    def __init__(self, size: tuple[int, int], settings: InferenceSettings) -> None:
        int8 = choose_provider(settings.device) == CPU
        weights = backbone.read_weights(backbone.fetch_weights(settings.backbone_folder))
        self._session = open_session(backbone.build_graph(weights, size, int8), settings)

    def __call__(self, image: np.ndarray) -> np.ndarray:
        return np.asarray(self._session.run(None, {"image": image[None]})[0])


class _Network:
    NAME: str

    def __init__(self, network: NetworkSettings, inference: InferenceSettings) -> None:
        model = load_model(self.NAME, network.model)
        self.card, self.provider = model.card, choose_provider(inference.device)
        self._backbone = Backbone(self.card.input_size, inference) if self.card.backbone else None
        self._session = open_session(model.graph, inference)

    def _encoded(self, colour: np.ndarray) -> dict[str, np.ndarray]:
        image = network_input(colour, self.card.input_size)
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
        window = paper_window(camera or _assumed_camera(colour))
        probability = np.full(colour.shape[:2], UNSEEN, np.uint8)
        probability[window] = self.with_each_prior(
            colour[window], [None if prior is None else prior[window]]
        )[0]
        return probability

    def with_each_prior(
        self, colour: np.ndarray, priors: list[np.ndarray | None]
    ) -> list[np.ndarray]:
        inputs, size = self._encoded(colour), self.card.input_size
        answers = []
        for prior in priors:
            inputs["prior"] = (
                np.zeros(size[::-1], np.uint8) if prior is None else network_input(prior, size)
            )[None]
            logits = self._session.run(None, inputs)[0][0] - logit(self.card.threshold)
            answers.append(
                cv2.resize(np.rint(255 * expit(logits)).astype(np.uint8), colour.shape[1::-1])
            )
        return answers

    def check_prior(self, method: str) -> None:
        if method != self.card.prior:
            raise UserError(
                f"This GlassFormer model expects the {self.card.prior} prior: set prior.method "
                f"to '{self.card.prior}'."
            )


class Modest(_Network):
    NAME = "modest"

    def __call__(self, colour: np.ndarray, camera: Camera | None) -> Objects:
        camera = camera or _assumed_camera(colour)
        logits, log_depth = (output[0] for output in self._session.run(None, self._encoded(colour)))
        # A longer lens shows the same picture from farther away.
        depth_m = np.exp(log_depth) * np.float32(camera.fx / camera.width)
        mask = cv2.resize(logits, camera.size) > logit(self.card.threshold)
        return Objects(mask, cv2.resize(depth_m, camera.size))


def _assumed_camera(colour: np.ndarray) -> Camera:
    return Camera.from_fov(colour.shape[1], colour.shape[0], ASSUMED_FOV_DEG)
