"""A small Conformer: convolutions over time and frequency, then blocks of convolution, attention and a dense layer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from steps_py.algorithms.nnet.contract import Output, valid_frames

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
        if width % _HEAD_SIZE or not kernel % 2:
            raise ValueError(f"width must be a multiple of {_HEAD_SIZE}, and kernel odd")
        self.subsampling, self.context = subsampling, 1 + 2 * subsampling
        self.front = nn.Sequential(
            nn.Conv2d(1, filters, (subsampling + 2, 5), (subsampling, 2), (0, 2)),
            nn.ReLU(inplace=True),
            nn.Conv2d(filters, filters, 3, (1, 2), (0, 1)),
            nn.ReLU(inplace=True),
            nn.Conv2d(filters, 2 * filters, 3, (1, 2), (0, 1)),
            nn.ReLU(inplace=True),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.embed = nn.Sequential(nn.Linear(2 * filters * -(-inputs // 8), width), nn.LayerNorm(width))
        self.parts = nn.ModuleList()
        for layer in range(1, layers + 1):
            self.parts.append(_Convolution(width, kernel))
            if attention_every and not layer % attention_every:
                self.parts.append(_Attention(width))
            self.parts.append(_Dense(width))
        self.dropout, self.last_norm, self.output = dropout, nn.LayerNorm(width), nn.Linear(width, outputs)

    def forward(self, features: Tensor, lengths: Tensor, state: None) -> Output:
        maps = self.front(features[..., None].permute(0, 3, 1, 2))
        hidden = self.embed(maps.permute(0, 2, 3, 1).flatten(2))
        valid = valid_frames(-(-lengths // self.subsampling), hidden.shape[1])
        for part in self.parts:
            # One dropout mask serves all frames, which is both stronger and much cheaper.
            kept = functional.dropout(torch.ones_like(hidden[:, :1]), self.dropout, self.training)
            hidden = torch.addcmul(hidden, part(hidden, valid), kept)
        hidden = self.last_norm(hidden)
        return Output(self.output(hidden), bottleneck=hidden)


class _Dense(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(3 * width, width)

    def forward(self, hidden: Tensor, valid: Tensor) -> Tensor:
        return torch.as_tensor(self.down(self.up(self.norm(hidden)).relu_()))


class _Convolution(nn.Module):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.Linear(width, width)
        self.along_time = nn.Conv2d(width, width, (kernel, 1), padding=(kernel // 2, 0), groups=width)

    def forward(self, hidden: Tensor, valid: Tensor) -> Tensor:
        gated = functional.glu(self.up(self.norm(hidden))) * valid[..., None]
        mixed = self.along_time(gated[:, :, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[:, :, 0]
        return torch.as_tensor(self.down(functional.silu(mixed)))


class _Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(width), nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, hidden: Tensor, valid: Tensor) -> Tensor:
        query, key, value = self.up(self.norm(hidden)).unflatten(2, (3, -1, _HEAD_SIZE)).permute(2, 0, 3, 1, 4)
        # In bfloat16 on a CPU, this trains five times as fast as scaled_dot_product_attention.
        padding = (valid.to(query.dtype)[:, None, None] - 1) * 1e4
        gathered = torch.add(padding, query @ key.mT, alpha=_HEAD_SIZE**-0.5).softmax(3) @ value
        return torch.as_tensor(self.down(gathered.transpose(1, 2).flatten(2)))
