"""frameworks.py NAME: healthy work with scikit-learn, Dask and Lightning, and some that is not."""

import multiprocessing
import sys
import time

import numpy as np


def forest():
    from sklearn.datasets import make_classification
    from sklearn.ensemble import RandomForestClassifier

    RandomForestClassifier(200, n_jobs=-1).fit(*make_classification(10_000, 30, random_state=0))


def grid_search():
    from sklearn.datasets import load_digits
    from sklearn.model_selection import GridSearchCV
    from sklearn.svm import SVC

    grid = {"C": np.logspace(-1, 2, 6), "gamma": np.logspace(-4, -3, 4)}
    GridSearchCV(SVC(), grid, n_jobs=-1).fit(*load_digits(return_X_y=True))


def boosting():
    from sklearn.datasets import make_classification
    from sklearn.ensemble import HistGradientBoostingClassifier

    HistGradientBoostingClassifier(max_iter=200, early_stopping=False).fit(*make_classification(200_000, 30))


def dask_array():
    import dask.array

    numbers = dask.array.random.default_rng(0).random((20_000, 20_000), chunks=2000)
    dask.array.exp(dask.array.sin(numbers)).sum().compute()


def dask_cluster():
    import distributed

    with distributed.Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1") as client:
        client.gather(client.map(lambda seed: np.sort(np.random.default_rng(seed).random(10**7))[0], range(60)))


def lightning(pause=0, devices=1, late=0):
    import lightning
    import torch

    def read_image():
        time.sleep(pause)
        return torch.ones(512)

    def log_images():
        time.sleep(late)

    class Images(torch.utils.data.Dataset):
        def __len__(self):
            return 64 * 60 * devices

        def __getitem__(self, _):
            return read_image() if pause else torch.ones(512)

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layers = torch.nn.Sequential(*[torch.nn.Linear(512, 512) for _ in range(4 if late else 24)])

        def training_step(self, batch):
            if self.global_rank == 1:
                log_images()
            return self.layers(batch).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 1e-6)

    options = {"logger": False, "enable_checkpointing": False, "accelerator": "cpu", "devices": devices}
    loader = torch.utils.data.DataLoader(Images(), 64, num_workers=0 if pause or late else 1)
    lightning.Trainer(max_epochs=1, **options).fit(Model(), loader)


def starved_lightning():
    lightning(pause=0.002)


def late_lightning():
    lightning(devices=2, late=0.1)


def solve(size):
    matrix = np.random.default_rng(0).random((size, size))
    return sum(np.linalg.eigh(matrix + step)[0][0] for step in range(10))


def blas_in_a_pool():
    with multiprocessing.Pool() as pool:
        pool.map(solve, [300] * 12 * multiprocessing.cpu_count(), 1)


TABLE = {str(key): key for key in range(200_000)}


def look_up(table):
    time.sleep(0.01)
    return len(table or TABLE)


def large_argument():
    with multiprocessing.Pool(2) as pool:
        pool.map(look_up, [None if "mended" in sys.argv else TABLE] * 60, 1)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
