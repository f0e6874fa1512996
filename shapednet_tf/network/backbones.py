"""The backbones. Each gives four feature maps, at strides 4, 8, 16 and 32."""

from keras import KerasTensor, layers

from shapednet_tf.config import Network
from shapednet_tf.network.blocks import ConvBlocks


def darknet_residual(x: KerasTensor, conv: ConvBlocks, channels: int) -> KerasTensor:
    return layers.Add()([x, conv(conv(x, channels // 2, 1), channels, 3)])


def basic_block(x: KerasTensor, conv: ConvBlocks, channels: int, stride: int) -> KerasTensor:
    residual = conv(conv(x, channels, 3, stride), channels, 3, activate=False)
    shortcut = x if stride == 1 else conv(x, channels, 1, stride, activate=False)
    return conv.activate(layers.Add()([residual, shortcut]))


def darknet(x: KerasTensor, conv: ConvBlocks, network: Network) -> list[KerasTensor]:
    """Darknet-53 with the paper's settings. With fewer than five stages, the stem strides instead."""
    channels, stride = network.stem_channels, 32 >> len(network.blocks)
    maps = [x := conv(x, channels, max(3, 2 * stride), stride)]
    for blocks in network.blocks:
        channels *= 2
        x = conv(x, channels, 3, stride=2)
        for _ in range(blocks):
            x = darknet_residual(x, conv, channels)
        maps.append(x)
    return maps[-4:]


def resnet18(x: KerasTensor, conv: ConvBlocks, network: Network) -> list[KerasTensor]:
    x = conv(x, 64, 7, stride=2)
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(((1, 0), (1, 0)))(x))
    maps = []
    for channels, first_stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        x = basic_block(basic_block(x, conv, channels, first_stride), conv, channels, 1)
        maps.append(x)
    return maps


BACKBONES = {"darknet": darknet, "resnet18": resnet18}
