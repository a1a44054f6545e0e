"""OpenCL as the specification has it: one function for each command, and errors as returned codes.

Every call is checked first. One that the arguments alone show to be wrong never reaches the
driver: it returns the specification's code, and `last_refusal()` says why.
"""

from .generated.api import *  # noqa: F403
from .generated.api import __all__ as __all__
