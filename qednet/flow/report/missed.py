"""The classes that a net does not give, which a low error can hide."""

from dataclasses import dataclass

import numpy as np

from qednet._support.errors import listed
from qednet.model import Label, Model

SELDOM = 0.1  # the recall on training rows below which a class is named


@dataclass(frozen=True)
class Missed:
    never: tuple[Label, ...]  # given to no row that was measured
    seldom: tuple[Label, ...]
    remedy: str

    @classmethod
    def of(cls, model: Model) -> "Missed | None":
        """Under a false-positive rate, the user has chosen how seldom the class is given."""
        evidence = model.evidence
        if not (model.classes and evidence.training) or evidence.max_fpr is not None:
            return None
        confusion = np.array(evidence.training)
        if not (is_missed := confusion.diagonal() < SELDOM * confusion.sum(axis=1)).any():
            return None
        is_given = (confusion + np.array(evidence.holdout or 0)).any(axis=0)
        never, seldom = (
            tuple(model.classes[i] for i in np.flatnonzero(is_missed & (is_given == given)))
            for given in (False, True)
        )
        is_detector = len(model.classes) == 2 and not model.finds_events
        remedy = "--class-weight balanced" + ", or --max-fpr with a rate" * is_detector
        if len(set(evidence.class_weights or ())) > 1:
            remedy = "a higher --class-weight, or a larger budget"
        return cls(never, seldom, remedy)

    def sentence(self) -> str:
        parts = (("never", self.never), ("almost never", self.seldom))
        facts = ", and ".join(f"{often} gives {listed(labels)}" for often, labels in parts if labels)
        them = "it" if len(self.never + self.seldom) == 1 else "them"
        return f"The net {facts}. To find {them}, give {self.remedy}."
