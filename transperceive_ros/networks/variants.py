"""The networks by name."""

from __future__ import annotations

import inspect
from typing import Any

from transperceive_ros.core.errors import UserError
from transperceive_ros.networks.glassformer import GlassFormerHead
from transperceive_ros.networks.glassformer_v1 import GlassFormerHeadV1
from transperceive_ros.networks.modest import ModestHead, ModestHeadV1
from transperceive_ros.networks.paper_glassformer import PaperGlassFormer
from transperceive_ros.networks.paper_modest import PaperModest

VARIANTS = {
    ("glassformer", "default"): GlassFormerHead,
    ("glassformer", "v1"): GlassFormerHeadV1,
    ("glassformer", "paper"): PaperGlassFormer,
    ("modest", "default"): ModestHead,
    ("modest", "v1"): ModestHeadV1,
    ("modest", "paper"): PaperModest,
}


def create(network: str, variant: str, **options: Any) -> Any:
    kind = VARIANTS[network, variant]
    if unknown := sorted(options.keys() - inspect.signature(kind).parameters.keys()):
        raise UserError(f"The {variant} variant of {network} has no '{unknown[0]}': leave it out.")
    return kind(**options)
