"""Environment variables that turn off something that is on by default."""

import os

ON, OFF = ("", "1", "on", "true", "yes"), ("0", "off", "false", "no")


def is_on(variable: str, subject: str, remark: str = "") -> bool:
    """`subject` is what it turns off, and `remark` ends the error for any other value."""
    text = os.environ.get(variable, "")
    word = text.strip().lower()
    if word not in ON + OFF:
        cure = f"set it to 0 to turn {subject} off, or to 1"
        raise ValueError(f"{variable} is {text!r}; {cure}" + (remark and f". {remark}"))
    return word in ON
