"""The head of release 0.1.0, which its checkpoints and model files hold."""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional as F

from transperceive_ros.networks.glassformer import PRIOR_PLANES, GlassFormerHead
from transperceive_ros.networks.layers import Context, GuidedUpsampling


class GlassFormerHeadV1(GlassFormerHead):
    INPUT_SIZE, OUTPUT_SIZE = (308, 224), (154, 112)
    READS_PRIOR = ("attention",)

    def __init__(self, width: int = 64) -> None:
        super().__init__(width)
        del self.context, self.classify, self.edges  # an optimiser's state goes by their order
        self.context = Context(width, 2)
        self.classify = nn.Conv2d(width, 1, 1)
        self.upsample = GuidedUpsampling(3 + PRIOR_PLANES, width, 1)

    def enlarged(self, coarse: Tensor, features: Tensor, guide: Tensor) -> Tensor:
        logits = self.upsample(coarse, features, guide)
        # The upsampler's four sub-pixels have weights of their own, which would show as a pattern.
        return F.avg_pool2d(F.avg_pool2d(logits, 2, 1, 1, count_include_pad=False), 2, 1)
