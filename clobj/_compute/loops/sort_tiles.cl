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

typedef struct {
    Bits bits[TILE];
    uint counters[WORDS * ITEMS], sums[PADDED(ITEMS)];
    ushort origins[HAS_ORIGINS ? TILE : 1];  // where in the tile each element was at first
} Tile;

// What lies beyond `size` gets the last key, and so stays there.
INLINE void load_tile(local Tile *tile, global const Bits *source, int size, const Plan *plan) {
    const Bits last = plan->infinity ? LAST_KEY : LAST_KEY ^ (Bits)plan->flip;
    EACH_LANE {
        const int i = lane * ITEMS + (int)get_local_id(0);
        tile->bits[i] = i < size ? source[i] : last;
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
    barrier(CLK_LOCAL_MEM_FENCE);
}

// One step. A `shift` past the key's bits is into the number of the element's row, of `rows`.
INLINE void sort_tile(local Tile *tile, const Plan *plan, int shift, int rows) {
    const int item = get_local_id(0);
    local uint *counters = tile->counters + item;
    Bits bits[LANES];
    uint notes[LANES];  // 16 bits of origin, 12 of rank among the work-item's own, and 4 of value
    UNROLLED(i, WORDS) counters[i * ITEMS] = 0;
    EACH_LANE {
        bits[lane] = tile->bits[item * LANES + lane];
        notes[lane] = HAS_ORIGINS ? (uint)tile->origins[item * LANES + lane] << 16 : 0;
    }
    if (rows > 1 && shift >= KEY_BITS) {
        EACH_LANE {
            const uint row = min((notes[lane] >> 16) / (uint)plan->length, (uint)rows - 1);
            notes[lane] |= row >> (shift - KEY_BITS) & 15;
        }
    } else {
        EACH_LANE notes[lane] |= digit_of(bits[lane], plan, shift) & 15;
    }
    EACH_LANE {
        const uint word = (notes[lane] & 7) * ITEMS, high = (notes[lane] & 8) * 2, pair = counters[word];
        counters[word] = pair + (1u << high);
        notes[lane] |= (pair >> high & 0xFFF) << 4;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    scan_counters(tile);
    EACH_LANE {
        const uint word = (notes[lane] & 7) * ITEMS, high = (notes[lane] & 8) * 2;
        const uint to = (counters[word] >> high & 0xFFFF) + (notes[lane] >> 4 & 0xFFF);
        tile->bits[to] = bits[lane];
        if (HAS_ORIGINS) tile->origins[to] = notes[lane] >> 16;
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
    load_tile(&tile, source + plan.offset + part.start, part.size, &plan);
    for (int step = 0; step < 8; step += 4) sort_tile(&tile, &plan, shift + step, 1);

    for (int digit = item; digit < DIGITS; digit += ITEMS) {
        const Count end = ends[part.counts + digit * plan.parts];
        int low = 0, high = part.size;  // a search for the digit's end in the tile
        while (low < high) {
            const int middle = (low + high) >> 1;
            if (digit_of(tile.bits[middle], &plan, shift) <= digit) low = middle + 1;
            else high = middle;
        }
        moves[digit] = end - low;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE {
        const int i = lane * ITEMS + item;
        if (i < part.size) {
            const Bits bits = tile.bits[i];
            const Count to = moves[digit_of(bits, &plan, shift)] + i;
            target[to] = bits;
#if HAS_INDICES
            const int origin = tile.origins[i];
            target_indices[to] = shift ? source_indices[part.start + origin] : part.in_row + origin;
#endif
        }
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
    const int bits = KEY_BITS + 32 - clz(rows - 1);
    for (int shift = 0; shift < bits; shift += 4) sort_tile(&tile, &plan, shift, rows);
    for (int i = get_local_id(0); i < size; i += ITEMS) {
        target[start + i] = tile.bits[i];
        if (HAS_INDICES) target_indices[start + i] = tile.origins[i] % (uint)plan.length;
    }
}
#endif
