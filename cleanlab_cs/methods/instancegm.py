"""InstanceGM (Garg et al., 2023): a graphical model of image and noisy label, as one loss term.

The clean label Y and a latent Z generate the image X, and X and Y generate the noisy label.
The classifier is q(Y | X), and learns from the others through a relaxed sample of Y.
"""

import math

import torch
import torch.nn.functional as F
from torch import nn

from cleanlab_cs.methods import losses
from cleanlab_cs.models import generative
from cleanlab_cs.models.classifier import Classifier
from cleanlab_cs.training.learner import Losses, Term, TermBatch
from cleanlab_cs.training.recipe import Recipe


class InstanceGM(Term):
    def __init__(self, recipe: Recipe, width: int, classes: int, images: int) -> None:
        super().__init__()
        size, hidden = (
            recipe.architecture.copy_size,
            generative.trunk_width(recipe.architecture.copy_size),
        )
        self.encoder = generative.ConditionedTrunk(classes, size)
        self.latent_mean = nn.Linear(hidden, recipe.instancegm.latent_size)
        self.latent_log_variance = nn.Linear(hidden, recipe.instancegm.latent_size)
        self.decoder = generative.decoder(recipe.instancegm.latent_size + classes, size)
        self.noisy_trunk = generative.ConditionedTrunk(classes, size)
        self.noisy_head = nn.Linear(hidden, classes)

    def forward(self, classifier: Classifier, drawn: TermBatch, recipe: Recipe) -> Losses:
        """The four terms of the variational free energy, on one batch of all images."""
        batch = drawn.sample
        logits = classifier(batch.inputs)
        label = F.gumbel_softmax(logits)

        encoded = self.encoder(batch.pixels, label)
        latent = self.latent_mean(encoded), self.latent_log_variance(encoded)
        eta = self.decoder(torch.cat([losses.gaussian_sample(*latent), label], dim=1))
        noisy_logits = self.noisy_head(self.noisy_trunk(eta.sigmoid(), label)).float()

        from_uniform = losses.negative_entropy(logits) + math.log(logits.shape[1])
        if recipe.instancegm.reconstruction == "squared-error":
            reconstruction = F.mse_loss(eta.float().sigmoid(), batch.pixels)
        else:
            reconstruction = losses.continuous_bernoulli_loss(eta, batch.pixels)
        noisy_label = F.cross_entropy(noisy_logits, drawn.labels)
        return {
            "reconstruction": reconstruction,
            "noisy_label": recipe.instancegm.noisy_label_weight * noisy_label,
            "label_kl": recipe.instancegm.label_prior_weight * from_uniform,
            "latent_kl": recipe.instancegm.latent_weight * losses.gaussian_kl(*latent),
        }
