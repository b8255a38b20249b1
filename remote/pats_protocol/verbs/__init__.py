"""The verb registry. It drives validation, dispatch, the `pats` command line and the generated reference."""

from importlib import import_module
from pkgutil import iter_modules

from pats_protocol.verbs.verb import Verb

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

VERBS: dict[str, type[Verb]] = {verb_type.get_name(): verb_type for verb_type in Verb.__subclasses__()}

__all__ = ["VERBS", "Verb"]
