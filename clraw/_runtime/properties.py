"""Property lists: names, each followed by a value or by a list of its own, and then 0."""

from ..generated.tables import SUBLIST_ENDS

WORD = 2**64  # one end marker is -1 in a signed list, and all ones in an unsigned one


class PropertyList(list[int]):
    def __init__(self, items: list[int]) -> None:
        super().__init__(items)
        self.entries: list[tuple[int, list[int]]] = []
        self.terminated = False
        rest = iter(items)
        for name in rest:
            if name == 0:
                self.terminated = True
                break
            values = []
            for value in rest:
                if name not in SUBLIST_ENDS:
                    values.append(value)
                    break
                if value % WORD == SUBLIST_ENDS[name]:
                    break
                values.append(value)
            self.entries.append((name, values))

    def padded(self) -> list[int]:
        """With spare zeros, for a driver that reads a sub-list it does not know as pairs."""
        return [*self, 0, 0]

    def values(self, name: int) -> list[int]:
        return next((values for key, values in self.entries if key == name), [])
