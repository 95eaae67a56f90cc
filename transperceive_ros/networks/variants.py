"""The networks by name."""

from __future__ import annotations

from typing import Any

from transperceive_ros.core.errors import UserError
from transperceive_ros.networks.glassformer import GlassFormerHead
from transperceive_ros.networks.modest import ModestHead
from transperceive_ros.networks.paper_glassformer import PaperGlassFormer

VARIANTS = {
    ("glassformer", "default"): GlassFormerHead,
    ("glassformer", "paper"): PaperGlassFormer,
    ("modest", "default"): ModestHead,
}


def create(network: str, variant: str) -> Any:
    if (network, variant) not in VARIANTS:
        raise UserError(f"There is no {variant} variant of {network}: use the default one.")
    return VARIANTS[network, variant]()
