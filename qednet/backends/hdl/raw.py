"""The type of the samples that --raw-width takes, and what a model loses by it."""

import numpy as np

from qednet._support.errors import require, warn
from qednet._support.wording import arg
from qednet.backends.hdl.names import quoted
from qednet.backends.hdl.options import HardwareOptions
from qednet.model import Model, Net, SampleType, oracle

_MOST_LEVEL_BITS = 60  # of a sample that is shifted up, so that its weights fit 64 bits


def raw_type(net: Net, options: HardwareOptions) -> SampleType | None:
    """Unless the options say, it is unsigned, or two's complement if that reaches more of the codes."""
    if options.raw_width is None:
        return None
    require(
        not net.samples,
        f"this model has input types, so it takes samples already. Leave out {arg('raw_width')}.",
    )
    require(
        all(field.is_plain or options.raw_width + field.shift <= _MOST_LEVEL_BITS for field in net.fields),
        f"this model takes the logarithm of tiny fractions, but {arg('raw_width')} takes whole numbers. "
        "Train on the integer samples that the hardware will see.",
    )
    signs = (False, True) if options.raw_signed is None else (options.raw_signed,)
    return max((SampleType(options.raw_width, sign) for sign in signs), key=lambda raw: sum(_spans(net, raw)))


def warn_of_lost_codes(model: Model, raw: SampleType) -> None:
    fields, columns = model.net.fields, model.columns.inputs
    # A field's range is rounded up to a power of two, so the data may fill as little as half of it.
    if narrow := [
        f for f, span in zip(fields, _spans(model.net, raw), strict=True) if span < f.max_code // 2
    ]:
        warn(
            f"{raw.width}-bit {'signed' if raw.signed else 'unsigned'} samples reach under half of the range "
            f"that the model reads in {len(narrow)} of its features, such as "
            f"{quoted(columns[narrow[0].column].name)}. Check {arg('raw_width')} and {arg('raw_signed')}."
        )
    if fractional := [field for field in fields if field.shift > (field.mantissa or 0)]:
        warn(
            f"the model tells fractions apart in {len(fractional)} of its features, such as "
            f"{quoted(columns[fractional[0].column].name)}, but {arg('raw_width')} takes whole numbers. "
            "Train on the integer samples that the hardware will see."
        )


def _spans(net: Net, raw: SampleType) -> list[int]:
    """How far each code moves between the lowest sample and the highest."""
    ends = np.array([raw.lowest, raw.highest])
    return [int(np.ptp(oracle.encode_column(ends, field))) for field in net.fields]
