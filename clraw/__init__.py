"""OpenCL as the specification has it: one function for each command, and errors as returned codes.

Every call is checked first. One that the arguments alone show to be wrong never reaches the
driver: it returns the specification's code, and `last_refusal()` says why.
"""

__version__ = "0.1.0"  # clobj and pyproject.toml take theirs from here

TYPE_CHECKING = False  # as typing has it, which is slow to import
if TYPE_CHECKING:
    from . import testing as testing
    from .generated.api import *  # noqa: F403
    from .generated.api import __all__ as __all__
else:
    from ._runtime.namespace import find as __getattr__  # noqa: F401
    from ._runtime.namespace import names as __dir__  # noqa: F401

    del TYPE_CHECKING
