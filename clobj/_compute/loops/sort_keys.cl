// What the kernels of the radix sort share. Each is stable, and sorts rows that lie end to end.
//
// Elements are moved as Bits, an unsigned integer of their size, and so keep their signs of zero
// and NaNs' payloads. With HAS_INDICES, the place in its row that each came from moves with it.
//
// sort_rows() sorts rows that are short enough for one work-group. A longer row is cut into parts,
// and takes a pass for each byte of its keys, lowest first: count_digits() counts each part's
// digits, the host has those counts scanned, and move_by_digit() puts each element in its place.

#define KEY_BITS (8 * (int)sizeof(Bits))
#define SIGN ((Bits)((Bits)1 << (KEY_BITS - 1)))
#define LAST_KEY ((Bits)~(Bits)0)
#define DIGITS 256

typedef struct {
    ulong infinity;  // the bits of a float's, if IS_FLOAT
    ulong flip;  // the bits of a key to invert: a signed integer's sign, and all for descending
    long offset;  // of the first element in `source`
    long rows, length;
    long share;  // of one work-group: a number of rows, or the length of a part
    long parts;  // in a row
    long shift;  // of this pass's digit
} Plan;

// An unsigned number in the order of the elements. The zeros are equal, and so are the NaNs.
INLINE Bits key_of(Bits bits, const Plan *plan) {
    if (!IS_FLOAT) return bits ^ (Bits)plan->flip;
    const Bits size = bits & (Bits)~SIGN, key = bits & SIGN ? SIGN - size : SIGN + size;
    return size > (Bits)plan->infinity ? LAST_KEY : key ^ (Bits)plan->flip;
}

INLINE int digit_of(Bits bits, const Plan *plan, int shift) {
    return (int)(key_of(bits, plan) >> shift) & (DIGITS - 1);
}

// The elements of this work-group, in a pass over long rows.
typedef struct {
    long in_row, start;  // its first element's place in its row, and among all
    long counts;  // where its count of the digit 0 is, in an array of shape (rows, DIGITS, parts)
    int size;
} Part;

INLINE void find_part(Part *part, const Plan *plan) {
    const long row = (long)get_group_id(0) / plan->parts;
    const long number = (long)get_group_id(0) - row * plan->parts;
    part->in_row = number * plan->share;
    part->start = row * plan->length + part->in_row;
    part->counts = row * DIGITS * plan->parts + number;
    part->size = (int)min(plan->share, plan->length - part->in_row);
}

#define COUNT_PARAMETERS Plan given, global const Bits *restrict source, global Count *counts

// `ends` has the running total of all the counts. The first pass reads no `source_indices`.
#define MOVE_PARAMETERS \
    Plan given, global const Bits *restrict source, global const long *restrict source_indices, \
    global const Count *restrict ends, global Bits *target, global long *target_indices
