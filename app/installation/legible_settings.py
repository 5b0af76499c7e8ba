"""What can still be read of a `.env` that is refused: its secrets must stay hidden, and its alerts go out."""

import io

from app.installation import environment
from app.system.errors import BadInput
from app.system.files import decode_text


def legible_settings() -> dict[str, str]:
    """As `environment.everything`, without the lines that can't be read."""
    try:
        return environment.everything()
    except BadInput:
        return _legible_lines() | environment.from_process()


def _legible_lines() -> dict[str, str]:
    from dotenv.parser import parse_stream

    try:
        with environment.env_file().open("rb") as file:
            text = decode_text(file.read(environment.MAX_ENV_FILE_BYTES))
    except OSError:
        return {}
    lines = parse_stream(io.StringIO(text))
    return {line.key.upper(): line.value.strip() for line in lines if line.key and line.value and line.value.strip()}
