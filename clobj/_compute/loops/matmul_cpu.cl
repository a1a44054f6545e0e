// The matrix product for CPUs, after matmul.cl. A group is one work-item.
//
// It packs the operands into small contiguous arrays that stay in the cache. From those it works
// out a block of BLOCK_ROWS by BLOCK_COLUMNS at a time, whose totals stay in vector registers.

#define PER_VECTOR (WIDTH / PARTS)
#define VECTORS (BLOCK_COLUMNS / PER_VECTOR)  // in a row of a block
#define load_vector(space, from) WITH_WIDTH(vload, WIDTH)(0, (const space R *)(from))
#define store_vector(space, to, value) WITH_WIDTH(vstore, WIDTH)(value, 0, (space R *)(to))

INLINE Vector add_products(Vector total, T x, Vector y) {
#if PARTS == 2
    Vector turned;  // y times i
    turned.even = -y.odd;
    turned.odd = y.even;
    return fma((Vector)x.y, turned, fma((Vector)x.x, y, total));
#else
    return MULTIPLY_ADD((Vector)x, y, total);
#endif
}

// Copies a matrix to rows that are `pitch` apart.
INLINE void pack(
    T *to, int pitch, global const T *from, int rows, int columns, long row_stride, long stride
) {
    int done = 0;
    if (stride == 1) {
        done = columns - columns % PER_VECTOR;
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < done; j += PER_VECTOR) {
                const Vector run = load_vector(global, from + i * row_stride + j);
                store_vector(private, to + i * pitch + j, run);
            }
    }
    for (int j = done; j < columns; j++)
        for (int i = 0; i < rows; i++) to[i * pitch + j] = from[i * row_stride + j * stride];
}

INLINE void add_block(T *totals, const T *left, const T *right, int depth, bool is_first) {
    Vector sums[BLOCK_ROWS][VECTORS];
    UNROLLED for (int i = 0; i < BLOCK_ROWS; i++)
        UNROLLED for (int j = 0; j < VECTORS; j++) sums[i][j] = 0;
    for (int k = 0; k < depth; k++)
        UNROLLED for (int i = 0; i < BLOCK_ROWS; i++)
            UNROLLED for (int j = 0; j < VECTORS; j++) {
                const Vector y = ((const Vector *)right)[k * VECTORS + j];
                sums[i][j] = add_products(sums[i][j], left[i * DEPTH + k], y);
            }
    UNROLLED for (int i = 0; i < BLOCK_ROWS; i++)
        UNROLLED for (int j = 0; j < VECTORS; j++) {
            Vector *total = (Vector *)(totals + i * COLUMNS) + j;
            *total = is_first ? sums[i][j] : *total + sums[i][j];
        }
}

// The hint keeps a compiler from making vectors of work-items.
kernel __attribute__((vec_type_hint(Vector))) void xp_matmul(
    PLAN_PARAMETER, global const T *left, global const T *right, global T *result
) {
    const Plan plan = GIVEN_PLAN;
    Tile tile;
    find_tile(&tile, &plan);
    const long down = plan.outer_stride.of[0], left_step = plan.inner_stride.of[0];
    const long across = plan.outer_stride.of[1], right_step = plan.inner_stride.of[1];

    T totals[ROWS * COLUMNS] __attribute__((aligned(64)));
    T lefts[BLOCK_ROWS * DEPTH] __attribute__((aligned(64)));
    T rights[COLUMNS * DEPTH] __attribute__((aligned(64)));  // a block's columns lie together

    // What lies past the edges is never stored, but stray denormals in it would be slow.
    T *last = rights + (tile.columns - 1) / BLOCK_COLUMNS * BLOCK_COLUMNS * DEPTH;
    for (int k = 0; k < min(tile.length, (Index)DEPTH); k++) {
        UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) lefts[i * DEPTH + k] = 0;
        UNROLLED for (int j = 0; j < VECTORS; j++) ((Vector *)last)[k * VECTORS + j] = 0;
    }

    for (Index start = 0; start < tile.length; start += DEPTH) {
        const int depth = min(tile.length - start, (Index)DEPTH);
        for (int j = 0; j < tile.columns; j += BLOCK_COLUMNS) {
            global const T *from = right + (tile.first.of[1] + start * right_step + j * across);
            const int columns = min(tile.columns - j, BLOCK_COLUMNS);
            pack(rights + j * DEPTH, BLOCK_COLUMNS, from, depth, columns, right_step, across);
        }
        for (int i = 0; i < tile.rows; i += BLOCK_ROWS) {
            global const T *from = left + (tile.first.of[0] + start * left_step + i * down);
            pack(lefts, DEPTH, from, min(tile.rows - i, BLOCK_ROWS), depth, down, left_step);
            for (int j = 0; j < tile.columns; j += BLOCK_COLUMNS)
                add_block(totals + i * COLUMNS + j, lefts, rights + j * DEPTH, depth, !start);
        }
    }

    for (int i = 0; i < tile.rows; i++) {
        global T *row = result + (tile.stored + (long)i * plan.columns);
        int j = 0;
        for (; j + PER_VECTOR <= tile.columns; j += PER_VECTOR)
            store_vector(global, row + j, load_vector(private, totals + i * COLUMNS + j));
        for (; j < tile.columns; j++) row[j] = totals[i * COLUMNS + j];
    }
}
