"""Lets a process that is told to end clean up first, as it does after Ctrl-C."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _Ending(BaseException):
    pass


@contextmanager
def orderly_ending() -> Iterator[None]:
    """SIGTERM or SIGHUP unwinds the block, and only then ends the process.

    A signal that the program handles or ignores, as under nohup, is left to it. Python gives signals to the
    main thread alone, and only between calls of compiled code, so keep such calls in the block short.
    """
    in_main_thread = threading.current_thread() is threading.main_thread()
    fatal = [ending for ending in _ENDINGS if in_main_thread and signal.getsignal(ending) == signal.SIG_DFL]
    received: list[int] = []

    def unwind(ending: int, frame: object) -> None:
        received.append(ending)
        if len(received) == 1:  # a second must not cut the cleaning short
            raise _Ending

    try:
        for ending in fatal:
            signal.signal(ending, unwind)
        yield
    finally:
        for ending in fatal:
            signal.signal(ending, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
            raise SystemExit(128 + received[0])  # a container's first process outlives that signal
