"""The visited set of a search: records in one heap, indexed by an open-addressing hash table on their keys.

A record is identified by its heap offset, and 0 is null. It holds two 32-bit links, the choice that led to it, and its
key. The key's first word holds the ID of the call that is being searched, and a code address.
"""

from spacebound.machine.jit.llvm.ir import IRFunction, LocalVariable, Pointer, Word
from spacebound.machine.jit.llvm.memory import MemoryMap

# The links: the next record in a queue or a list of outcomes, and the configuration at the previous choice.
NEXT_LINK, PARENT_LINK = 0, 1
CHOICE_OFFSET = 1

# The address in a key is that of an instruction, or `ACCEPT_ADDRESS`.
ADDRESS_BITS = 20
ACCEPT_ADDRESS = 2**ADDRESS_BITS - 1

MAX_KEY_WORDS = 2**20
_INITIAL_TABLE_BITS = 10
_HASH_MULTIPLIER = 0x9E3779B97F4A7C15


def emit_words_equal(builder: IRFunction, a: Pointer, b: Pointer, word_count: Word) -> Word:
    with builder.for_range(0, word_count) as i, builder.if_then(a[i].not_equals(b[i])):
        builder.emit_return(builder.make_bool(False))
    return builder.make_bool(True)


class RecordTable:
    """The heap has `2 * capacity_words` words, and the region of the hash tables has `capacity_words`.

    The table of 2**k entries starts at word 2**k of that region.
    """

    def __init__(self, memory: MemoryMap, capacity_words: int, choice_words: int) -> None:
        self.choice_words, self.key_offset = choice_words, CHOICE_OFFSET + choice_words
        self._max_heap_words, self._max_table_bits = 2 * capacity_words, capacity_words.bit_length() - 2
        # A record is written before it is known to fit.
        self.heap = memory.reserve_huge_pages(2 * capacity_words + self.key_offset + MAX_KEY_WORDS + 8)
        self._tables = memory.reserve_huge_pages(capacity_words)
        self._used_words, self._resize_count = memory.reserve_region(), memory.reserve_region()
        self.record_count = memory.reserve_region()

    def get_record_pointer(self, builder: IRFunction, record: Word) -> Pointer:
        return self.heap.get_pointer(builder).offset_by(record)

    def get_link(self, builder: IRFunction, record: Word, link_index: int) -> Word:
        return self.get_record_pointer(builder, record).offset_by(link_index, 32).load(32).resize(64)

    def set_link(self, builder: IRFunction, record: Word, link_index: int, target: Word) -> None:
        self.get_record_pointer(builder, record).offset_by(link_index, 32).store(target.resize(32))

    def get_key_pointer(self, builder: IRFunction, record: Word) -> Pointer:
        return self.get_record_pointer(builder, record).offset_by(self.key_offset)

    def get_tentative_record(self, builder: IRFunction) -> Word:
        """Return the record in which to write a key before `find_or_insert`. It persists only after `commit_record`."""
        return self._used_words.emit_load(builder) + 1

    def commit_record(self, builder: IRFunction, key_words: int) -> Word:
        """Allocate the tentative record, and return whether the heap or the hash table is then full."""
        used = self._used_words.emit_load(builder) + (self.key_offset + key_words)
        self._used_words.emit_store(builder, used)
        return (used > self._max_heap_words) | (self.record_count.emit_load(builder) > 3 << self._max_table_bits - 2)

    def _get_hash_table(self, builder: IRFunction) -> tuple[Pointer, Word]:
        bits = self._resize_count.emit_load(builder) + _INITIAL_TABLE_BITS
        return self._tables.get_pointer(builder).offset_by(1 << bits), bits

    def find_or_insert(self, builder: IRFunction, key_words: int) -> Word:
        """Return the record whose key matches the tentative record's in its first `key_words` words.

        If there is none, insert and return the tentative record.
        """

        def emit_body(builder: IRFunction) -> Word:
            new_record, hash_state = self.get_tentative_record(builder), builder.declare_local(0)
            key = self.get_key_pointer(builder, new_record)
            with builder.for_range(0, key_words) as i:
                hash_state.set((hash_state.value ^ hash_state.value >> 29 ^ key[i]) * _HASH_MULTIPLIER)
            # An entry holds the top half of the hash, and the record's offset.
            hash_tag = (hash_state.value ^ hash_state.value >> 29) * _HASH_MULTIPLIER >> 32
            table, bits = self._get_hash_table(builder)
            slot = builder.declare_local(hash_tag >> 32 - bits)
            with builder.loop() as empty_slot:
                entry = table[slot.value]
                builder.jump_if(entry.equals(0), empty_slot)
                with builder.if_then((entry >> 32).equals(hash_tag)):
                    record = entry & 2**32 - 1
                    stored_key = self.get_key_pointer(builder, record)
                    with builder.if_then(builder.call_helper(emit_words_equal, key, stored_key, key_words)):
                        builder.emit_return(record)
                slot.set(slot.value + 1 & (1 << bits) - 1)
            table[slot.value] = hash_tag << 32 | new_record
            self.record_count.emit_store(builder, count := self.record_count.emit_load(builder) + 1)
            with builder.if_then((count > 3 << bits - 2) & (bits < self._max_table_bits), unlikely=True):
                builder.call_helper(self._emit_rehash, name="double_the_table", attributes="noinline")
            return new_record

        result: Word = builder.call_helper(emit_body, name=f"find_record.{key_words}")
        return result

    def _emit_rehash(self, builder: IRFunction) -> None:
        old_table, bits = self._get_hash_table(builder)
        new_table = old_table.offset_by(1 << bits)
        self._resize_count.emit_store(builder, self._resize_count.emit_load(builder) + 1)
        with builder.for_range(0, 1 << bits) as i, builder.if_then((entry := old_table[i]).not_equals(0)):
            slot = builder.declare_local(entry >> 63 - bits)
            with builder.loop() as empty_slot:
                builder.jump_if(new_table[slot.value].equals(0), empty_slot)
                slot.set(slot.value + 1 & (2 << bits) - 1)
            new_table[slot.value] = entry


class RecordQueue:
    """A FIFO queue of records, linked through `NEXT_LINK`."""

    def __init__(self, builder: IRFunction, records: RecordTable) -> None:
        self._builder, self._records = builder, records
        self.head: LocalVariable = builder.declare_local(0)
        self._tail = builder.declare_local(0)

    def append(self, record: Word) -> None:
        is_empty = self.head.value.equals(0)
        with self._builder.if_then(~is_empty):
            self._records.set_link(self._builder, self._tail.value, NEXT_LINK, record)
        self.head.set(is_empty.select(record, self.head.value))
        self._tail.set(record)

    def pop(self) -> Word:
        record = self.head.value
        self.head.set(self._records.get_link(self._builder, record, NEXT_LINK))
        return record
