"""Messages name the command line's flags. A caller from Python gets the names of its arguments instead."""

import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from qednet._support.errors import QedError

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_ARGUMENTS = {"-o": "folder", "--seed": "random_state", "--group": "groups", "--raw-unsigned": "raw_signed"}
_FLAGS = (
    "bits bus-width class-weight clock-mhz clusters device effort gates group independent input-bits "
    "input-type interface language latency-ns luts max-fan-in max-fpr max-inputs max-weight mismatch name "
    "ordered pipeline positive raw-signed raw-unsigned raw-width sample-weight scores seed simulator speed "
    "style target teacher threshold-port timeout"
)
_FLAG = rf"(?<![\w'\"-])(?:-o|--(?:{'|'.join(_FLAGS.split())}))(?![\w-])"
_BOTH_NAMES = re.compile(r"(?<=\w) \(--?[a-z][a-z/-]*\)")
_WITH_VALUE = re.compile(rf"({_FLAG})(?: (?:(\d+)|(auto|axis|axil|ecp5|threshold|vhdl)|MHZ|BITS)\b)?")


def python_wording(message: str) -> str:
    def argument(found: re.Match[str]) -> str:
        flag, number, word = found.groups()
        name = _ARGUMENTS.get(flag) or flag[2:].replace("-", "_")
        return f"{name}={number or repr(word)}" if number or word else name

    return _WITH_VALUE.sub(argument, _BOTH_NAMES.sub("", message))


def in_python_terms(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For the public functions that the command line does not call."""

    @wraps(function)
    def reworded(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        try:
            return function(*args, **kwargs)
        except QedError as error:
            error.args = (python_wording(str(error)),)
            raise

    return reworded
