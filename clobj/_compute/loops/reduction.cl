// Combines what compute() gives over the reduced axes, for each element of the kept ones.
//
// The host defines Total, which has a field for each output, with identity() and combine(). A long
// reduction is cut into parts, whose totals a later launch combines. The order of all this depends
// only on the plan, so every run gives the same bits.

typedef struct {
    Position origin;
    Walk kept, reduced;
    Index by_rows;  // whether neighbours in memory go into the same total
    Index width;  // the kept elements of one work-group
    Divisor blocks;  // the work-groups of one part
    Index part_length;
} Plan;

#define TAKE_FIELD(k, how, dtype, array) total.of##k = values->of##k[lane];
#define STORE_FIELD(k, how, dtype, array) array[at] = total.of##k;

INLINE Total total_in(const Values *values, int lane) {
    Total total;
    OUTPUTS(TAKE_FIELD)
    return total;
}

INLINE void store_total(Total total, long at, PARAMETERS) { OUTPUTS(STORE_FIELD) }
