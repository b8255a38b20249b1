"""Checks that the music model is installed. Downloads nothing."""

import os
from collections.abc import Iterator

from patsd.audio.embedding.installation import MODEL_FILE_NAME, MODEL_NAME, is_model_installed
from patsd.service.doctor.check_result import CheckContext, CheckResult, make_note, make_ok


def check_music_model(context: CheckContext) -> Iterator[CheckResult]:
    directory = context.settings.model_directory
    if context.settings.embedding == "off":
        yield make_ok("the music model is turned off")
    elif is_model_installed(directory):
        yield make_ok(f"the music model {MODEL_NAME} is in {directory}")
    else:
        state = "is damaged or unreadable in" if os.path.lexists(directory / MODEL_FILE_NAME) else "is not in"
        effect = "new songs get no predicted tags and are matched less well"
        yield make_note(f"the music model {MODEL_NAME} {state} {directory}, so {effect}", "patsd models")
