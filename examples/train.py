"""Trains a small network on made-up images, which a second process loads. See docs/walk-training.md."""

import multiprocessing
from multiprocessing.queues import Queue

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
STEPS, BATCH, PIXELS, HIDDEN = 150, 128, 784, 256


def normalise(images: Array) -> Array:
    pixels = images.reshape(-1)
    for index in range(pixels.size):
        pixels[index] = pixels[index] / 255 - 0.5
    return images


def load(batches: "Queue[tuple[Array, Array]]") -> None:
    random = np.random.default_rng(1)
    for _ in range(STEPS):
        images = normalise(random.uniform(0, 255, (BATCH, PIXELS)))
        batches.put((images, images[:, :16].sum(axis=1, keepdims=True)))


def learn(first: Array, second: Array, images: Array, labels: Array) -> float:
    hidden = np.tanh(images @ first)
    error = (hidden @ second - labels) / BATCH
    first -= 0.2 * images.T @ (error @ second.T * (1 - hidden**2))
    second -= 0.02 * hidden.T @ error
    return float(BATCH * (error**2).sum())


def main() -> None:
    batches: Queue[tuple[Array, Array]] = multiprocessing.Queue(4)
    multiprocessing.Process(target=load, args=(batches,)).start()
    random = np.random.default_rng(2)
    first, second = random.normal(0, 0.03, (PIXELS, HIDDEN)), random.normal(0, 0.06, (HIDDEN, 1))
    losses = []
    for _ in range(STEPS):
        images, labels = batches.get()
        losses.append(learn(first, second, images, labels))
    print(f"the loss went from {losses[0]:.2f} to {losses[-1]:.2f}")


if __name__ == "__main__":
    main()
