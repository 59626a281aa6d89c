"""All that a search is taught and judged on, as drawn from one teacher."""

from dataclasses import dataclass

from qednet.learn.chunks import in_chunks
from qednet.learn.shapes.dense import Lesson
from qednet.learn.shapes.distillation import Pool
from qednet.learn.shapes.finished_vote import calibrate
from qednet.model import Calibration, Net, oracle


@dataclass(frozen=True)
class Course:
    pool: Pool
    lesson: Lesson | None  # if dense planes may be tried. It then judges, since the pool cannot read them

    def accuracy(self, net: Net) -> float:
        """What the teacher expects of the net."""
        return self.lesson.accuracy(net) if self.lesson else self.pool.judge(net)

    def calibration(self, net: Net) -> Calibration:
        pool, lesson = self.pool, self.lesson
        codes = oracle.codes_of(net, lesson.judged_rows) if lesson else pool.codes_for(net, pool.judged)
        targets = lesson.judged_targets if lesson else pool.judged.targets.T
        return calibrate(in_chunks(oracle.scores, net, codes), targets)
