"""GlassFormer with a second head for one site, which speaks only where the image looks like it.

A head that is tuned on one building forgets all others, and we ship no photographs of those to
rehearse on. So the first head stays as it is, and answers wherever the second has not been.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from transperceive_ros.inference.backbone import WIDTH
from transperceive_ros.networks.glassformer import GlassFormerHead
from transperceive_ros.networks.glassformer_v1 import GlassFormerHeadV1

MAX_REACH = 0.8  # the gists of unrelated places are about 1 apart, and seldom nearer than this
FADE = 0.25  # of the reach


def gist(features: Tensor) -> Tensor:
    """One unit vector for each image, which changes little within a place."""
    return F.normalize(features[:, -WIDTH:].mean((2, 3)))


def strangeness(gists: Tensor, known: Tensor) -> Tensor:
    """The distance from each gist to the nearest known one."""
    return (2 - 2 * (gists @ known.T).amax(1)).clamp(min=0).sqrt()


class Adapted(nn.Module):
    CLASSES = GlassFormerHead.CLASSES
    INPUTS, OUTPUTS = GlassFormerHead.INPUTS, GlassFormerHead.OUTPUTS

    def __init__(
        self, general: GlassFormerHead | Adapted, site: GlassFormerHead, gists: Tensor, reach: float
    ) -> None:
        """`reach` is how strange the site's own unseen views can be."""
        super().__init__()
        self.general, self.site, self.INPUT_SIZE = general, site, site.INPUT_SIZE
        self.gists = nn.Buffer(gists)
        self.reach = nn.Buffer(torch.tensor(min(max(reach, 0.05), MAX_REACH)))

    def forward(self, features: Tensor, image: Tensor, prior: Tensor) -> Tensor:
        beyond = strangeness(gist(features), self.gists) / self.reach - 1
        share = (1 - beyond / FADE).clamp(0, 1)[:, None, None]
        general, site = (head(features, image, prior) for head in (self.general, self.site))
        return torch.as_tensor(general + share * (site - general))


def restored(tensors: dict[str, Tensor]) -> GlassFormerHead | Adapted:
    """A head from its tensors, however often it has been adapted."""
    kind = GlassFormerHeadV1 if any("upsample." in key for key in tensors) else GlassFormerHead
    network: GlassFormerHead | Adapted = kind()
    if "gists" in tensors:
        prefix = "general."
        inner = {
            key.removeprefix(prefix): x for key, x in tensors.items() if key.startswith(prefix)
        }
        network = Adapted(restored(inner), kind(), tensors["gists"], MAX_REACH)
    network.load_state_dict(tensors)
    return network


def first_head(network: GlassFormerHead | Adapted) -> GlassFormerHead:
    return first_head(network.general) if isinstance(network, Adapted) else network
