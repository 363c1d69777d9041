"""The papers' loss terms. Each takes a batch and returns its mean, unless it says otherwise."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor


def sharpen(probabilities: Tensor, temperature: float) -> Tensor:
    """p^(1/T), normalised, for each row."""
    return F.normalize(probabilities ** (1 / temperature), p=1)


def labelled_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """L_x = −Σ_c t_c ln p_c."""
    return F.cross_entropy(logits, targets)


def unlabelled_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """L_u = Σ_c (p_c − t_c)² / C."""
    return F.mse_loss(logits.softmax(1), targets)


def prior_loss(logits: Tensor, prior: Tensor) -> Tensor:
    """L_reg = Σ_c π_c ln(π_c / m_c), where m is the batch's mean prediction."""
    log_mean = logits.log_softmax(1).logsumexp(0) - math.log(len(logits))
    return (torch.xlogy(prior, prior) - prior * log_mean).sum()


def negative_entropy(logits: Tensor) -> Tensor:
    """Σ_c p_c ln p_c: the warm-up's confidence penalty."""
    return (logits.softmax(1) * logits.log_softmax(1)).sum(1).mean()


def masked_cross_entropy(logits: Tensor, labels: Tensor, mask: Tensor) -> Tensor:
    """L_ref = Σ_i h_i CE_i / Σ_i h_i."""
    return (F.cross_entropy(logits, labels, reduction="none") * mask).sum() / (mask.sum() + 1e-8)


def gaussian_kl(mean: Tensor, log_variance: Tensor, prior_mean: Tensor | float = 0) -> Tensor:
    """KL(N(μ, σ²) ‖ N(m, I)) = ½ Σ_j σ² + (μ − m)² − 1 − ln σ²."""
    mean, log_variance = mean.float(), log_variance.float()
    return 0.5 * (log_variance.exp() + (mean - prior_mean) ** 2 - 1 - log_variance).sum(1).mean()


def continuous_bernoulli_loss(eta: Tensor, pixels: Tensor) -> Tensor:
    """−ln p(x) = ln((e^η − 1) / η) − η x, averaged over pixels. It may be negative."""
    eta = eta.float()
    near_zero = eta.abs() < 0.01
    # The branch that `where` drops must still have a finite gradient.
    size = eta.abs().clamp(min=0.01)
    exact = F.relu(eta) + torch.log(-torch.expm1(-size) / size)
    return (torch.where(near_zero, eta / 2 + eta**2 / 24, exact) - eta * pixels).mean()


def gaussian_sample(mean: Tensor, log_variance: Tensor) -> Tensor:
    """μ + σ ε, with ε standard normal."""
    return mean + (0.5 * log_variance).exp() * torch.randn_like(mean)
