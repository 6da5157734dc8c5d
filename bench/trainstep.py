"""Time of a training step of the latent-variable model, against the same model in PyTorch."""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, softplus

from common import print_header, print_row, read_idx, sketchd, split

BATCH, STEPS = 32, 500


def network(*layers: nn.Module) -> nn.Module:
    return nn.Sequential(*[part for layer in layers for part in (layer, nn.LeakyReLU(0.1))][:-1])


def dense(inputs: int, outputs: int) -> nn.Module:
    return network(nn.Linear(inputs, 256), nn.Linear(256, 256), nn.Linear(256, 2 * outputs))


def logistic(out: Tensor, least_scale: float) -> tuple[Tensor, Tensor]:
    mean, raw = out.flatten(1).chunk(2, dim=1)
    return mean, least_scale + (raw - 1).clamp(max=4).exp()


def cost(z: Tensor, mean: Tensor | float, scale: Tensor) -> Tensor:
    u = (z - mean) / scale
    return (u + 2 * softplus(-u) + scale.log()).sum()


def draw(out: Tensor) -> tuple[Tensor, Tensor]:
    mean, scale = logistic(out, 0.02)
    return mean + scale * torch.rand_like(mean).logit(1e-7), scale.log().sum()


def torch_seconds(images: Tensor) -> float:
    convolutions = nn.Conv2d(1, 32, 4, 2, 1), nn.Conv2d(32, 64, 4, 2, 1), nn.Conv2d(64, 16, 1)
    transposed = nn.ConvTranspose2d(64, 32, 4, 2, 1), nn.ConvTranspose2d(32, 2, 4, 2, 1)
    up = network(*convolutions, nn.Sequential(nn.Flatten(), nn.Linear(784, 96)))
    down = network(
        nn.Sequential(nn.Linear(48, 784), nn.Unflatten(1, (16, 7, 7))), nn.Conv2d(16, 64, 3, 1, 1), *transposed
    )
    top_up, top_down = dense(48, 32), dense(32, 48)
    parameters = list(nn.ModuleList([up, down, top_up, top_down]).parameters())
    adam = torch.optim.Adam(parameters, 1e-3, fused=True)
    torch.set_flush_denormal(True)
    for step in range(-20, STEPS):
        if step == 0:
            start = time.perf_counter()
        x = images[torch.randint(len(images), (BATCH,))] / 128 - 1
        z1, entropy1 = draw(up(x.view(-1, 1, 28, 28)))
        z2, entropy2 = draw(top_up(z1))
        mean, scale = logistic(down(z1), 1 / 2048)
        low, high = x == -1, x == 127 / 128
        log_mass = logsigmoid((x + 1 / 256 - mean) / scale) * ~high + logsigmoid((mean - x + 1 / 256) / scale) * ~low
        log_mass = log_mass + (-torch.expm1(-1 / 128 / scale)).log() * ~(low | high)
        priors = cost(z1, *logistic(top_down(z2), 0.02)) + cost(z2, 0, torch.ones(1))
        adam.zero_grad()
        (priors - log_mass.sum() - entropy1 - entropy2).backward()
        nn.utils.clip_grad_norm_(parameters, 1)
        adam.step()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    train = split(parser.parse_args().data, "mnist")[0]
    images = torch.tensor(read_idx(train)[0]).view(-1, 784)
    with tempfile.TemporaryDirectory() as folder:
        ours = sketchd("train", "-o", f"{folder}/model", "--set", f"latent.steps={STEPS}", train)["seconds"]
    print_header("trainer", f"milliseconds a step of {BATCH} images")
    print_row("sketchd", f"{1000 * ours / STEPS:.1f}")
    print_row("PyTorch", f"{1000 * torch_seconds(images) / STEPS:.1f}")


if __name__ == "__main__":
    main()
