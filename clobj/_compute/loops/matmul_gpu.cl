// The matrix product for GPUs, after matmul.cl.
//
// A work-item keeps BLOCK_ROWS by BLOCK_COLUMNS totals in registers. The group brings a panel of
// each operand into local memory, with the inner axis outermost, and fetches the next two panels
// while it multiplies those. Elements move in fours, as one Vector.

#define ITEMS_ACROSS (COLUMNS / BLOCK_COLUMNS)
#define ITEMS_DOWN (ROWS / BLOCK_ROWS)
#define ITEMS (ITEMS_ACROSS * ITEMS_DOWN)

// A panel has `side` elements, which is ROWS or COLUMNS, for each step along the inner axis.
#define PITCH(side) ((side) + 4)  // padded, so that a transposed panel is written to all banks
#define FOURS(side) ((side) * DEPTH / 4 / ITEMS)  // that each work-item moves
#define MOST_FOURS (FOURS(ROWS) > FOURS(COLUMNS) ? FOURS(ROWS) : FOURS(COLUMNS))
#define EACH_FOUR(side) UNROLLED for (int n = 0; n < MOST_FOURS; n++) if (n < FOURS(side))
#define EACH_OF_FOUR UNROLLED for (int e = 0; e < 4; e++)

INLINE T add_product(T total, T x, T y) {
#if PARTS == 2
    return fma((T)x.y, (T)(-y.y, y.x), fma((T)x.x, y, total));
#else
    return MULTIPLY_ADD(x, y, total);
#endif
}

// These take no Vector's address, which could keep a private array out of registers.
INLINE Vector gathered(const T *from) { return (Vector)(from[0], from[1], from[2], from[3]); }
#if PARTS == 2
INLINE void spread(T *to, Vector v) { to[0] = v.s01, to[1] = v.s23, to[2] = v.s45, to[3] = v.s67; }
#else
INLINE void spread(T *to, Vector v) { to[0] = v.s0, to[1] = v.s1, to[2] = v.s2, to[3] = v.s3; }
#endif

INLINE bool is_aligned(global const T *first, Index stride) {
    return (size_t)first % sizeof(Vector) == 0 && stride % 4 == 0;
}

// Where the group's nth four starts in a panel: x on the outer axis, and y on the inner. Fours lie
// along the axis on which the operand's elements are closer in memory. The place of n + ITEMS * m
// is the sum of those of n and of ITEMS * m, which is a constant and so needs no register.
INLINE int2 place_of_four(uint n, uint side, bool along_inner) {
    if (along_inner) return (int2)(n / 2 % side, n / 2 / side * 8 + n % 2 * 4);
    return (int2)(n % (side / 4) * 4, n / (side / 4));
}

// From global memory to registers. Only `width` by `depth` elements exist, and the rest are zeros.
INLINE void fetch(
    T *held, int side, bool along_inner, global const T *from, Index outer_stride,
    Index inner_stride, int width, int depth
) {
    const Index stride = along_inner ? inner_stride : outer_stride;
    const Index other_stride = along_inner ? outer_stride : inner_stride;
    const bool in_fours = stride == 1 && is_aligned(from, other_stride);
    const int2 own = place_of_four(get_local_id(0), side, along_inner);
    from += own.x * (long)outer_stride + own.y * (long)inner_stride;
    if (in_fours && width == side && depth == DEPTH) {
        EACH_FOUR(side) {
            const int2 at = place_of_four(n * ITEMS, side, along_inner);
            const Index offset = along_inner ? at.x * other_stride + at.y : at.y * other_stride;
            spread(held + 4 * n, *(global const Vector *)(from + offset));
        }
    } else {
        EACH_FOUR(side) {
            const int2 at = place_of_four(n * ITEMS, side, along_inner);
            const int2 room = (int2)(width, depth) - own - at;
            const int count = along_inner ? (room.x > 0 ? room.y : 0) : (room.y > 0 ? room.x : 0);
            global const T *next = from + (at.x * (long)outer_stride + at.y * (long)inner_stride);
            EACH_OF_FOUR {
                held[4 * n + e] = e < count ? *next : (T)0;
                next += stride;
            }
        }
    }
}

