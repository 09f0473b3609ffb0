"""The layout of a run's single memory mapping, in which regions are reserved during code generation."""

import attrs

from spacebound.machine.jit.llvm.ir import READ_ONLY, IRFunction, Pointer, Word

HUGE_PAGE_WORDS = 2**18


@attrs.frozen
class Region:
    """A range of words in the zero-initialised mapping. Each region is its own alias class."""

    start: int
    word_count: int

    def get_pointer(self, builder: IRFunction) -> Pointer:
        return builder.memory.with_alias_class(self).offset_by(self.start)

    def emit_load(self, builder: IRFunction) -> Word:
        return self.get_pointer(builder).load()

    def emit_store(self, builder: IRFunction, value: Word | int) -> None:
        self.get_pointer(builder).store(value)

    def get_read_only_pointer(self, builder: IRFunction) -> Pointer:
        """Return a pointer for invariant loads, for a region that the host fills before the run."""
        return self.get_pointer(builder).with_alias_class(READ_ONLY)


class MemoryMap:
    """A bump allocator of regions. Small regions share the first pages, and a large one is page-aligned."""

    _SMALL_ZONE_WORDS = 2**13
    _PAGE_WORDS = 2**9

    def __init__(self) -> None:
        self._next_small_offset = self._PAGE_WORDS
        self.word_count = self._SMALL_ZONE_WORDS
        self.named_regions: dict[object, Region] = {}
        self.huge_page_regions: list[Region] = []

    def get_or_reserve(self, name: object, word_count: int = 1) -> Region:
        """Return the region called `name`, reserving it on first use."""
        if name not in self.named_regions:
            self.named_regions[name] = self.reserve_region(word_count)
        return self.named_regions[name]

    def reserve_huge_pages(self, word_count: int, filled: int | None = None) -> Region:
        """Reserve a region with huge pages for the first `filled` words (default: all), which are likely to be used."""
        filled = word_count if filled is None else filled
        if filled < 2**16:
            return self.reserve_region(word_count)
        self.word_count += -self.word_count % HUGE_PAGE_WORDS
        self.huge_page_regions.append(Region(self.word_count, filled + -filled % HUGE_PAGE_WORDS))
        return Region(self.reserve_region(max(word_count, self.huge_page_regions[-1].word_count)).start, word_count)

    def reserve_region(self, word_count: int = 1) -> Region:
        if word_count <= 64 and self._next_small_offset + word_count <= self._SMALL_ZONE_WORDS - self._PAGE_WORDS:
            self._next_small_offset += word_count
            return Region(self._next_small_offset - word_count, word_count)
        # Loops over cells read whole vectors, so there is padding on both sides of every region.
        start = self.word_count
        self.word_count += (word_count // self._PAGE_WORDS + 2) * self._PAGE_WORDS
        return Region(start, word_count)
