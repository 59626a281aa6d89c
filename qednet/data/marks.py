"""Events among labelled samples, and pairing them with what a design finds."""

import numpy as np


def are_marks(places: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Which of these rising places, whose samples are not background, each mark an event.

    All do, unless most follow one of their own label. Then the labels span the events, and each starts one.
    """
    starts = (np.diff(places, prepend=-2) > 1) | (labels != np.roll(labels, 1))
    return starts | (2 * starts.sum() > len(starts))


def answered_marks(marks: np.ndarray, answers: np.ndarray, window: int) -> np.ndarray:
    """For each answer, the index of its mark or -1: the earliest still free, at most `window` before it.

    No pairing finds more marks, and it does not look at the classes.
    """
    firsts, stops = marks.searchsorted(answers - window), marks.searchsorted(answers, "right")
    paired, free = np.full(len(answers), -1), 0
    for i, (first, stop) in enumerate(zip(firsts.tolist(), stops.tolist(), strict=True)):
        if (mark := max(first, free)) < stop:
            paired[i], free = mark, mark + 1
    return paired


def side_by_side(
    labels: np.ndarray, places: np.ndarray, answers: np.ndarray, background: object, window: int
) -> tuple[np.ndarray, np.ndarray]:
    """The label and the answer of each event and each false answer. The background stands for none."""
    marks = np.flatnonzero((labels != background) & (labels == labels))  # nor NaN
    marks = marks[are_marks(marks, labels[marks])]
    paired = answered_marks(marks, places, window)
    missed, truths = np.delete(labels[marks], paired[paired >= 0]), np.append(labels[marks], [background])
    if not len(paired) + len(missed):  # silence is the right answer
        return truths[-1:], truths[-1:]
    return np.r_[truths[paired], missed], np.r_[answers, truths[-1:].repeat(len(missed))]
