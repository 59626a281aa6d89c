"""The terminal: results go to stdout, progress to stderr, and no text is ever read as markup."""

import io
import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
from rich.cells import cell_len
from rich.console import Console

from qednet._support.progress import Progress, silent

# Control characters, line breaks, surrogates, and the marks that reorder the text after them.
_ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

# A file or a pipe gets UTF-8, since Windows would give it a code page that lacks most labels. A label that a
# terminal's encoding lacks must not end the command.
if isinstance(sys.stdout, io.TextIOWrapper):
    sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def printable(value: object) -> str:
    """A user's label or name on one line, with control characters shown and not obeyed."""
    return _ACTIVE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(value))


def print_json(result: Any) -> None:
    click.echo(json.dumps(result, indent=2, allow_nan=False))


def aligned(lines: Sequence[Sequence[str]]) -> Iterator[str]:
    """Columns that are never cut to fit the terminal, since a cut count would be a wrong one."""
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        yield "  ".join([line[0] + gaps[0], *map(str.__add__, gaps[1:], line[1:])])


def print_grid(lines: Sequence[Sequence[str]]) -> None:
    """Nothing, if there are no lines."""
    if lines:
        click.echo("\n".join(["", *aligned(lines)]))


@contextmanager
def progress_bar(log_steps: bool = False) -> Iterator[Progress]:
    """A bar on a terminal. Elsewhere nothing, or with `log_steps` a line for each step."""
    stderr = Console(stderr=True)
    if not stderr.is_terminal:
        yield _step_logger() if log_steps else silent
        return

    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=stderr, transient=True, redirect_stdout=False) as bar:
        # The total is never reached, since a finished task's clock would stop for the steps that follow.
        task = bar.add_task("", total=1.001)
        yield lambda step, fraction: bar.update(task, description=step, completed=fraction)


def _step_logger() -> Progress:
    seen = set()

    def log(step: str, fraction: float) -> None:
        if step not in seen:
            seen.add(step)
            click.echo(f"{step}...", err=True)

    return log
