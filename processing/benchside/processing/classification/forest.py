"""Decision trees as flat arrays, which predict without the library that grew them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchside.streams import Array
from benchside.streams.compiled import compiled

LEAF = -1


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, end to end.

    A node tests a weighted sum of a few features: one in a random forest, and a group of them in a
    rotated tree, whose rotation is thereby folded into its nodes.
    """

    roots: Array  # (trees,)
    children: Array  # (nodes, 2): where to go at or below the threshold, and above it
    columns: Array  # (nodes, terms)
    weights: Array  # (nodes, terms)
    thresholds: Array  # (nodes,)
    votes: Array  # (nodes, classes), scaled so that one leaf of each tree sums to 1

    @staticmethod
    def join(forests: Sequence["Forest"], shares: Sequence[float] | None = None) -> "Forest":
        """One forest in which each of `forests` has its share of the vote, by default equal."""
        parts = np.ones(len(forests)) if shares is None else np.asarray(shares)
        starts = np.cumsum([0, *(len(forest.votes) for forest in forests[:-1])])
        placed = list(zip(forests, starts, parts / parts.sum(), strict=True))
        return Forest(
            roots=np.concatenate([f.roots + start for f, start, _ in placed]),
            children=np.concatenate(
                [np.where(f.children == LEAF, LEAF, f.children + start) for f, start, _ in placed]
            ),
            columns=np.concatenate([forest.columns for forest in forests]),
            weights=np.concatenate([forest.weights for forest in forests]),
            thresholds=np.concatenate([forest.thresholds for forest in forests]),
            votes=np.concatenate([f.votes * share for f, _, share in placed]),
        )

    def predict_proba(self, vectors: Array) -> Array:
        """Each class's share of the vote."""
        vectors = np.ascontiguousarray(vectors, np.float64)
        shares = np.zeros((len(vectors), self.votes.shape[1]))
        nodes = self.children, self.columns, self.weights, self.thresholds, self.votes
        _add_votes(vectors, self.roots, *nodes, shares)
        return shares

    def decision_function(self, vectors: Array) -> Array:
        return vote_scores(self.predict_proba(vectors))


def vote_scores(shares: Array) -> Array:
    """Shares of a vote on the scale of log-odds. No votes is not the same as impossible."""
    scores: Array = np.log(shares + 0.02)
    return scores


@compiled
def _add_votes(
    vectors: Array,
    roots: Array,
    children: Array,
    columns: Array,
    weights: Array,
    thresholds: Array,
    votes: Array,
    shares: Array,
) -> None:
    # All rows descend a tree together, a level at a time, and those at a leaf drop out. The loop
    # then has no branch that depends on the data, which is what makes walking a tree slow.
    nodes = np.empty(len(vectors), np.uint32)
    walking = np.empty(len(vectors), np.uint32)
    for root in roots:
        for start in range(len(vectors)):
            nodes[start], walking[start] = root, start
        count = len(vectors) if children[root, 0] != LEAF else 0
        while count:
            kept = 0
            for position in range(count):
                row = walking[position]
                node = nodes[row]
                value = weights[node, 0] * vectors[row, columns[node, 0]]
                for term in range(1, columns.shape[1]):
                    value += weights[node, term] * vectors[row, columns[node, term]]
                # The trees were grown on single-precision values.
                nodes[row] = children[node, np.uint32(np.float32(value) > thresholds[node])]
                walking[np.uint32(kept)] = row
                kept += children[nodes[row], 0] != LEAF
            count = kept
        for label in range(votes.shape[1]):
            for end in range(len(vectors)):
                shares[end, label] += votes[nodes[end], label]
