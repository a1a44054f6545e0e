// The radix sort for a GPU, where a work-group sorts a tile in local memory. See sort_keys.cl.
//
// Each of the ITEMS work-items has LANES neighbours of the tile. LANES is odd, so that they read
// from different banks of local memory.

#define TILE (ITEMS * LANES)
#define UNROLLED(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define EACH_LANE UNROLLED(lane, LANES)

#ifdef COUNT_DIGITS
kernel void xp_count_digits(COUNT_PARAMETERS) {
    local uint own[DIGITS];
    const Plan plan = given;
    const int item = get_local_id(0);
    Part part;
    find_part(&part, &plan);
    source += plan.offset + part.start;
    for (int digit = item; digit < DIGITS; digit += ITEMS) own[digit] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int first = item; first < part.size; first += TILE) {
        Bits bits[LANES];
        EACH_LANE bits[lane] = source[min(first + lane * ITEMS, part.size - 1)];
        EACH_LANE if (first + lane * ITEMS < part.size) {
            atomic_inc(own + digit_of(bits[lane], &plan, plan.shift));
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int digit = item; digit < DIGITS; digit += ITEMS) counts[part.counts + digit * plan.parts] = own[digit];
}
#else

// A step sorts by 4 bits. Each work-item has a 16-bit counter for each of their values: those for
// n and n + 8 share a word. A ninth word, which stays 0, keeps the scan on different banks.
#define WORDS 9
#define BLOCK (ITEMS < 16 ? ITEMS : 16)  // the work-items whose sums one of them scans
#define PADDED(item) ((item) + (item) / BLOCK)

typedef ushort __attribute__((may_alias)) Counter;

typedef struct {
    Bits bits[TILE];
    uint counters[WORDS * ITEMS], sums[PADDED(ITEMS)];
    ushort origins[HAS_ORIGINS ? TILE : 1];  // where in the tile each element was at first
} Tile;

