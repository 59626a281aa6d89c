"""The base of every part of a model."""

import msgspec


class Part(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """Immutable, comparable and checked when made. Its attributes are its keys in model.json."""
