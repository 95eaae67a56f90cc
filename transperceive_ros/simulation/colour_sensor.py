"""From radiance to the picture that a small robot camera takes."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True)
class ColourSensor:
    grey_level: float = 0.25  # where auto-exposure puts the mean; near zero when it runs out
    white_balance: tuple[float, float, float] = (1.0, 1.0, 1.0)
    gamma: float = 2.2
    blur_px: float = 0.4
    flare: float = 0.01
    noise: float = 0.004

    @classmethod
    def random(cls, rng: np.random.Generator, dark: bool = False) -> ColourSensor:
        return cls(
            grey_level=10 ** rng.uniform(-3.6, -2.2) if dark else rng.uniform(0.1, 0.45),
            white_balance=(rng.uniform(0.85, 1.15), 1.0, rng.uniform(0.85, 1.15)),
            gamma=rng.uniform(1.6, 2.4),
            blur_px=rng.choice([0.3, 0.5, 1.2], p=[0.5, 0.4, 0.1]),
            flare=rng.uniform(0, 0.3) ** 2,
            noise=rng.uniform(0.015, 0.035) if dark else rng.uniform(0, 0.012),
        )

    def capture(self, radiance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        height, width = radiance.shape[:2]
        glow = cv2.GaussianBlur(
            cv2.resize(radiance, (32, 24), interpolation=cv2.INTER_AREA), (0, 0), 2.5
        )
        light = radiance + np.float32(self.flare) * cv2.resize(glow, (width, height))
        metered = np.minimum(light, 3 * light.mean()).mean() + 1e-6
        light *= np.array(self.white_balance, np.float32) * np.float32(self.grey_level / metered)
        light /= np.sqrt(1 + light * light)  # highlights roll off
        image = cv2.GaussianBlur(cv2.pow(light, 1 / self.gamma), (0, 0), self.blur_px)
        image += np.float32(self.noise) * rng.standard_normal(image.shape, np.float32)
        return (image.clip(0, 1) * 255).astype(np.uint8)
