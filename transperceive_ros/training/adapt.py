"""Gives GlassFormer a head for one site, and hands the result over only if it is better."""

from __future__ import annotations

import tempfile
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path

import safetensors.torch
import torch
from scipy.special import logit
from torch.utils.data import DataLoader

from transperceive_ros.core.errors import UserError
from transperceive_ros.core.settings import Settings
from transperceive_ros.evaluation import datasets
from transperceive_ros.evaluation.examples import Example
from transperceive_ros.evaluation.masks import score_masks
from transperceive_ros.inference.model_file import Card, ModelFile, load_model
from transperceive_ros.networks.adapted import Adapted, first_head, gist, restored, strangeness
from transperceive_ros.networks.glassformer import GlassFormerHead
from transperceive_ros.training import loop, site_data
from transperceive_ros.training.export import export
from transperceive_ros.training.features import Tensors, network_inputs
from transperceive_ros.training.recipes import Recipe
from transperceive_ros.training.reframing import in_views

# Photographs of glass show little else, and would teach that every room lies behind a pane.
REHEARSAL = Path(__file__).with_name("rehearsal")
RECIPE = Recipe("glassformer", epochs=8, learning_rate=1e-3)
THRESHOLD = 0.6  # a site's images are richer in glass than its robot's day is
TRAINING_VIEWS = 200  # few images are reframed in many ways, and many in few
MAX_FALSE_SHARE_RISE = 0.02


@dataclass(frozen=True)
class Scores:
    iou: float
    false_share: float


def adapt(
    source: Path, negatives: Path | None, out: Path, settings: Settings
) -> tuple[Scores, Scores, bool]:
    """The scores on held-out images before and after, and whether `out` was written."""
    base = load_model("glassformer", settings.glassformer.model)
    if not base.weights:
        raise UserError(
            "Only the default variant adapts: leave glassformer.model empty, or use `train`."
        )
    general = restored(safetensors.torch.load(base.weights))
    head = deepcopy(first_head(general))
    _shift(head, -logit(base.card.threshold))  # training starts from the decisions of today

    glass_free = datasets.negatives(REHEARSAL) + (
        datasets.negatives(negatives) if negatives else []
    )
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        site_data.prepare(source, work, settings)
        taught, unseen = (datasets.labelled(work / each) for each in ("train", "val"))
        taught = in_views(taught, round(TRAINING_VIEWS / len(taught)))
        examples = taught + [each for number, each in enumerate(glass_free) if number % 5]
        held_out = unseen + glass_free[::5]
        # A site's images come without priors, and would make it forget what to do with one.
        recipe = replace(RECIPE, frozen=head.READS_PRIOR)
        loop.train(
            head, recipe, examples, held_out, work / "run", work / "features", settings.inference
        )

        _shift(head.cpu(), logit(base.card.threshold) - logit(THRESHOLD))
        known, others = (
            _gists(each, head, work / "features", settings) for each in (taught, unseen)
        )
        # The site's head is judged alone, since the other would answer for it on glass-free images.
        _model(head, base.card).save(work / "site.onnx")
        before, after = (
            _scores(held_out, each)
            for each in (settings, settings.updated({"glassformer.model": str(work / "site.onnx")}))
        )
    better = (
        after.iou > before.iou and after.false_share <= before.false_share + MAX_FALSE_SHARE_RISE
    )
    if better:
        reach = strangeness(others, known).quantile(0.9).item()
        card = replace(
            base.card,
            data=f"{base.card.data} Adapted on {source.resolve().name}.",
            licence=f"{base.card.licence}, and that of the site's data",
        )
        _model(Adapted(general, head, known, reach), card).save(out)
    return before, after, better


def _model(network: torch.nn.Module, card: Card) -> ModelFile:
    kept = "threshold", "dark_threshold", "prior", "uses_sensors", "data", "licence"
    return export(network, "glassformer", **{name: getattr(card, name) for name in kept})


@torch.no_grad()
def _shift(head: GlassFormerHead, log_odds: float) -> None:
    assert head.classify.bias is not None
    head.classify.bias += log_odds


def _gists(
    examples: list[Example], head: GlassFormerHead, cache: Path, settings: Settings
) -> torch.Tensor:
    tensors = Tensors(examples, head, sensor_dropout=1, augment=False)
    tensors.cache_features(cache, settings.inference)
    batches = DataLoader(tensors, RECIPE.batch_size)
    return torch.cat([gist(*network_inputs(batch, ("features",))) for batch in batches])


def _scores(examples: list[Example], settings: Settings) -> Scores:
    summary = score_masks("glassformer", examples, True, settings).groups["all"].summary()
    return Scores(summary["iou"] or 0.0, summary["false_share"] or 0.0)