// From registers to local memory.
INLINE void share(const T *held, int side, bool along_inner, local T *panel) {
    const int2 own = place_of_four(get_local_id(0), side, along_inner);
    panel += own.y * PITCH(side) + own.x;
    EACH_FOUR(side) {
        const int2 at = place_of_four(n * ITEMS, side, along_inner);
        local T *to = panel + (at.y * PITCH(side) + at.x);
        if (along_inner) {
            EACH_OF_FOUR to[e * PITCH(side)] = held[4 * n + e];
        } else {
            *(local Vector *)to = gathered(held + 4 * n);
        }
    }
}

// A call for each direction, so that within it the places are constants.
#define EITHER_WAY(along_inner, call) \
    if (along_inner) { const bool way = true; call; } else { const bool way = false; call; }

kernel __attribute__((reqd_work_group_size(ITEMS, 1, 1))) void xp_matmul(
    PLAN_PARAMETER, global const T *restrict left, global const T *restrict right,
    global T *restrict result
) {
    local Vector lefts[2][DEPTH][PITCH(ROWS) / 4], rights[2][DEPTH][PITCH(COLUMNS) / 4];
    const Plan plan = GIVEN_PLAN;
    Tile tile;
    find_tile(&tile, &plan);
    const Index down = plan.outer_stride.of[0], left_step = plan.inner_stride.of[0];
    const Index across = plan.outer_stride.of[1], right_step = plan.inner_stride.of[1];
    const bool left_way = abs(left_step) < abs(down), right_way = abs(right_step) < abs(across);

    // A work-item's fours are spread over the tile, so that its neighbours' lie next to them.
    const int x = get_local_id(0) % ITEMS_ACROSS, y = get_local_id(0) / ITEMS_ACROSS;
    T totals[BLOCK_ROWS][BLOCK_COLUMNS];
    UNROLLED for (int i = 0; i < BLOCK_ROWS; i++)
        UNROLLED for (int j = 0; j < BLOCK_COLUMNS; j++) totals[i][j] = 0;

    // Each turn fetches the panels at `start`, and multiplies those that the last turn fetched.
    int turn = 0;
    for (Index start = 0; start < tile.length + DEPTH; start += DEPTH, turn ^= 1) {
        const int depth = min(tile.length - start, (Index)DEPTH);
        T next_left[4 * FOURS(ROWS)], next_right[4 * FOURS(COLUMNS)];
        if (depth > 0) {
            global const T *from = left + (tile.first.of[0] + start * left_step);
            EITHER_WAY(left_way,
                fetch(next_left, ROWS, way, from, down, left_step, tile.rows, depth))
            from = right + (tile.first.of[1] + start * right_step);
            EITHER_WAY(right_way,
                fetch(next_right, COLUMNS, way, from, across, right_step, tile.columns, depth))
        }
        if (start) {
            UNROLLED for (int k = 0; k < DEPTH; k++) {
                T column[BLOCK_ROWS], row[BLOCK_COLUMNS];
                UNROLLED for (int n = 0; n < BLOCK_ROWS / 4; n++)
                    spread(column + 4 * n, lefts[turn ^ 1][k][n * ITEMS_DOWN + y]);
                UNROLLED for (int n = 0; n < BLOCK_COLUMNS / 4; n++)
                    spread(row + 4 * n, rights[turn ^ 1][k][n * ITEMS_ACROSS + x]);
                UNROLLED for (int i = 0; i < BLOCK_ROWS; i++)
                    UNROLLED for (int j = 0; j < BLOCK_COLUMNS; j++)
                        totals[i][j] = add_product(totals[i][j], column[i], row[j]);
            }
        }
        if (depth > 0) {
            EITHER_WAY(left_way, share(next_left, ROWS, way, (local T *)lefts[turn]))
            EITHER_WAY(right_way, share(next_right, COLUMNS, way, (local T *)rights[turn]))
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    result += tile.stored;
    const bool in_fours = is_aligned(result, plan.columns);
    UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
        const int row = (i / 4 * ITEMS_DOWN + y) * 4 + i % 4;
        UNROLLED for (int n = 0; n < BLOCK_COLUMNS / 4; n++) {
            const int column = (n * ITEMS_ACROSS + x) * 4;
            if (row >= tile.rows || column >= tile.columns) continue;
            global T *to = result + (row * plan.columns + column);
            if (in_fours) {
                *(global Vector *)to = gathered(totals[i] + 4 * n);
            } else {
                EACH_OF_FOUR if (column + e < tile.columns) to[e] = totals[i][4 * n + e];
            }
        }
    }
}
