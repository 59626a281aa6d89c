"""What a user may ask of training."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from qednet._support import limits
from qednet._support.errors import QedError, require
from qednet._support.options import MAIN, Between, Option, Parsed, Switch, Values, Whole, option
from qednet._support.wording import arg
from qednet.data.options import TESTING
from qednet.targets import TargetOptions
from qednet.targets.options import TARGET

if TYPE_CHECKING:
    from qednet.model import Anomaly, Model
    from qednet.targets import Target

_ERRORS = "Which errors matter"
# The settings that a retraining takes. Its design has settled the others.
RETRAINING = "class_weight", "max_fpr", "ordered", "independent", "folds", "seed", "n_jobs"
RETRAINING_EFFORT = Option(
    "effort", None, Between(0), "Multiplies the work.  [default: that of the last training]", metavar="E"
)


def _class_weight(text: str) -> dict[str, float] | str | None:
    if text.lower() in ("balanced", "none"):
        return "balanced" if text.lower() == "balanced" else None
    pairs = (pair.rsplit("=", 1) for pair in text.split(","))
    return {label.strip(): float(weight) for label, weight in pairs}


@dataclass(frozen=True)
class Settings(TargetOptions, heading="Training"):
    q_nodes: int | Literal["auto"] = option(
        "auto", Whole(1, word="auto"), "Threshold units in the Q-layer.", "-m", "--q-nodes", metavar="M"
    )
    bits: int = option(
        4, Whole(1, limits.MAX_WEIGHT_BITS), "Bits a weight; under --luts, the most.", "-k", "--bits"
    )
    input_bits: int | None = option(
        None,
        Whole(1, limits.MAX_INPUT_BITS),
        "The most bits a feature.  [default: 8; 12 where a single net needs them; 16 for a number]",
    )
    refine: bool = option(
        True, Switch(), "Refine the k-means Q-layer against the labels.", "--refine/--no-refine"
    )
    clusters: int | None = option(
        None, Whole(1), "Form C clusters a class, and keep boundaries out of them.", metavar="C"
    )
    luts: int | Literal["auto"] | None = option(
        None,
        Whole(1, word="auto"),
        "Find the most accurate net within N LUTs; or with auto, the smallest that is about as good as any.",
        heading=MAIN,
    )
    gates: int | Literal["auto"] | None = option(
        None,
        Whole(1, word="auto"),
        "With --target threshold, the budget in gates, as for --luts.",
        heading=TARGET,
    )
    input_type: str | Mapping[str, str] | None = option(
        None,
        Values(),
        "How the columns reach the chip, such as u8, s12, s16.10 or auto. The encoder is then counted.",
        metavar="TYPE[,COLUMN=TYPE...]",
        heading=MAIN,
    )
    output_type: str | None = option(
        None,
        Values(),
        "The label is a number, and y has this type, such as u12, s16.8 or auto.",
        metavar="TYPE",
        heading=MAIN,
    )
    window: int | None = option(
        None,
        Whole(1, limits.MAX_WINDOW),
        "The rows are samples in time. Answer after each N of them.",
        heading=MAIN,
    )
    hop: int | None = option(
        None,
        Whole(1, limits.MAX_WINDOW),
        "After the first window, answer every H samples.",
        metavar="H",
        heading="Recordings",
    )
    events: bool = option(
        False,
        Switch(),
        "Labels other than --background mark events. Answer once for each, within N samples.",
        heading="Recordings",
    )
    trigger: Any = option(  # noqa: RUF009 (it makes a field)
        None,
        Values(),
        "With --events, keep this model's trigger and gate, so that both answer together.",
        metavar="MODEL",
        heading="Recordings",
    )
    anomaly: bool = option(
        False, Switch(), "Learn from normal rows alone, and flag those unlike them.", heading=_ERRORS
    )
    max_inputs: int | None = option(None, Whole(1), "The most columns that the net may read.")
    latency_ns: float | None = option(
        None, Between(0), "Under --luts, the longest estimated time from the port to y.", metavar="NS"
    )
    pipeline: int | str | None = None  # the stages that the design will have, since registers may take cells
    clock_mhz: float | None = None  # with one, `latency_ns` is that of the pipeline which reaches it
    earlier: "Model | None" = None  # whose classes and input port the new model keeps
    keeps_wiring: bool = False  # whether it also keeps all else that no load can change
    reloadable: bool = option(
        False,
        Switch(),
        "Let the tables, thresholds, offsets and biases be written while the chip runs. See `qed retrain`.",
        heading=TARGET,
    )
    effort: float = option(1.0, Between(0), "Multiplies the work of the search under --luts.", metavar="E")
    teacher: Any = option(  # noqa: RUF009 (it makes a field)
        None, Values(), "A trained model to follow: a file of XGBoost, LightGBM or ONNX.", metavar="FILE"
    )
    shape: str | int | tuple[int, ...] | None = option(
        None, Values(), "Under --luts: the columns are an image, or a window of a signal.", metavar="28x28|64"
    )
    n_jobs: int | None = option(
        None, Whole(-1), "Threads for the search.  [default: one a core]", "-j", "--jobs"
    )
    class_weight: Mapping[Any, float] | Literal["balanced"] | None = option(
        None,
        Parsed(_class_weight, "balanced or a list such as signal=5,noise=1"),
        "How much an error on each class counts.",
        metavar="balanced|LABEL=W,...",
        heading=_ERRORS,
    )
    max_fpr: float | None = option(
        None,
        Between(0, 1),
        "With two classes or --anomaly, the false-positive rate to stay under.",
        metavar="RATE",
        heading=_ERRORS,
    )
    positive: bool | int | float | str | None = option(
        None,
        Values(),
        "Of two classes, the one to detect.  [default: the second]",
        metavar="LABEL",
        heading=_ERRORS,
    )
    background: bool | int | float | str | None = option(
        None, Values(), "The label of the rows in which nothing happens.", metavar="LABEL", heading=_ERRORS
    )
    ordered: bool = option(
        False,
        Switch(),
        "The rows are in time order. Test on the last ones, and give no guarantee.",
        heading=TESTING,
    )
    independent: bool = option(
        False,
        Switch(),
        "Vouch that the rows, or their groups, are independent, whatever they look like.",
        heading=TESTING,
    )
    folds: int | None = option(
        None,
        Whole(0),
        "With groups, the folds of a cross-validated estimate.  [default: 5; for a stream, 0]",
        heading=TESTING,
    )
    seed: int = option(0, Whole(0), "Seeds all that is drawn at random.", argument="random_state")

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            not (self.ordered and self.independent),
            f"{arg('ordered')} says that the rows depend on one another, and {arg('independent')} that "
            "they do not. Give only one.",
        )
        require(self.n_jobs != 0, f"{arg('n_jobs')} must be at least 1, or -1 for one a core")
        require(
            self.shape is None or self.max_inputs is None,
            f"{arg('shape')} needs every column, so it cannot go with {arg('max_inputs')}",
        )

    def chosen(self, earlier: "Target | None" = None) -> "Target":
        from qednet.targets.reloadable import reloadable  # slow to import

        target = super().chosen(earlier)
        if not self.reloadable:
            return target
        require(
            target.lut_inputs, f"{arg('reloadable')} needs an FPGA, since threshold gates have fixed weights"
        )
        return reloadable(target.fpga)

    @property
    def budget(self) -> int | str | None:
        """In the target's cells. With one, a search chooses the shape of the net."""
        return self.luts or self.gates

    @property
    def first(self) -> "Model | None":
        """In a retraining, the model that the design powers up with."""
        return self.forerunner if self.keeps_wiring else None

    @property
    def forerunner(self) -> "Model | None":
        """The earlier model that learned a part of this one: its wiring, or the codes on its port x."""
        if self.earlier and (self.keeps_wiring or not self.earlier.net.samples):
            return self.earlier.first or self.earlier
        return None

    @property
    def code_bits(self) -> int:
        """The most bits in a code that planes are learned on."""
        return self.input_bits or limits.DEFAULT_INPUT_BITS

    @property
    def numeric(self) -> bool:
        """Whether the label is a number."""
        return self.output_type is not None

    @property
    def normal(self) -> "Anomaly | None":
        """For a detector of anomalies, what tells a reader which rows are normal."""
        from qednet.model import Anomaly  # slow to import

        return Anomaly(self.background) if self.anomaly else None

    @property
    def event_background(self) -> object:
        return self.background if self.events else None

    @property
    def threads(self) -> int:
        from joblib import cpu_count  # slow to import

        return self.n_jobs if self.n_jobs and self.n_jobs > 0 else cpu_count()

    def _check_for_numbers(self) -> None:
        flag = arg("output_type")
        require(self.chosen().lut_inputs, f"{flag} needs adders, so the target must be an FPGA")
        for_classes = (
            "class_weight",
            "max_fpr",
            "positive",
            "q_nodes",
            "refine",
            "clusters",
            "teacher",
            "shape",
        )
        for misplaced in self.given(*for_classes, "bits"):
            raise QedError(f"{misplaced} is for classes, and cannot go with {flag}")

    def _check_for_anomalies(self) -> None:
        flag = arg("anomaly")
        for_labels = "output_type", "class_weight", "positive", "q_nodes", "refine", "clusters", "teacher"
        for misplaced in self.given(*for_labels, "shape", "folds"):
            raise QedError(f"{misplaced} is for learning labels, and cannot go with {flag}")
        require(not self.max_inputs, f"{flag} checks every column, so it cannot go with {arg('max_inputs')}")
        require(
            not self.reloadable or self.input_type,
            f"{flag} with {arg('reloadable')} needs {arg('input_type')}, within which its limits can move",
        )
        budget = self.declared[self.chosen().budget_option].name
        require(
            self.budget != "auto",
            f"{arg(budget, 'auto')} goes by accuracy, which {flag} cannot measure. Give a number.",
        )
        require(
            not self.earlier or self.input_type,
            f"{flag} chooses its codes anew, so {arg('socket')} needs a design with {arg('input_type')}",
        )

    def _check_for_events(self) -> None:
        flag = arg("events")
        require(not self.anomaly, f"{flag} learns from marks, and {arg('anomaly')} from none. Give only one.")
        require(self.window, f"{flag} needs {arg('window')}: the most samples from a mark to its answer")
        require(
            self.background is not None,
            f"{flag} needs {arg('background')}: the label of the samples that mark no event",
        )
        for misplaced in self.given("hop", "max_fpr", "positive"):
            raise QedError(f"{misplaced} is for answers at fixed times, and cannot go with {flag}")
        require(
            not self.reloadable, f"{arg('reloadable')} cannot load a trigger, so it cannot go with {flag}"
        )
        require(not self.earlier, f"a design for {flag} cannot keep an earlier one's ports")

    def for_one_trainer(self) -> "Settings":
        """Itself, unless it holds an option that its target, or the trainer that it chooses, would ignore."""
        target = self.chosen()
        if self.events:
            self._check_for_events()
        else:
            require(self.trigger is None, f"{arg('trigger')} needs {arg('events')}")
        if self.reloadable and self.budget is None:
            for misplaced in self.given("q_nodes", "refine", "clusters"):
                raise QedError(f"{misplaced} is for a single QED net, and {arg('reloadable')} needs a search")
            return replace(self, luts=target.fpga.reloadable_luts(bool(self.window))).for_one_trainer()
        if self.window:
            require(self.input_type, f"{arg('window')} needs the samples' type; give {arg('input_type')}")
            require(target.lut_inputs, f"{arg('window')} needs flip-flops, so the target must be an FPGA")
            for_rows = "q_nodes", "refine", "clusters", "shape", "max_inputs", "teacher"
            for misplaced in self.given(*for_rows, *["latency_ns"] * (not self.earlier)):
                raise QedError(f"{misplaced} is for rows of features, and cannot go with {arg('window')}")
        else:
            require(not self.hop, f"{arg('hop')} is the step between windows; give {arg('window')}")
        budget = self.declared[target.budget_option]
        if target.budget_option == "gates":
            for misplaced in self.given("luts", "latency_ns"):
                raise QedError(f"{misplaced} is for an FPGA. Threshold gates are limited by {budget}.")
        elif self.gates:
            raise QedError(f"{arg('gates')} counts threshold gates; give {arg('target', 'threshold')}")
        if isinstance(self.budget, int):
            target.check_fit(self.budget, "the budget")
            loader = target.fpga.loading.loader * (self.reloadable and not self.keeps_wiring)
            require(self.budget > loader, f"{budget} is {self.budget}, and the loader alone takes {loader}")
        require(
            self.anomaly or self.events or self.background is None,
            f"{arg('background')} needs {arg('anomaly')} or {arg('events')}",
        )
        if self.anomaly:
            self._check_for_anomalies()
        elif self.output_type is not None:
            self._check_for_numbers()
        elif self.budget is None and not self.window:
            for misplaced in self.given("effort", "latency_ns", "shape"):
                raise QedError(f"{misplaced} is for the search under a budget; give {budget}")
        else:
            for misplaced in self.given("q_nodes", "refine", "clusters"):
                raise QedError(
                    f"{misplaced} is for a single QED net, but {budget} chooses the shape itself. "
                    "Give only one."
                )
        if self.window and self.pipeline is None:
            return replace(self, pipeline="auto", clock_mhz=self.clock_mhz or target.fpga.stream_clock_mhz)
        return self
