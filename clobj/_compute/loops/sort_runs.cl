// The radix sort for a CPU, where a work-group is one work-item. See sort_keys.cl.

INLINE void count_run(int *counts, global const Bits *run, int size, const Plan *plan, int shift) {
    for (int digit = 0; digit < DIGITS; digit++) counts[digit] = 0;
    for (int i = 0; i < size; i++) counts[digit_of(run[i], plan, shift)]++;
}

#ifdef COUNT_DIGITS
kernel void xp_count_digits(COUNT_PARAMETERS) {
    const Plan plan = given;
    Part part;
    find_part(&part, &plan);
    int own[DIGITS];
    count_run(own, source + plan.offset + part.start, part.size, &plan, plan.shift);
    for (int digit = 0; digit < DIGITS; digit++) counts[part.counts + digit * plan.parts] = own[digit];
}
#endif

#ifdef MOVE_BY_DIGIT
kernel void xp_move_by_digit(MOVE_PARAMETERS) {
    const Plan plan = given;
    Part part;
    find_part(&part, &plan);
    Count next[DIGITS];
    for (int digit = 0; digit < DIGITS; digit++) {
        const long own = part.counts + digit * plan.parts;
        next[digit] = own ? ends[own - 1] : 0;
    }
    for (int i = 0; i < part.size; i++) {
        const Bits bits = source[plan.offset + part.start + i];
        const Count to = next[digit_of(bits, &plan, plan.shift)]++;
        target[to] = bits;
        if (HAS_INDICES) target_indices[to] = plan.shift ? source_indices[part.start + i] : part.in_row + i;
    }
}
#endif

#ifdef SORT_ROWS
// An element's place is the number that go before it. That is quadratic, but has no branches, and
// takes 16 elements at a time. In a comparison of vectors, true is -1.
INLINE void sort_by_comparing(
    global const Bits *row, global Bits *target, global long *indices, const Plan *plan
) {
    const int length = plan->length;
    const int16 lanes = (int16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    Bits keys[LONGEST_COMPARED] __attribute__((aligned(128)));
    int places[16] __attribute__((aligned(64)));
    for (int i = 0; i < length; i++) keys[i] = key_of(row[i], plan);
    for (int i = length; i % 16; i++) keys[i] = 0;
    for (int first = 0; first < length; first += 16) {
        const int end = min(first + 16, length);
        const Bits16 own = *(Bits16 *)&keys[first];
        int16 to = 0;
        // Of equal keys, the earlier goes first.
        for (int j = 0; j < first; j++) to -= convert_int16(keys[j] <= own);
        for (int j = first; j < end; j++)
            to -= convert_int16(keys[j] < own) | (convert_int16(keys[j] == own) & (j - first < lanes));
        for (int j = end; j < length; j++) to -= convert_int16(keys[j] < own);
        *(int16 *)places = to;
        for (int i = first; i < end; i++) {
            target[places[i - first]] = row[i];
            if (HAS_INDICES) indices[places[i - first]] = i;
        }
    }
}

// The passes go back and forth between `spare` and `target`, and end in the latter.
INLINE void sort_by_digits(
    global const Bits *row, global Bits *target, global long *indices, global Bits *spare,
    global long *spare_indices, const Plan *plan
) {
    const int length = plan->length;
    for (int shift = 0; shift < KEY_BITS; shift += 8) {
        const bool to_target = (KEY_BITS - shift) / 8 % 2;
        global Bits *moved = to_target ? target : spare;
        global long *new_indices = to_target ? indices : spare_indices;
        global const long *old_indices = to_target ? spare_indices : indices;
        int next[DIGITS];
        count_run(next, row, length, plan, shift);
        for (int digit = 0, total = 0; digit < DIGITS; digit++) {
            const int count = next[digit];
            next[digit] = total;
            total += count;
        }
        for (int i = 0; i < length; i++) {
            const Bits bits = row[i];
            const int to = next[digit_of(bits, plan, shift)]++;
            moved[to] = bits;
            if (HAS_INDICES) new_indices[to] = shift ? old_indices[i] : i;
        }
        row = moved;
    }
}

// The spare arrays have a row for each work-item.
kernel void xp_sort_rows(
    Plan given, global const Bits *source, global Bits *target, global long *target_indices,
    global Bits *spare, global long *spare_indices
) {
    const Plan plan = given;
    const long item = get_group_id(0), top = item * plan.share, own = item * plan.length;
    for (long row = top; row < min(top + plan.share, plan.rows); row++) {
        const long start = row * plan.length;
        global const Bits *from = source + plan.offset + start;
        if (plan.length <= LONGEST_COMPARED) {
            sort_by_comparing(from, target + start, target_indices + start, &plan);
        } else {
            sort_by_digits(from, target + start, target_indices + start, spare + own, spare_indices + own, &plan);
        }
    }
}
#endif
