"""DINOv2-small (Oquab et al., 2023): the frozen vision transformer behind the person finder.

It is split in two, so that pictures of two shapes share one copy of the encoder's weights.
"""

import keras
import numpy as np
from keras import KerasTensor, layers, ops

PATCH_PX = 14
PATCHES = 288  # of any picture, so that the encoder has one static shape
CHANNELS, HEADS, BLOCKS = 384, 6, 12
EARLY_BLOCK = 4  # its output still says where an edge runs within a patch
NORM_EPSILON = 1e-6
TOKENS = 1 + PATCHES  # the class token comes first


def patch_embedding(rows: int, columns: int, name: str) -> keras.Model:
    """Pictures [batch, 14 rows, 14 columns, 3], RGB from 0 to 1, to tokens [batch, 289, 384]."""
    pictures = keras.Input((rows * PATCH_PX, columns * PATCH_PX, 3))
    patches = layers.Conv2D(CHANNELS, PATCH_PX, PATCH_PX, name="projection")(pictures)
    tokens = layers.ZeroPadding1D((1, 0))(layers.Reshape((PATCHES, CHANNELS))(patches))
    # The first position carries the class token itself.
    return keras.Model(pictures, with_positions(tokens), name=name)


def with_positions(tokens: KerasTensor) -> KerasTensor:
    places = ops.cast(tokens[:1, :, 0] * 0, "int32") + np.arange(TOKENS, dtype="int32")
    return tokens + layers.Embedding(TOKENS, tokens.shape[-1], name="positions")(places)


def encoder() -> keras.Model:
    """Tokens to `early` and `last`, each [batch, 289, 384] and normalised."""
    tokens = keras.Input((TOKENS, CHANNELS))
    # As one matrix, each dense layer fuses with its bias and activation on a CPU.
    x, outputs = ops.reshape(tokens, (-1, CHANNELS)), {}
    for block in range(BLOCKS):
        x = transformer_block(x, TOKENS, HEADS, f"block{block}")
        if block + 1 == EARLY_BLOCK:
            outputs["early"] = _standardised(x)
    outputs["last"] = layers.LayerNormalization(epsilon=NORM_EPSILON, name="norm")(x)
    shaped = {name: ops.reshape(x, (-1, TOKENS, CHANNELS)) for name, x in outputs.items()}
    return keras.Model(tokens, shaped, name="encoder")


def transformer_block(x: KerasTensor, tokens: int, heads: int, name: str, expansion: int = 4) -> KerasTensor:
    """Self-attention and a perceptron, each with a residual, on [batch * tokens, channels].

    The normalisations' gains, the layer scales and the attention's 1/√d are part of the dense layers.
    """
    channels, normed = x.shape[-1], _standardised(x)
    query, key, value = (
        ops.transpose(
            ops.reshape(
                layers.Dense(channels, name=f"{name}_{part}")(normed), (-1, tokens, heads, channels // heads)
            ),
            (0, 2, 3, 1) if part == "key" else (0, 2, 1, 3),
        )
        for part in ("query", "key", "value")
    )
    attended = ops.transpose(ops.matmul(ops.softmax(ops.matmul(query, key)), value), (0, 2, 1, 3))
    x = x + layers.Dense(channels, name=f"{name}_output")(ops.reshape(attended, (-1, channels)))
    hidden = layers.Dense(expansion * channels, "gelu", name=f"{name}_expand")(_standardised(x))
    return x + layers.Dense(channels, name=f"{name}_contract")(hidden)


def _standardised(x: KerasTensor) -> KerasTensor:
    return layers.LayerNormalization(epsilon=NORM_EPSILON, center=False, scale=False)(x)
