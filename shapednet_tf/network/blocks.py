"""The one building block: convolution, batch normalisation, activation."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import keras
from keras import KerasTensor, layers

NORM_EPSILON = 1e-5

# The class of batch normalisation. None is for inference, where it is folded into each convolution.
Norm = type[layers.BatchNormalization] | None


@dataclass
class ConvBlocks:
    """Makes the convolution blocks of one sub-model, numbered in the order that weight files list them."""

    slope: float
    momentum: float
    norm: Norm
    made: int = 0

    def __call__(
        self, x: KerasTensor, channels: int, size: int, stride: int = 1, *, activate: bool = True
    ) -> KerasTensor:
        if stride > 1 and size > stride:
            # Darknet and PyTorch pad more at the top and left; padding="same" does the opposite.
            spare = size - stride
            x = layers.ZeroPadding2D(((spare - spare // 2, spare // 2),) * 2)(x)
        padding = "same" if stride == 1 else "valid"
        name = self.next_name()
        x = layers.Conv2D(channels, size, stride, padding, use_bias=not self.norm, name=name)(x)
        if self.norm:
            x = self.norm(momentum=self.momentum, epsilon=NORM_EPSILON, name=f"{name}_norm")(x)
        return self.activate(x) if activate else x

    def activate(self, x: KerasTensor) -> KerasTensor:
        return layers.LeakyReLU(self.slope)(x) if self.slope else layers.ReLU()(x)

    def next_name(self) -> str:
        self.made += 1
        return f"conv{self.made}"


def blocks_of(part: keras.Model) -> Iterator[tuple[layers.Conv2D, layers.BatchNormalization | None]]:
    """The convolutions of the backbone or the heads, each with its normalisation, in weight-file order."""
    by_name = {layer.name: layer for layer in part.layers}
    for name in (f"conv{number}" for number in count(1)):
        if name not in by_name:
            return
        yield by_name[name], by_name.get(f"{name}_norm")
