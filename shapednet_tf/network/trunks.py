"""The trunks. Each gives four feature maps, at strides 4, 8, 16 and 32."""

from keras import KerasTensor, layers

from shapednet_tf.config import Network
from shapednet_tf.network.units import Units


def darknet(x: KerasTensor, unit: Units, network: Network) -> list[KerasTensor]:
    """Darknet-53 with the paper's settings. With fewer than five stages, the stem strides instead."""
    channels, stride = network.stem_channels, 32 >> len(network.blocks)
    maps = [x := unit(x, channels, max(3, 2 * stride), stride)]
    for blocks in network.blocks:
        channels *= 2
        x = unit(x, channels, 3, stride=2)
        for _ in range(blocks):
            x = layers.Add()([x, unit(unit(x, channels // 2, 1), channels, 3)])
        maps.append(x)
    return maps[-4:]


def resnet18(x: KerasTensor, unit: Units, network: Network) -> list[KerasTensor]:
    x = unit(x, 64, 7, stride=2)
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(((1, 0), (1, 0)))(x))
    maps = []
    for channels, first_stride in ((64, 1), (128, 2), (256, 2), (512, 2)):
        for stride in (first_stride, 1):
            residual = unit(unit(x, channels, 3, stride), channels, 3, activate=False)
            shortcut = x if stride == 1 else unit(x, channels, 1, stride, activate=False)
            x = unit.activate(layers.Add()([residual, shortcut]))
        maps.append(x)
    return maps


TRUNKS = {"darknet": darknet, "resnet18": resnet18}
