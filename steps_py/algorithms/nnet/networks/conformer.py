"""A small Conformer: convolutions over time and frequency, then blocks of convolution, attention and a dense layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from steps_py.algorithms.nnet.contract import Output, valid_frames
from steps_py.algorithms.nnet.networks.layers import as_frames, as_image
from steps_py.rounding import divide_up

_HEAD_SIZE = 32


class Conformer(nn.Module):
    """Attention has no positions: it gathers the speaker and the noise, and leaves order to the convolutions."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int = 160,
        layers: int = 6,
        filters: int = 32,
        kernel: int = 7,
        attention_every: int = 2,
        dropout: float = 0.1,
        subsampling: int = 3,
    ) -> None:
        super().__init__()
        if width % _HEAD_SIZE or kernel % 2 == 0:
            raise ValueError(f"width must be a multiple of {_HEAD_SIZE}, and kernel odd")
        self.subsampling = subsampling
        self.context = 1 + 2 * subsampling  # the frames that the three convolutions below use up on each side
        self.front = nn.Sequential(
            nn.Conv2d(1, filters, (subsampling + 2, 5), (subsampling, 2), (0, 2)),
            nn.ReLU(inplace=True),
            nn.Conv2d(filters, filters, 3, (1, 2), (0, 1)),
            nn.ReLU(inplace=True),
            nn.Conv2d(filters, 2 * filters, 3, (1, 2), (0, 1)),
            nn.ReLU(inplace=True),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        bands = divide_up(inputs, 8)  # each convolution halves them
        self.embed = nn.Sequential(nn.Linear(2 * filters * bands, width), nn.LayerNorm(width))
        self.parts = nn.ModuleList()
        for layer in range(1, layers + 1):
            self.parts.append(_Convolution(width, kernel))
            if attention_every and layer % attention_every == 0:
                self.parts.append(_Attention(width))
            self.parts.append(_Dense(width))
        self.dropout = dropout
        self.last_norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, outputs)

    def forward(self, features: Tensor, lengths: Tensor, state: None) -> Output:
        hidden = self.embed(as_frames(self.front(as_image(features))))
        valid = valid_frames(lengths, hidden.shape[1] * self.subsampling)[:, :: self.subsampling]
        for part in self.parts:
            # One dropout mask serves all frames, which is both stronger and much cheaper.
            kept = functional.dropout(torch.ones_like(hidden[:, :1]), self.dropout, self.training)
            hidden = torch.addcmul(hidden, part(hidden, valid), kept)
        hidden = self.last_norm(hidden)
        return Output(self.output(hidden), bottleneck=hidden)


class _Dense(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 3 * width)
        self.down = nn.Linear(3 * width, width)

    def forward(self, hidden: Tensor, valid: Tensor) -> Tensor:
        widened = self.up(self.norm(hidden)).relu_()
        return torch.as_tensor(self.down(widened))


class _Convolution(nn.Module):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 2 * width)
        self.down = nn.Linear(width, width)
        self.along_time = nn.Conv2d(width, width, (kernel, 1), padding=(kernel // 2, 0), groups=width)

    def forward(self, hidden: Tensor, valid: Tensor) -> Tensor:
        gated = functional.glu(self.up(self.norm(hidden)))
        gated = gated * valid[..., None]  # padding must not reach the real frames beside it
        image = gated[:, :, None].permute(0, 3, 1, 2)  # (utterances, width, frames, 1)
        mixed = as_frames(self.along_time(image))
        return torch.as_tensor(self.down(functional.silu(mixed)))


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.up = nn.Linear(width, 3 * width)
        self.down = nn.Linear(width, width)

    def forward(self, hidden: Tensor, valid: Tensor) -> Tensor:
        projected = self.up(self.norm(hidden)).unflatten(2, (3, -1, _HEAD_SIZE))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # each (utterances, heads, frames, _HEAD_SIZE)
        # softmax(Q K' / sqrt(d)) V. In bfloat16 on a CPU, it trains five times as fast as scaled_dot_product_attention.
        padding_penalty = torch.where(valid, 0.0, -1e4).to(query.dtype)[:, None, None]
        scores = torch.add(padding_penalty, query @ key.mT, alpha=_HEAD_SIZE**-0.5)
        gathered = scores.softmax(3) @ value
        return torch.as_tensor(self.down(gathered.transpose(1, 2).flatten(2)))
