"""What the search asks of a loss. No shape of net knows more of it than this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from qednet.learn.chunks import in_chunks
from qednet.learn.kernels.experts import Shifts
from qednet.learn.training_set import TrainingSet
from qednet.model import Ballot, Evidence, Net, Vote, oracle


class Examples(NamedTuple):
    rows: np.ndarray  # (rows, columns), in the table's units
    targets: np.ndarray  # (outputs, rows), as `Loss.targets` makes them


class VoteCriterion(ABC):
    """The loss of a committee on one batch of rows, as a function of its scores (classes, rows)."""

    classes: np.ndarray  # the score that each expert adds to, in order

    is_held = False

    def hold(self, tie_order: Sequence[int]) -> None:
        """From now on the scores include the biases and ties go in this order, so it fits no offsets."""
        raise NotImplementedError

    @abstractmethod
    def importance(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """How much each row has left to teach."""

    @abstractmethod
    def on_batch(self, scores: np.ndarray, targets: np.ndarray, progress: float) -> "VoteCriterion":
        """The criterion for a new batch, at this point of the run. It refits any parameters of its own."""

    @abstractmethod
    def vote_values(self, score: int, reach: int) -> np.ndarray:
        """(2 * reach, rows): what each vote adds, from `reach` below this score as it is to `reach` above."""

    @abstractmethod
    def gains(self, shifts: Shifts) -> np.ndarray:
        """How much each row would gain by this change to its scores."""

    @abstractmethod
    def shift(self, shifts: Shifts) -> None:
        """Makes the change."""

    @abstractmethod
    def decision(self, ballots: tuple[Ballot, ...], fixed_votes: np.ndarray) -> Vote:
        """The rule of a net with these ballots, in which each score also gets some votes on every row."""


class TreeCriterion(ABC):
    """The loss of a tree on one batch of rows. Node 1 is the root, and node n has children 2n and 2n + 1."""

    outputs: np.ndarray  # what each node would answer as a leaf

    @abstractmethod
    def fit_leaves(self, leaves: np.ndarray, depth: int) -> None:
        """Sets the outputs, given each row's leaf."""

    @abstractmethod
    def gains(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """How much each row would gain in the leaf `high`, over the leaf `low`."""

    @abstractmethod
    def split_values(self, words: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
        """(groups, units): what each packed Q bit is worth as a last split, with the leaves that suit it."""


class Loss(ABC):
    needs_vote = False  # whether `finished` can work on no other shape

    def focused(
        self, training: TrainingSet, most: int, trains_teacher: bool, rng: np.random.Generator
    ) -> tuple[TrainingSet, np.ndarray, "Loss"]:
        """About `most` real rows to learn from, in random order; their weights; and the loss on those."""
        picked, weights = training.pick(most, rng)
        return training.take(picked), weights, self

    def aimed(self, teacher: Callable[[np.ndarray], np.ndarray]) -> "Loss":
        """The loss to train on, once a teacher shows where on its curve the net will work."""
        return self

    @abstractmethod
    def row_weights(self, y: np.ndarray) -> np.ndarray:
        """How much real rows with these labels count."""

    @abstractmethod
    def row_scores(self, y: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """How good each output is on a real row. Their weighted mean is on the scale of `score`."""

    @abstractmethod
    def targets(self, answers: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """What to learn (outputs, rows), from the teacher's answers (rows, outputs) and the rows' weights."""

    @abstractmethod
    def score(self, targets: np.ndarray, outputs: np.ndarray) -> float:
        """What nets are compared by: at most 1, and higher is better."""

    def score_of(self, net: Net, examples: Examples) -> float:
        return self.score(examples.targets, in_chunks(oracle.predict, net, examples.rows))

    @abstractmethod
    def vote_criterion(self, votes: int, wideness: float) -> VoteCriterion:
        """For a new committee of so many votes a score, of which half are cast."""

    @abstractmethod
    def tree_criterion(self, targets: np.ndarray, progress: float) -> TreeCriterion: ...

    @abstractmethod
    def best_table(self, cells: np.ndarray, targets: np.ndarray, radices: Sequence[int]) -> np.ndarray:
        """The best output for each cell of a table, given the cell of each row."""

    def finished(self, net: Net, examples: Examples) -> Net:
        """The net at its operating point. Its area is counted after this."""
        return net

    @abstractmethod
    def evidence(self, net: Net, examples: Examples) -> Evidence:
        """What a model needs to tell how sure the chosen net is."""
