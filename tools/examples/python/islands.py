"""An island-model optimiser: each rank evolves a population, and migrants travel without a wait.

    tools/run python tools/examples/python/islands.py

It minimises Rastrigin's function, which has a local minimum near every point of the integer grid,
and the global one, 0, at the origin. No rank ever waits for another until the target is reached.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

import skipring

Points = NDArray[np.float64]
LIMIT = 5.12


def rastrigin(points: Points) -> Points:
    return np.asarray((points**2 + 10 - 10 * np.cos(2 * np.pi * points)).sum(axis=-1))


class Island:
    """A population under differential evolution."""

    def __init__(self, seed: int, size: int, dimensions: int) -> None:
        self.random = np.random.default_rng(seed)
        self.points = self.random.uniform(-LIMIT, LIMIT, (size, dimensions))
        self.scores = rastrigin(self.points)

    def evolve(self) -> None:
        a, b, c = (self.random.permutation(self.points) for _ in range(3))
        changed = self.random.random(self.points.shape) < 0.1
        trials = np.where(changed, np.clip(a + 0.5 * (b - c), -LIMIT, LIMIT), self.points)
        scores = rastrigin(trials)
        better = scores < self.scores
        self.points[better], self.scores[better] = trials[better], scores[better]

    def fittest(self) -> tuple[float, Points]:
        index = self.scores.argmin()
        return float(self.scores[index]), self.points[index]

    def settle(self, migrant: Points) -> None:
        """It takes a random place, so that the best of all islands do not crowd out the rest."""
        index, score = self.random.integers(len(self.points)), rastrigin(migrant)
        if score < self.scores[index]:
            self.points[index], self.scores[index] = migrant, score


def main() -> None:
    parser = argparse.ArgumentParser(description="Minimises Rastrigin's function on islands.")
    parser.add_argument("--dimensions", type=int, default=30)
    parser.add_argument("--target", type=float, default=1e-6, help="the score that ends the search")
    parser.add_argument("--generations", type=int, default=20_000, help="the most on an island")
    arguments = parser.parse_args()

    with skipring.Service() as service:
        best = skipring.Best(service, "best")
        stop = skipring.Stop(service, "stop")
        island = Island(service.rank, 60, arguments.dimensions)
        neighbour = (service.rank + 1) % service.size
        migrants = 0
        for generation in range(arguments.generations):
            if stop.requested:
                break
            island.evolve()
            score, point = island.fittest()
            best.offer(score, point)
            if score <= arguments.target:
                stop.request()
            if generation % 20 == 0:
                service.try_send(neighbour, point)  # a neighbour that is far behind misses it
            migrants += service.inbox().drain(lambda message: island.settle(message.value))

        service.quiesce().result()
        migrants += service.inbox().drain(lambda _: None)  # too late to settle
        counts = service.all_gather(migrants)
        if service.rank == 0 and (entry := best.current):
            print(f"{sum(count.value for count in counts.result())} migrants arrived")
            print(f"best score {entry.score:.3g}, from island {entry.origin}")
            print(f"largest coordinate {np.abs(entry.witness.value).max():.3f}")


if __name__ == "__main__":
    main()
