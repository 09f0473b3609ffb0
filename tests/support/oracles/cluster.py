"""The cluster tests in NumPy and exact fractions, from the manual's description. Walks use the random tape."""

import math
from fractions import Fraction

import attrs
import numpy as np

from spacebound.machine.runtime.randomness import compute_tape_cell, derive_stream_key

INCONCLUSIVE = "cannot judge"
MAX_START_ATTEMPTS = 200


@attrs.frozen
class WalkSample:
    start_vertex: int
    endpoint_counts: np.ndarray
    weights: np.ndarray

    def count_self_collisions(self):
        return int(self.endpoint_counts * (self.endpoint_counts - 1) // 2 @ self.weights)

    def count_cross_collisions(self, other):
        return int(self.endpoint_counts * other.endpoint_counts @ self.weights)

    def estimate_norm(self):
        return Fraction(self.count_self_collisions(), math.comb(self.endpoint_counts.sum(), 2))

    def estimate_inner_product(self, other):
        return Fraction(self.count_cross_collisions(other), int(self.endpoint_counts.sum()) ** 2)

    def compute_mean_weight(self):
        return Fraction(int(self.endpoint_counts @ self.weights), int(self.endpoint_counts.sum()))

    def estimate_support_size(self):
        return self.compute_mean_weight() / self.estimate_norm() if self.count_self_collisions() else math.inf


class ClusterOracle:
    """`sizes` holds the values of the program's parameters."""

    def __init__(self, graph, sizes, seed):
        self.graph, self.sizes, self.tape_key = graph.input, sizes, derive_stream_key(seed, "tape")
        self.get_label = graph.label
        self.n, self.log_n = graph.n, (graph.n - 1).bit_length()
        self.degrees = np.append(0, graph.input.degrees)
        self.max_degree = max(1, int(self.degrees.max()))
        self.is_regular = all(
            self.degrees[1 + np.arange(sizes["walks"]) * self.n // sizes["walks"]] == self.degrees.max()
        )
        pad_to_max_degree = sizes["talk_walk"] or self.is_regular
        self.slot_counts = np.full(self.n + 1, self.max_degree) if pad_to_max_degree else np.maximum(self.degrees, 1)
        self.weights = 32 * self.max_degree // self.slot_counts
        self.max_walk_length = max(sizes["length"], 16 * self.log_n + 1)
        self.probe_count = 4 * sizes["walks"]
        non_isolated_probes = sum(bool(self.degrees[self.draw_vertex(p)]) for p in range(self.probe_count))
        self.non_isolated_count = self.n * non_isolated_probes // self.probe_count if self.n > 1 else 1

    def draw_vertex(self, tape_index):
        return 1 + compute_tape_cell(self.tape_key, tape_index, self.n)

    def sample_walks(self, i, steps):
        start_candidates = [
            self.draw_vertex(self.probe_count + i * MAX_START_ATTEMPTS + attempt)
            for attempt in range(MAX_START_ATTEMPTS)
        ]
        start = next((v for v in start_candidates if self.degrees[v]), start_candidates[-1])
        walk_count, endpoints = self.sizes["walks"], []
        for w in range(walk_count):
            vertex = start
            tape_offset = self.probe_count + self.sizes["samples"] * MAX_START_ATTEMPTS
            tape_offset += (i * walk_count + w) * self.max_walk_length
            for t in range(steps):
                slot = compute_tape_cell(self.tape_key, tape_offset + t, 2 * int(self.slot_counts[vertex]))
                vertex = int(self.graph.neighbors(vertex)[slot]) if slot < self.degrees[vertex] else vertex
            endpoints.append(vertex)
        return WalkSample(start, np.bincount(endpoints, minlength=self.n + 1), self.weights)

    def is_confined(self, sample):
        small_set_size = min(100 * self.log_n, self.non_isolated_count * self.sizes["epsilon"] // 20)
        threshold = max(25 * self.non_isolated_count // self.sizes["samples"], small_set_size)
        return 100 * sample.estimate_support_size() < threshold

    def sample_until_mixed(self, i, min_norm_ratio):
        """Lengthen the walks until the norm falls by at most `min_norm_ratio`. Return None if they do not mix."""
        if self.sizes["length"]:
            return self.sample_walks(i, self.sizes["length"])
        if self.is_regular:
            d = max(self.max_degree, 3)
            gap = 500 - math.ceil(1000 * math.sqrt(d - 1)) // d
            return self.sample_walks(i, 347 * self.log_n // gap + 1)
        steps = 2 * self.log_n // 3 + 1
        current, is_spreading = self.sample_walks(i, steps), True
        while (is_spreading or self.is_confined(current)) and (steps := 7 * steps // 5 + 1) <= self.max_walk_length:
            previous, current = current, self.sample_walks(i, steps)
            is_spreading = (
                previous.estimate_norm() > min_norm_ratio * current.estimate_norm()
                and 100 * current.estimate_support_size() < 85 * self.non_isolated_count
            )
        return None if is_spreading else current

    def compute_verdict(self, min_norm_ratio, should_reject):
        """Return True, False or `INCONCLUSIVE`. `should_reject` is called on each sample that is not discarded."""
        if 20 * self.non_isolated_count < self.n:
            return INCONCLUSIVE
        discarded_counts = {INCONCLUSIVE: 0, False: 0}
        for i in range(self.sizes["samples"]):
            sample = self.sample_until_mixed(i, min_norm_ratio)
            if sample is None or self.is_confined(sample):
                verdict = INCONCLUSIVE if sample is None else False
                discarded_counts[verdict] += 1
                discarded_fraction = Fraction(discarded_counts[verdict], self.sizes["samples"])
                if discarded_fraction > min(Fraction(self.sizes["epsilon"], 500), 0.5):
                    return verdict
            elif should_reject(sample):
                return False
        return True

    def expansion(self):
        """Return the expected output of cluster/expansion."""
        support_percents = []

        def has_small_support(sample):
            support_percents.append(100 * sample.estimate_support_size() / self.non_isolated_count)
            return min(support_percents) < 57 or sum(percent < 67 for percent in support_percents) > 1

        return [self.compute_verdict(Fraction(112, 100), has_small_support)]

    def is_same_cluster(self, sample, representative):
        if self.sizes["talk_thresholds"]:
            distance = (
                sample.estimate_norm()
                + representative.estimate_norm()
                - 2 * sample.estimate_inner_product(representative)
            ) / sample.compute_mean_weight()
            return distance <= (Fraction(1, 4 * self.n) + Fraction(1, self.n)) / 2
        norms = sample.estimate_norm() + min(sample.estimate_norm(), representative.estimate_norm())
        return 100 * (norms - 2 * sample.estimate_inner_product(representative)) <= self.sizes["radius"] * norms

    def test(self):
        """Return the expected output of cluster/test."""
        representatives = []

        def exceeds_k_clusters(sample):
            if not any(self.is_same_cluster(sample, representative) for representative in representatives):
                representatives.append(sample)
            return len(representatives) > self.sizes["k"]

        verdict = self.compute_verdict(Fraction(128, 100), exceeds_k_clusters)
        return [
            verdict,
            *(self.get_label(representative.start_vertex) for representative in representatives if verdict is True),
        ]
