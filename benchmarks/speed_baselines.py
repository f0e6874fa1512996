"""What a user would otherwise run. Each function is timed in a process of its own by speed.py."""

import sys
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from common import median_ms

from shapednet_tf.config import Network


def picture(path: str, height_px: int = 192, width_px: int = 128) -> np.ndarray:
    """OpenCV's quickest decoding, at an eighth of the size."""
    pixels = np.asarray(cv2.imread(path, cv2.IMREAD_REDUCED_COLOR_8))
    return cv2.resize(pixels, (width_px, height_px))[None] / np.float32(255)


def openvino_ms(graphs: Path, photos: list[str]) -> float:
    """Decoding, and each network as often as we run it.

    No picture is cut, and no box or status worked out.
    """
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or OpenVINO would report its use
    import openvino

    random, calls = np.random.default_rng(0), []
    for folder in graphs.iterdir():
        model = openvino.Core().read_model(folder)
        shapes = [
            [1, *(side.get_max_length() for side in list(port.partial_shape)[1:])] for port in model.inputs
        ]
        model.reshape(dict(enumerate(shapes)))
        hints = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
        request = openvino.compile_model(model, "CPU", hints).create_infer_request()
        request.infer([random.random(shape, "float32") for shape in shapes])
        calls += [request] * int(folder.name.rpartition("-")[2])
    return median_ms(lambda path: (picture(path), [request.infer() for request in calls]), photos)


def torch_network(network: Network) -> Any:
    """A Darknet backbone, the fat output and the three heads, with the shapes of `network`."""
    import torch
    from torch import nn

    def unit(channels: int, size: int, stride: int = 1) -> nn.Module:
        convolution = nn.LazyConv2d(channels, size, stride, (size - 1) // 2, bias=False)
        return nn.Sequential(convolution, nn.BatchNorm2d(channels), nn.LeakyReLU(0.1, inplace=True))

    class Residual(nn.Sequential):
        def forward(self, x: Any) -> Any:
            return x + super().forward(x)

    class ShapedNet(nn.Module):
        def __init__(self) -> None:
            super().__init__()
            stride = 32 >> len(network.blocks)
            self.stages = nn.ModuleList([unit(network.stem_channels, max(3, 2 * stride), stride)])
            for stage, blocks in enumerate(network.blocks, 1):
                c = network.stem_channels << stage
                self.stages.append(
                    nn.Sequential(
                        unit(c, 3, 2), *(Residual(unit(c // 2, 1), unit(c, 3)) for _ in range(blocks))
                    )
                )
            widths = [network.head_channels >> level for level in range(3)]
            pairs = range(network.head_pairs)
            self.necks = nn.ModuleList(
                nn.Sequential(unit(c, 1), *(nn.Sequential(unit(2 * c, 3), unit(c, 1)) for _ in pairs))
                for c in widths
            )
            self.heads = nn.ModuleList(nn.Sequential(unit(2 * c, 3), nn.LazyConv2d(18, 1)) for c in widths)
            self.ups = nn.ModuleList(
                nn.Sequential(unit(c, 1), nn.Upsample(scale_factor=2)) for c in widths[1:]
            )
            self.fat = nn.Sequential(nn.Flatten(), nn.LazyLinear(1))

        def forward(self, x: Any) -> tuple[Any, list[Any]]:
            maps = [x := stage(x) for stage in self.stages]
            fat, raw = self.fat(x)[:, 0], []
            for level, (neck, head) in enumerate(zip(self.necks, self.heads, strict=True)):
                x = neck(torch.cat([self.ups[level - 1](x), maps[-1 - level]], 1) if level else x)
                raw.append(head(x))
            return fat, raw

    torch.manual_seed(0)
    (model := ShapedNet())(torch.rand(2, 3, network.height_px, network.width_px))
    nn.init.xavier_uniform_(model.get_parameter("fat.1.weight"))
    return model.to(memory_format=torch.channels_last)  # type: ignore[call-overload, unused-ignore]


def torch_step_ms(batch_size: int, device: str = "cpu", steps: int = 8) -> float:
    """The loss is a sum of squares with no anchors to assign, which spares PyTorch a little work."""
    import torch

    torch.backends.cudnn.benchmark = True
    model = torch_network(Network()).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-4, fused=True)
    pictures = torch.rand(batch_size, 3, 416, 416).to(device, memory_format=torch.channels_last)

    def step(_: int) -> float:
        with torch.autocast(device, torch.bfloat16):
            fat, raw = model(pictures)
        optimizer.zero_grad()
        (loss := torch.stack([output.float().square().mean() for output in (fat, *raw)]).sum()).backward()
        optimizer.step()
        return loss.item()

    return median_ms(step, range(steps))


def torch_gpu_inference_ms(batch_size: int) -> tuple[float, float]:
    """The network alone: called as usual, and then replayed as a CUDA graph."""
    import torch

    torch.backends.cudnn.benchmark = True
    model, graph = torch_network(Network()).cuda().eval(), torch.cuda.CUDAGraph()
    pictures = torch.rand(batch_size, 3, 416, 416).to("cuda", memory_format=torch.channels_last)
    with torch.no_grad(), torch.autocast("cuda", torch.bfloat16):
        usual = median_ms(lambda _: model(pictures)[0].cpu(), range(50))
        with torch.cuda.graph(graph):
            fat = model(pictures)[0]
        return usual, median_ms(lambda _: (graph.replay(), fat.cpu()), range(50))
