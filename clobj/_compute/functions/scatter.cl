// A hash table that finds the last of equal offsets, so that a scatter writes each element once,
// with the value that NumPy would leave there. A slot holds 0, or 1 more than a place in `offsets`.
// `mask` is 1 less than the number of slots. T is long.

static uint first_slot_T(T offset, uint mask) {
    // With one product alone, offsets that are evenly spaced, as rows are, pile up in long runs.
    const ulong spread = (ulong)offset * 0x9E3779B97F4A7C15UL;
    return (uint)(((spread ^ (spread >> 32)) * 0x9E3779B97F4A7C15UL) >> 32) & mask;
}

static void note_offset_T(T place, global const T *offsets, global uint *slots, uint mask) {
    const T offset = offsets[place];
    for (uint slot = first_slot_T(offset, mask);; slot = (slot + 1) & mask) {
        uint found = atomic_cmpxchg(slots + slot, 0, (uint)place + 1);
        if (!found) return;
        if (offsets[found - 1] == offset) {
            atomic_max(slots + slot, (uint)place + 1);
            return;
        }
    }
}

static bool is_last_T(T place, global const T *offsets, global const uint *slots, uint mask) {
    uint slot = first_slot_T(offsets[place], mask);
    while (offsets[slots[slot] - 1] != offsets[place]) slot = (slot + 1) & mask;
    return slots[slot] == place + 1;
}
