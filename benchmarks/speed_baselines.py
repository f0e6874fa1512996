"""What a user would otherwise run. Each function is timed in a process of its own by speed.py."""

import math
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from common import median_ms

from shapednet_tf.config import Network
from shapednet_tf.presets import PRESETS


def letterboxed(path: str, height_px: int, width_px: int) -> np.ndarray:
    pixels = np.asarray(cv2.imread(path, cv2.IMREAD_COLOR_RGB))
    scale = min(height_px / pixels.shape[0], width_px / pixels.shape[1])
    small = cv2.resize(pixels, None, fx=scale, fy=scale)
    spare = np.subtract((height_px, width_px, 3), small.shape)
    return np.pad(small, np.c_[spare // 2, spare - spare // 2], constant_values=128) / np.float32(255)


def openvino_ms(graph: Path, photos: list[str], precision: str, passes: int) -> float:
    """OpenCV's decoding and OpenVINO's network, with no boxes or statuses worked out."""
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # or OpenVINO would report its use
    import nncf
    import openvino

    model = openvino.convert_model(graph)
    _, height_px, width_px, _ = (side.get_max_length() for side in model.input().partial_shape)
    model.reshape([passes, height_px, width_px, 3])

    def batch(path: str) -> np.ndarray:
        return np.repeat(letterboxed(path, height_px, width_px)[None], passes, axis=0)

    if precision == "int8":
        with redirect_stdout(sys.stderr):
            model = nncf.quantize(model, nncf.Dataset(photos[:4], batch), subset_size=4)
    hints = {"PERFORMANCE_HINT": "LATENCY"} | (
        {"INFERENCE_PRECISION_HINT": "f32"} if precision == "f32" else {}
    )
    compiled = openvino.compile_model(model, "CPU", hints)
    return median_ms(lambda path: compiled(batch(path)), photos)


def keras_ms(photos: list[str]) -> float:
    from shapednet_tf import build_model

    model = build_model("paper")
    return median_ms(lambda path: model.predict_on_batch(letterboxed(path, 416, 416)[None]), photos)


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


def torch_seconds_to(goal_mae: float, table: Path, limit_s: float) -> tuple[float, float]:
    """Seconds until the validation MAE reaches the goal or time is up, and the best MAE by then.

    The paper's rate, warm-up, start and Eq. 6, on `compact`'s shapes. It learns the fat output alone.
    """
    import torch

    started, network = time.perf_counter(), PRESETS["compact"].settings.network
    rows = pd.read_csv(table)
    model, best = torch_network(network), math.inf
    optimizer = torch.optim.Adam(model.parameters(), 1e-4)
    warmup = torch.optim.lr_scheduler.LinearLR(optimizer, 0.01, total_iters=2 * 1019 // 16)

    def errors(part: pd.DataFrame) -> tuple[Any, Any]:
        pictures = [
            letterboxed(str(table.parent / p), network.height_px, network.width_px) for p in part["photo"]
        ]
        truth = torch.tensor(part["body_fat_pct"].to_numpy("float32"))
        return (model(torch.tensor(np.stack(pictures)).permute(0, 3, 1, 2))[0] - truth).abs(), truth

    while best > goal_mae and time.perf_counter() - started < limit_s:
        shuffled = rows[:1019].sample(frac=1)
        model.train()
        for first in range(0, len(shuffled), 16):
            optimizer.zero_grad()
            torch.div(*errors(shuffled[first : first + 16])).mean().backward()
            optimizer.step()
            warmup.step()
        model.eval()
        with torch.no_grad():
            best = min(best, errors(rows[1019:1146])[0].mean().item())
    return time.perf_counter() - started, best
