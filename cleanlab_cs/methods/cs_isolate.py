"""CS-Isolate (Lin et al., 2023): a VAE that separates content from style, as one added loss term.

Each factor has a prior chosen by an ID. Confident images of a class share a content ID, and
views under one stored augmentation share a style ID, so each factor learns to hold only its own.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cleanlab_cs.methods.losses import gaussian_kl, gaussian_sample, masked_cross_entropy
from cleanlab_cs.models import generative
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.training.learner import EpochContext, Losses, Term, TermBatch
from cleanlab_cs.training.recipe import Recipe, Schedule

_CONTENT_CODE, _STYLE_CODE = 32, 10
_PIXEL_MEAN, _PIXEL_DEVIATION = 0.47, 0.2


class CSIsolate(Term):
    styled = True
    own_id: Tensor

    def __init__(self, recipe: Recipe, width: int, classes: int, images: int) -> None:
        super().__init__()
        content, size = recipe.architecture.content_size, recipe.architecture.copy_size
        style = recipe.cs_isolate.style_size
        hidden = generative.trunk_width(size)
        self.content_log_variance = nn.Linear(width, content)
        self.style_trunk = generative.conv_trunk(3, size)
        self.style_mean = generative.mlp(hidden, hidden, style)
        self.style_log_variance = generative.mlp(hidden, hidden, style)
        self.decoder = generative.decoder(content + style, size)
        self.content_prior = generative.mlp(_CONTENT_CODE, 128, 128, content)
        self.style_prior = generative.mlp(_STYLE_CODE, 64, 64, style)
        self.register_buffer("own_id", classes + torch.randperm(images))

    def ramp(self, context: EpochContext) -> float | None:
        """The refinement loss's weight. CS-Isolate-Co and CS-Isolate-Me have no such loss."""
        epoch = context.epoch
        return None if epoch is None else refinement_ramp(epoch, context.recipe.schedule)

    def forward(self, classifier: Classifier, drawn: TermBatch, recipe: Recipe) -> Losses:
        """λ_ELBO · (L_rec + KL_c + KL_s) + λ_ref · L_ref, on one batch of styled views."""
        batch, labels, confident, ramp = drawn
        pixels = standardised(batch.pixels)

        features, texture = classifier.features(batch.inputs), self.style_trunk(pixels)
        content = classifier.content(features), self.content_log_variance(features)
        style = self.style_mean(texture), self.style_log_variance(texture)
        decoded = self.decoder(torch.cat([gaussian_sample(*content), gaussian_sample(*style)], 1))

        content_ids = torch.where(confident, labels, self.own_id[batch.rows])
        content_prior = self.content_prior(id_code(content_ids, _CONTENT_CODE))
        style_prior = self.style_prior(id_code(batch.styles, _STYLE_CODE))
        style_weight = recipe.cs_isolate.elbo_weight * recipe.cs_isolate.style_kl_share
        terms = {
            "reconstruction": recipe.cs_isolate.elbo_weight * F.mse_loss(decoded.float(), pixels),
            "content_kl": recipe.cs_isolate.elbo_weight * gaussian_kl(*content, content_prior),
            "style_kl": style_weight * gaussian_kl(*style, style_prior),
        }
        if ramp is not None:
            weight = recipe.cs_isolate.refinement_weight * ramp
            logits = classifier.head(content[0]).float()
            terms["refinement"] = weight * masked_cross_entropy(logits, labels, confident)
        return terms

    def style(self, pixels: Tensor) -> Tensor:
        """The style factor of pictures in 0..1."""
        return self.style_mean(self.style_trunk(standardised(pixels)))

    def restyle(self, content: Tensor, pixels: Tensor) -> Tensor:
        """Pictures in 0..1 of each row's content factor, in the style of that row of `pixels`."""
        decoded = self.decoder(torch.cat([content, self.style(pixels)], dim=1))
        return (decoded * _PIXEL_DEVIATION + _PIXEL_MEAN).clamp(0, 1)


def standardised(pixels: Tensor) -> Tensor:
    return (pixels - _PIXEL_MEAN) / _PIXEL_DEVIATION


def id_code(ids: Tensor, width: int) -> Tensor:
    """N × width: entries 2j and 2j + 1 are the sine and cosine of id · 10000^(−2j / width)."""
    # IDs run into the millions, where 32 bits lose the angle; Apple's GPUs have nothing wider.
    dtype = torch.float32 if ids.device.type == "mps" else torch.float64
    rates = 10000 ** (-torch.arange(0, width, 2, dtype=dtype, device=ids.device) / width)
    angles = ids[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1).float()


def refinement_ramp(epoch: int, schedule: Schedule) -> float:
    """The authors' schedule, whose epochs are 40 and 140 however long the run is."""
    if epoch < schedule.refinement_from:
        return 0.0
    return epoch / schedule.refinement_until if epoch < schedule.refinement_until else 0.001
