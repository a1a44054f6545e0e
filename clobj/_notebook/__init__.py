"""The IPython extension. It works through the shell that it is given, and imports no IPython."""

from typing import Any

from .._base.wrapper import named_in
from .displays import register_displays
from .magic import register_magic


@named_in("clobj")
def load_ipython_extension(ipython: Any) -> None:
    """Add the cell magic `%%opencl`, and displays of devices and arrays.

    IPython and Jupyter call this for `%load_ext clobj`.

    Args:
        ipython: The running shell.

    Raises:
        TypeError: `ipython` is no IPython shell, as where `get_ipython()` gave None.
    """
    if not hasattr(ipython, "register_magic_function"):
        raise TypeError("this needs a running IPython shell; in one, write `%load_ext clobj`")
    register_magic(ipython)
    register_displays(ipython.display_formatter.formatters)
