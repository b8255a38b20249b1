"""The text of `pats --help`: examples, then the verbs grouped by task."""

import shutil
import textwrap
from collections.abc import Mapping

VERB_GROUPS = {
    title: names.split()
    for title, names in {
        "play music": "start status play pause toggle stop next previous seek volume mute sleep alarm",
        "say what you think": "like reject undo ban context",
        "queue and playlists": "queue enqueue remove move clear history playlists save",
        "find music": "search browse stations playlist journey",
        "see and change what it has learned": (
            "why rules report verdicts limit rename forget judge learn stickers rate ratings unrate"
        ),
        "speech": "say hush speech",
        "library": "song edit lookup rescan import export",
        "remotes": "panel rollers rooms invite pair remotes revoke completion",
    }.items()
}
HIDDEN_VERBS = ("admit", "cover", "swarm")
"""Only programs use these. They are absent from the help and from shell completion."""

EXAMPLES = {
    "pats": "what is playing",
    "pats start so what": "play a song, then what goes with it",
    "pats reject": "not this one; it learns why",
    "pats context dinner": "learn for another occasion",
    "pats volume +5": "a little louder",
    "pats start --help": "the arguments of a verb",
}
MIN_WIDTH, MAX_WIDTH = 40, 120


def format_overview(summaries: Mapping[str, str]) -> str:
    """Format the first sentence of each verb's summary. A grouped verb that is not in `summaries` is omitted."""
    sections = {"examples": EXAMPLES} | {
        title: {name: summaries[name].partition(". ")[0].removesuffix(".") for name in names if name in summaries}
        for title, names in VERB_GROUPS.items()
    }
    width = max(MIN_WIDTH, min(shutil.get_terminal_size().columns, MAX_WIDTH))
    verb_width = max(map(len, summaries))
    return "\n\n".join(
        _format_section(title, rows, max(verb_width, *map(len, rows)), width) for title, rows in sections.items()
    )


def _format_section(title: str, rows: Mapping[str, str], name_width: int, width: int) -> str:
    lines = [f"{title}:"]
    for name, description in rows.items():
        indent = f"  {name:{name_width}}  "
        lines += textwrap.wrap(description, width, initial_indent=indent, subsequent_indent=" " * len(indent))
    return "\n".join(lines)
