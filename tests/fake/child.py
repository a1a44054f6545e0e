"""A Python that runs under AddressSanitizer on the fake driver, and calls what it is sent.

A loader reads its variables once, and an overrun ends the process, so neither can be the tests'.
"""

import faulthandler
import os
import pickle
import subprocess
import sys
import tempfile
import traceback

from ..drivers import CHOOSERS, ROOT


class Crash(AssertionError):
    """The child ended; the message is what it printed."""


class Child:
    def __init__(self, variables):
        self.variables = dict.fromkeys(CHOOSERS) | variables
        self.process = None

    def start(self):
        self.errors = tempfile.TemporaryFile()  # noqa: SIM115
        merged = os.environ | self.variables
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            env={name: str(value) for name, value in merged.items() if value is not None},
            cwd=ROOT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.errors,
        )

    def __call__(self, function, *arguments):
        """Return `function(driver, *arguments)`, as computed in the child."""
        if self.process is None:
            self.start()
        pickle.dump((function, arguments), self.process.stdin)
        self.process.stdin.flush()
        try:
            failure, result = pickle.load(self.process.stdout)
        except EOFError:
            raise Crash(self.stop()[:6000]) from None
        if failure:
            raise AssertionError(failure)
        return result

    def stop(self):
        """End the child, and return what it printed."""
        if self.process is None:
            return ""
        process, self.process = self.process, None
        process.communicate()
        with self.errors:
            self.errors.seek(0)
            return self.errors.read().decode(errors="replace")


def serve():
    from .driver import Driver

    faulthandler.enable()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    driver = Driver()
    while sys.stdin.buffer.peek(1):
        function, arguments = pickle.load(sys.stdin.buffer)
        try:
            reply = (None, function(driver, *arguments))
        except BaseException:  # pytest's failures are not Exceptions
            reply = (traceback.format_exc(), None)
        pickle.dump(reply, replies)
        replies.flush()


if __name__ == "__main__":
    serve()
