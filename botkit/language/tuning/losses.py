"""The gradient reversal layer and the cross-domain contrastive loss: MGDIL's Eq. 11-12 and 14-17."""

import torch
from torch import Tensor
from torch.nn import functional


def reverse_gradient(values: Tensor, strength: float) -> Tensor:
    """Eq. 11-12: the same values, whose gradient is multiplied by `-strength`."""
    fixed = values.detach()
    return fixed - strength * (values - fixed)


def reversal_strength(step: int, steps: int, highest: float) -> float:
    """Table 8: it rises in a line, from 0 at the first step to `highest` at the last."""
    return highest * step / max(steps - 1, 1)


def contrastive_loss(projected: Tensor, labels: Tensor, domains: Tensor, temperature: float) -> Tensor:
    """Eq. 14-17, from shapes [accounts, r], [accounts] and [accounts]. It is 0 when no account has a positive."""
    unit = functional.normalize(projected, dim=1)
    same_class = labels[:, None] == labels
    positive = same_class & (domains[:, None] != domains)
    anchors = positive.any(1)
    positive, negative = positive[anchors], ~same_class[anchors]
    likeness = unit[anchors] @ unit.T / temperature
    # An account of the anchor's own class and domain is neither pulled nor pushed.
    log_shares = likeness - likeness.masked_fill(~(positive | negative), -torch.inf).logsumexp(1, keepdim=True)
    return -((log_shares * positive).sum(1) / positive.sum(1)).sum() / anchors.sum().clamp(min=1)