// What lies beyond `size` gets the last key, and so stays there.
INLINE void load_tile(local Tile *tile, global const Bits *source, int size, const Plan *plan) {
    const Bits last = IS_FLOAT ? LAST_KEY : LAST_KEY ^ (Bits)plan->flip;
    EACH_LANE {
        const int i = lane * ITEMS + (int)get_local_id(0);
        const Bits bits = source[min(i, size - 1)];
        tile->bits[i] = i < size ? bits : last;
        if (HAS_ORIGINS) tile->origins[i] = i;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}

// Replaces each counter with the sum of those of lower values, and of earlier work-items.
INLINE void scan_counters(local Tile *tile) {
    const int item = get_local_id(0);
    uint own[WORDS], sum = 0;
    UNROLLED(i, WORDS) sum += own[i] = tile->counters[item * WORDS + i];
    tile->sums[PADDED(item)] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < ITEMS / BLOCK) {  // the gap after each block takes its total
        local uint *block = tile->sums + item * (BLOCK + 1);
        uint total = 0;
        UNROLLED(i, BLOCK) {
            const uint next = block[i];
            block[i] = total;
            total += next;
        }
        block[BLOCK] = total;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    uint before = tile->sums[PADDED(item)], all = 0;
    UNROLLED(block, ITEMS / BLOCK) {
        const uint total = tile->sums[block * (BLOCK + 1) + BLOCK];
        before += block < item / BLOCK ? total : 0;
        all += total;
    }
    before += all << 16;  // the high halves come after all the low ones
    UNROLLED(i, WORDS) {
        tile->counters[item * WORDS + i] = before;
        before += own[i];
    }
}

// This work-item's counter for an element. With `rows`, `shift` is into the number of its row.
INLINE local Counter *counter_for(
    local Tile *tile, const Plan *plan, Bits bits, uint origin, int shift, int rows
) {
    const uint row = min(origin / (uint)plan->length, (uint)rows - 1);
    const uint value = rows ? row >> shift : (uint)(key_of(bits, plan) >> shift);
    return (local Counter *)(tile->counters + get_local_id(0) + (value & 7) * ITEMS) + (value >> 3 & 1);
}

// One step. The elements are read twice, since to hold them and their ranks through the scan takes
// so many registers that a GPU can run only one group at a time.
INLINE void sort_tile(local Tile *tile, const Plan *plan, int shift, int rows) {
    const int item = get_local_id(0);
    Bits bits[LANES];
    uint origins[LANES];
#define READ_OWN EACH_LANE { \
    bits[lane] = tile->bits[item * LANES + lane]; \
    origins[lane] = HAS_ORIGINS ? tile->origins[item * LANES + lane] : 0; \
}
    UNROLLED(i, WORDS) tile->counters[i * ITEMS + item] = 0;
    READ_OWN
    EACH_LANE ++*counter_for(tile, plan, bits[lane], origins[lane], shift, rows);
    barrier(CLK_LOCAL_MEM_FENCE);
    scan_counters(tile);
    READ_OWN
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE {
        const uint to = (*counter_for(tile, plan, bits[lane], origins[lane], shift, rows))++;
        tile->bits[to] = bits[lane];
        if (HAS_ORIGINS) tile->origins[to] = origins[lane];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
}
#endif

#ifdef MOVE_BY_DIGIT
// The tile is sorted by the digit first, so that neighbouring work-items write to neighbours.
kernel void xp_move_by_digit(MOVE_PARAMETERS) {
    local Tile tile;
    local Count moves[DIGITS];  // from a place in the sorted tile to one in `target`; it may wrap
    const Plan plan = given;
    const int item = get_local_id(0), shift = plan.shift;
    Part part;
    find_part(&part, &plan);
    for (int digit = item; digit < DIGITS; digit += ITEMS) moves[digit] = ends[part.counts + digit * plan.parts];
    load_tile(&tile, source + plan.offset + part.start, part.size, &plan);
#pragma unroll 1
    for (int step = 0; step < 8; step += 4) sort_tile(&tile, &plan, shift + step, 0);

    for (int digit = item; digit < DIGITS; digit += ITEMS) {
        int low = 0, high = part.size;  // a search for the digit's end in the tile
        while (low < high) {
            const int middle = (low + high) >> 1;
            if (digit_of(tile.bits[middle], &plan, shift) <= digit) low = middle + 1;
            else high = middle;
        }
        moves[digit] -= low;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 4
    for (int i = item; i < part.size; i += ITEMS) {
        const Bits bits = tile.bits[i];
        const Count to = moves[digit_of(bits, &plan, shift)] + i;
        target[to] = bits;
#if HAS_INDICES
        const int origin = tile.origins[i];
        target_indices[to] = shift ? source_indices[part.start + origin] : part.in_row + origin;
#endif
    }
}
#endif

#ifdef SORT_ROWS
// A tile has as many whole rows as fit. They are sorted all together, and then by their rows.
kernel void xp_sort_rows(Plan given, global const Bits *source, global Bits *target, global long *target_indices) {
    local Tile tile;
    const Plan plan = given;
    const long top = (long)get_group_id(0) * plan.share, start = top * plan.length;
    const int rows = min(plan.share, plan.rows - top), size = rows * (int)plan.length;
    load_tile(&tile, source + plan.offset + start, size, &plan);
#pragma unroll 1
    for (int shift = 0; shift < KEY_BITS; shift += 4) sort_tile(&tile, &plan, shift, 0);
    for (int shift = 0; (rows - 1) >> shift; shift += 4) sort_tile(&tile, &plan, shift, rows);
    for (int i = get_local_id(0); i < size; i += ITEMS) {
        target[start + i] = tile.bits[i];
        if (HAS_INDICES) target_indices[start + i] = tile.origins[i] % (uint)plan.length;
    }
}
#endif
