"""What a program is made of."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from . import includes
from .source import Source, absolute


class Recipe(NamedTuple):
    """All that it takes to make a program again, in another context or another process."""

    kind: str  # "source", "binaries", "il", "builtin", "link" or "foreign"
    inputs: tuple[Any, ...] = ()  # Sources, bytes, names, or the Recipes that are linked
    step: str = ""  # "build", "compile" or "link", once one has begun
    words: tuple[str, ...] = ()
    folders: tuple[str, ...] = ()
    headers: tuple[Source, ...] = ()
    files: tuple[Source, ...] = ()  # what it included, as that was at the time

    @property
    def sources(self) -> tuple[Source, ...]:
        return self.inputs if self.kind == "source" else ()

    @property
    def title(self) -> str:
        return ", ".join(source.name for source in self.sources) or "the program"

    @property
    def texts(self) -> list[str]:
        """What the driver is handed, as against what it reads from files."""
        return ["\n".join(s.text for s in self.sources), *(h.text for h in self.headers)]

    def with_files(self) -> Self:
        own_folders = (absolute(s.folder) for s in self.sources if s.folder is not None)
        folders = [*dict.fromkeys([*own_folders, *self.folders])]
        files = includes.portable(self.texts, folders) if folders else ()
        return self._replace(folders=tuple(folders), files=files)

    @contextmanager
    def included(self, again: bool) -> Iterator[includes.Includes]:
        """What a build would read now. Done `again`, copies of `files` come first."""
        contents = {file.name: file.text.encode() for file in self.files} if again else {}
        with includes.written(contents) as copies:
            yield includes.find_includes(self.texts, [*copies, *self.folders], *copies)


class Unit(NamedTuple):
    """A source that was compiled, with the files that it could include at the time."""

    recipe: Recipe
    includes: includes.Includes

    @property
    def texts(self) -> list[str]:
        return [*self.recipe.texts, *(file.text for file in self.includes.files.values())]


def is_executable(recipe: Recipe) -> bool:
    return recipe.step in ("build", "link") and "-create-library" not in recipe.words
