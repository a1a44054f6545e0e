"""Whether OpenCL may now use memory that it shares with another API."""

from collections.abc import Iterable

from .target import Target


class Ownership:
    """Of one external allocation. Its sub-buffers, and the images over it, have the same one."""

    def __init__(self, opengl_object: str | None = None) -> None:
        """`opengl_object` names it in messages. OpenGL's are acquired by commands of their own."""
        self.opengl_object, self.is_acquired = opengl_object, False
        # This outlasts `is_acquired` if the driver could not be given the release.
        self.needs_release = False
        self.queues: set[Target] = set()  # that have used it since the driver acquired it

    def end_turn(self) -> None:
        self.is_acquired = False
        if not self.needs_release:
            self.queues = set()

    def check(self, queue: Target) -> None:
        """Hear that `queue` is about to use it."""
        if self.is_acquired:
            self.queues.add(queue)
            return
        if self.opengl_object:
            raise ValueError(
                f"{self.opengl_object} can be used only inside `with gl.acquired(queue, it):`"
            )
        raise ValueError(
            "the memory is external, and the other API has it now; use it inside"
            " `with queue.acquired(buffer):`"
        )


def ownerships_of(uses: Iterable[object]) -> list[Ownership]:
    return [own for each in uses if (own := getattr(each, "ownership", None))]


def check_acquired(queue: Target, uses: Iterable[object]) -> None:
    for each in uses:
        if ownership := getattr(each, "ownership", None):
            ownership.check(queue)
