"""Networks of Gaussian units whose centres and radii are learned: RBF and LVQ."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from qednet.baselines.base import NetworkClassifier
from qednet.baselines.feature_maps import place_centres
from qednet.baselines.networks import Radial


@dataclass(kw_only=True, repr=False, eq=False)
class _RadialClassifier(NetworkClassifier):
    scaling: ClassVar[str] = "standardize"

    centres: int = 12
    max_iter: int = 40
    learning_step: float | str = "auto"
    batch_size: int | str | None = "auto"
    cost: str = "entropy"
    input_noise: float = 0.0
    noise_neighbours: int = 0
    early_stopping: bool = False
    validation_fraction: float = 0.15
    patience: int = 10
    random_state: Any = None

    def _start(self, inputs: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Starts the centres at each class's k-means, and the radii at the clusters' usual spread."""
        network = self._network
        placed = [place_centres(inputs[y == c], self.centres, rng) for c in range(network.n_outputs)]
        start = np.zeros(network.size)
        centres, log_radii = network.parts(start)[:2]
        centres[:] = np.concatenate([class_centres for class_centres, _ in placed])
        log_radii[:] = np.log(np.median([spread for _, spread in placed]))
        return start

    def _publish(self, path: list[np.ndarray]) -> None:
        centres, log_radii = self._network.parts(self._weights)[:2]
        self.centres_ = centres * self._scaling.spread + self._scaling.centre
        self.centre_classes_ = np.repeat(self.classes_, self.centres)
        self.radii_ = np.resize(np.exp(log_radii), len(centres))
        self.n_parameters_ += self.n_features_in_  # the scale of each feature


@dataclass(kw_only=True, repr=False, eq=False)
class RBFNetwork(_RadialClassifier):
    """A radial basis function network (Raudys 2001, section 4.2.3).

    Centres start from k-means in each class. Then centres, radii and output weights descend one cost
    together. Distances are between standardized rows. Parameters not listed here are as in `MLP`.

    Parameters
    ----------
    centres : Gaussian units for each class.
    ratio : a class's probability is its own units' share of the whole (eq. 4.16). Otherwise each output
        is a weighted sum of all units (eq. 4.14).

    Attributes
    ----------
    centres_, centre_classes_, radii_ : (units, features) in the rows' own units, and (units,) twice.
    """

    ratio: bool = True

    def _network_for(self, n_inputs: int, n_classes: int) -> Radial:
        n_centres = n_classes * self.centres
        return Radial(n_inputs, n_classes, n_centres, n_centres, "ratio" if self.ratio else "sum")


@dataclass(kw_only=True, repr=False, eq=False)
class LVQ(_RadialClassifier):
    """Learning vector quantization: the nearest centre gives the class (Raudys 2001, section 4.2.4).

    Centres start from k-means in each class. Each row then draws the nearest centre of its class and repels
    the nearest of each other class, as far as the cost asks. Other parameters, and the attributes, are as in
    `RBFNetwork`.

    Parameters
    ----------
    centres : centres for each class.
    shared_radius : one radius for all, which makes the boundary piecewise linear. Otherwise each centre
        learns its own, and divides its distances by it.
    """

    shared_radius: bool = True

    def _network_for(self, n_inputs: int, n_classes: int) -> Radial:
        n_centres = n_classes * self.centres
        return Radial(n_inputs, n_classes, n_centres, 1 if self.shared_radius else n_centres, "nearest")
