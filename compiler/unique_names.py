"""Unique name generation, to map the scopes of a source program onto the machine's flat namespace."""

from collections.abc import Container


class UniqueNames:
    """Allocates names that are neither `reserved` nor already allocated: `x`, then `x_2`, `x_3`, ..."""

    def __init__(self, reserved: Container[str] = (), separator: str = "_") -> None:
        self._reserved, self._separator = reserved, separator
        self._suffix_counts: dict[str, int] = {}

    def allocate_name(self, base_name: str) -> str:
        name = base_name
        while name in self._suffix_counts or name in self._reserved:
            self._suffix_counts[base_name] = self._suffix_counts.get(base_name, 1) + 1
            name = f"{base_name}{self._separator}{self._suffix_counts[base_name]}"
        self._suffix_counts[name] = 1
        return name
