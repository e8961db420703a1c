"""One round of messages (MGDIL Eq. 23–24), as BotRGCN and RGT pass them."""

from typing import NamedTuple

import torch
import torch_geometric
from torch import Tensor, nn
from torch_geometric.nn import RGCNConv, TransformerConv

_HEADS = 2

# With pyg-lib, RGCNConv may average over all relations at once. A model must score the same with and without it.
torch_geometric.backend.use_segment_matmul = False


class _Uncompiled:
    """For TorchScript's sake, PyG writes each kind of layer out to TMPDIR, in every run, and never removes it."""

    def _set_jittable_templates(self, raise_on_error: bool = False) -> None:
        pass


class _RGCNConv(_Uncompiled, RGCNConv):  # type: ignore[misc]
    pass


class _TransformerConv(_Uncompiled, TransformerConv):  # type: ignore[misc]
    pass


class Messages(NamedTuple):
    """A Hop on the network's device."""

    receivers: int
    ends: Tensor
    channel: Tensor


class RelationalConvolution(nn.Module):
    """BotRGCN's layer: the mean of the neighbours in each channel, through that channel's weights."""

    def __init__(self, hidden: int, channels: int) -> None:
        super().__init__()
        self.convolution = _RGCNConv(hidden, hidden, channels)

    def forward(self, states: Tensor, messages: Messages) -> Tensor:
        """[nodes, hidden] -> [receivers, hidden]"""
        updated: Tensor = self.convolution((states, states[: messages.receivers]), messages.ends, messages.channel)
        return updated


class RelationalTransformer(nn.Module):
    """RGT's layer: attention over the neighbours in each channel, a gate, then attention over the channels.

    RGT averages the channels' attention over all nodes. Here each node has its own, so that a score depends on
    the account's neighbourhood and not on the batch.
    """

    def __init__(self, hidden: int, channels: int) -> None:
        super().__init__()
        self.attentions = nn.ModuleList(_TransformerConv(hidden, hidden // _HEADS, _HEADS) for _ in range(channels))
        self.gate_on_message = nn.Linear(hidden, hidden)
        self.gate_on_state = nn.Linear(hidden, hidden, bias=False)
        self.semantic = nn.Sequential(nn.Linear(hidden, hidden // 2), nn.Tanh(), nn.Linear(hidden // 2, 1, bias=False))

    def forward(self, states: Tensor, messages: Messages) -> Tensor:
        """[nodes, hidden] -> [receivers, hidden]"""
        own = states[: messages.receivers]
        sizes = messages.channel.bincount(minlength=len(self.attentions)).tolist()
        heard = []
        for attention, ends in zip(self.attentions, torch.split(messages.ends, sizes, dim=1), strict=True):
            # Keys and values are worked out only for those who send in this channel.
            senders, places = torch.unique(ends[0], return_inverse=True)
            heard.append(attention((states.index_select(0, senders), own), torch.stack([places, ends[1]])))
        message = torch.stack(heard)
        gate = torch.sigmoid(self.gate_on_message(message) + self.gate_on_state(own))
        gated = torch.lerp(own, torch.tanh(message), gate)
        return nn.functional.leaky_relu((self.semantic(gated).softmax(dim=0) * gated).sum(dim=0))
