"""Our ONNX graph of DINOv2, against the same weights in PyTorch's own transformer layers."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from transperceive_ros.cli.demo import RECORDING
from transperceive_ros.core import images
from transperceive_ros.core.images import shrunk
from transperceive_ros.core.settings import InferenceSettings
from transperceive_ros.inference import backbone, sessions

ROWS, COLUMNS = 6, 9


def layer(weights, number):
    def own(name):
        return weights[f"encoder.layer.{number}.{name}"]

    made = nn.TransformerEncoderLayer(384, 6, 1536, 0, "gelu", 1e-6, True, True)
    state = {}
    for part in ("weight", "bias"):
        inward = [own(f"attention.attention.{x}.{part}") for x in ("query", "key", "value")]
        # Each branch's learnt scale folds into its last linear layer.
        scales = [own(f"layer_scale{n}.lambda1")[:, None] for n in (1, 2)]
        scales = scales if part == "weight" else [each[:, 0] for each in scales]
        state |= {
            f"self_attn.in_proj_{part}": torch.cat(inward),
            f"self_attn.out_proj.{part}": own(f"attention.output.dense.{part}") * scales[0],
            f"linear1.{part}": own(f"mlp.fc1.{part}"),
            f"linear2.{part}": own(f"mlp.fc2.{part}") * scales[1],
            **{f"norm{n}.{part}": own(f"norm{n}.{part}") for n in (1, 2)},
        }
    made.load_state_dict(state)
    return made.eval()


@torch.no_grad()
def test_the_graph_computes_dinov2():
    arrays, size = backbone.read_weights(backbone.fetch_weights()), (14 * COLUMNS, 14 * ROWS)
    image = shrunk(images.read_colour(RECORDING / "color" / "04.jpg"), size)
    graph = backbone.build_graph(arrays, size, "fp32")
    features = sessions.Session(graph, InferenceSettings("cpu"))({"image": image[None]})["features"]

    weights = {name: torch.tensor(each) for name, each in arrays.items()}
    scaled = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    kernel = (weights[f"embeddings.patch_embeddings.projection.{x}"] for x in ("weight", "bias"))
    patches = F.conv2d(torch.tensor(scaled).float().permute(2, 0, 1)[None], *kernel, stride=14)
    first, places = weights["embeddings.position_embeddings"].split([1, 37 * 37], 1)
    patches += F.interpolate(places.mT.unflatten(2, (37, 37)), (ROWS, COLUMNS), mode="bicubic")
    tokens, taps = (
        torch.cat([weights["embeddings.cls_token"] + first, patches.flatten(2).mT], 1),
        [],
    )
    for number in range(12):
        tokens = layer(weights, number)(tokens)
        norm = weights["layernorm.weight"], weights["layernorm.bias"]
        taps.append(F.layer_norm(tokens, [384], *norm, 1e-6)[:, 1:])
    expected = torch.cat(taps[2::3], 2).mT.unflatten(2, (ROWS, COLUMNS))
    np.testing.assert_allclose(features, expected, atol=0.02)
