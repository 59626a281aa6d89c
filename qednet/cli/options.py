"""Makes flags of the options that the library declares, and holds those that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import click

from qednet._support.options import MAIN, Choice, Option, Options, Several, Switch
from qednet.backends.hdl.options import FOLDER
from qednet.data.options import TRAINING_ONLY, Paths, ReadOptions

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


class Flag(click.Option):
    def __init__(self, *args: Any, heading: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heading = heading


def together(*decorators: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, outer: outer(inner), reversed(decorators), command)


def _flag(declared: Option) -> Decorator:
    values = declared.values

    def parse(text: Any) -> Any:
        try:
            return values.parse(text) if isinstance(text, str) else text
        except ValueError:
            raise ValueError(f"{text!r} is not {values.allowed}") from None

    details: dict[str, Any] = {"is_flag": True}
    if isinstance(values, Choice):
        details = {"type": click.Choice(values.words), "show_default": True}
    elif isinstance(values, Several):
        details = {"multiple": True, "metavar": declared.metavar}
    elif not isinstance(values, Switch):
        details = {"type": parse, "metavar": declared.metavar or "N", "show_default": True}
    return click.option(
        *declared.flags,
        declared.name,
        cls=Flag,
        default=declared.default,
        help=declared.help,
        heading=declared.heading,
        callback=lambda _context, _flag, value: declared.checked(value),
        **details,
    )


def flags(*declared: Option) -> Decorator:
    """Gives a command each of these options as an argument of its own."""
    return together(*map(_flag, declared))


def bundled(argument: str, make: Callable[..., Any], *names: str) -> Decorator:
    """In place of the arguments of these names, a command gets `make(**them)` as `argument`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapped(*args: Any, **values: Any) -> Any:
            bundle = make(**{name: values.pop(name) for name in names})
            return command(*args, **values, **{argument: bundle})

        return wrapped

    return decorate


def flags_of(options: type[Options], argument: str, *names: str) -> Decorator:
    """Gives a command these options as `argument`, with flags for those that are named, or else for all."""
    names = names or tuple(options.declared)
    return together(flags(*(options.declared[name] for name in names)), bundled(argument, options, *names))


def folder_option(default: str) -> Decorator:
    return flags(replace(FOLDER, help=f"{FOLDER.help}  [default: {default}]"))


design_argument = click.argument(
    "folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


def _as_paths(context: click.Context, parameter: click.Parameter, names: tuple[str, ...]) -> Paths | None:
    return Paths.of(names) if names else None


def data_argument(required: bool = True) -> Decorator:
    """Gives `data`: the files and folders of one table."""
    return click.argument("data", nargs=-1, required=required, callback=_as_paths)


def paths_option(*flags: str, help: str) -> Decorator:
    """As `data_argument`, for a command of the class `TableCommand`."""
    return click.option(*flags, multiple=True, callback=_as_paths, metavar="FILE...", help=help)


class TableCommand(click.Command):
    """A command that reads a table. It has so many flags that its help puts them under headings."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {MAIN: []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections.setdefault(getattr(parameter, "heading", MAIN), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Gives --test and --data all the files that follow them, as a shell expands `--test new/*.csv`.

        Otherwise all test files but the first would become training data, in silence.
        """
        spread, flag = [], None
        for before, argument in pairwise(["", *args]):
            if argument.startswith("-"):
                name = argument.partition("=")[0]
                flag = name if name in ("--test", "--data") else None
            elif flag and before != flag:
                spread.append(flag)
            spread.append(argument)
        if spread == args or self._has_its_argument(spread):
            return super().parse_args(ctx, spread)
        # The argument comes last, as in `qed build --test new.csv old.csv`.
        if len(spread) > len(args) + 1:
            raise click.UsageError("Give --test or --data after the other files, to tell them apart.", ctx)
        return super().parse_args(ctx, args)

    def _has_its_argument(self, args: list[str]) -> bool:
        trial = click.Context(self, resilient_parsing=True)
        super().parse_args(trial, list(args))
        names = [str(parameter.name) for parameter in self.params if isinstance(parameter, click.Argument)]
        return all(isinstance(trial.params.get(name), Path | Paths) for name in names)


test_option = paths_option(
    "--test", "test_path", help="Labelled rows to measure on, in place of held-out ones."
)

# Both give `read_options`. A command that applies a model takes the first, since the model fixes the columns.
file_options = flags_of(
    ReadOptions, "read_options", *(name for name in ReadOptions.declared if name not in TRAINING_ONLY)
)
table_options = flags_of(ReadOptions, "read_options")
