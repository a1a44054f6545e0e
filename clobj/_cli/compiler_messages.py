"""Reads the messages out of any driver's build log, and shows them as editors expect."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .._compiler.logs import line_of

SEVERITY = r"(?:fatal )?(?P<severity>error|warning|note): "
PLACE = r"(?P<file>\S.*?):(?P<line>\d+):(?P<column>\d+): "
# PoCL's order, clang's, and a message about no place.
FORMS = [re.compile(f"{start}(?P<text>.*)") for start in (SEVERITY + PLACE, PLACE + SEVERITY)]
FORMS.append(re.compile(SEVERITY + "(?P<text>.*)"))


class Message(NamedTuple):
    severity: str
    text: str
    file: str = ""
    line: int = 0
    column: int = 0  # in bytes of UTF-8, from 1

    def shown(self, program: str) -> str:
        if not self.file:
            return f"{program}: {self.severity}: {self.text}"
        lines = [f"{shortened(self.file)}:{self.line}:{self.column}: {self.severity}: {self.text}"]
        if code := line_of(self.file, self.line, ()):
            before = code.encode()[: max(self.column - 1, 0)].decode(errors="ignore")
            lines += [f"{self.line:>5} | {code}", "      | " + re.sub(r"[^\t]", " ", before) + "^"]
        return "\n".join(lines)


def shortened(file: str) -> str:
    """Drivers get folders in full, and so name headers in full."""
    with suppress(ValueError, OSError):
        return str(Path(file).relative_to(Path.cwd()))
    return file


def message_of(line: str) -> Message | None:
    for form in FORMS:
        if found := form.match(line):
            parts = found.groupdict()
            numbers = (int(parts.get(name, 0)) for name in ("line", "column"))
            return Message(parts["severity"], parts["text"], parts.get("file", ""), *numbers)
    return None


def messages_in(log: str) -> list[Message]:
    """Those of an explained log, in order. PoCL repeats the preprocessor's, so each comes once."""
    kept: list[Message] = []
    seen, is_repeat = set(), False
    for message in filter(None, map(message_of, log.split("\n"))):
        if message.severity != "note":  # which belongs to the message before it
            is_repeat = message in seen
            seen.add(message)
        if not is_repeat:
            kept.append(message)
    return kept
