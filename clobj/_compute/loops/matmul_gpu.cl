// The matrix product for GPUs, after matmul.cl.
//
// A work-item keeps BLOCK_ROWS by BLOCK_COLUMNS totals in registers. The group brings a panel of
// each operand into local memory, with the inner axis outermost, and fetches the next two panels
// while it multiplies those. Elements move in runs of 16 bytes, as one Vector.

#define RUN (WIDTH / PARTS)
#define ITEMS_ACROSS (COLUMNS / BLOCK_COLUMNS)
#define ITEMS_DOWN (ROWS / BLOCK_ROWS)
#define ITEMS (ITEMS_ACROSS * ITEMS_DOWN)

// A panel has `side` elements, which is ROWS or COLUMNS, for each step along the inner axis.
#define PITCH(side) ((side) + RUN)  // padded, so that a transposed panel is written to all banks
#define RUNS(side) ((side) * DEPTH / RUN / ITEMS)  // that each work-item moves
#define MOST_RUNS (RUNS(ROWS) > RUNS(COLUMNS) ? RUNS(ROWS) : RUNS(COLUMNS))
#define EACH_RUN(side) UNROLLED for (int n = 0; n < MOST_RUNS; n++) if (n < RUNS(side))
#define EACH_OF_RUN UNROLLED for (int e = 0; e < RUN; e++)

INLINE T add_product(T total, T x, T y) {
#if PARTS == 2
    return fma((T)x.y, (T)(-y.y, y.x), fma((T)x.x, y, total));
#else
    return MULTIPLY_ADD(x, y, total);
#endif
}

// These take no Vector's address, which could keep a private array out of registers.
#if RUN == 4
INLINE Vector gathered(const T *from) { return (Vector)(from[0], from[1], from[2], from[3]); }
INLINE void spread(T *to, Vector v) { to[0] = v.s0, to[1] = v.s1, to[2] = v.s2, to[3] = v.s3; }
#elif RUN == 2
INLINE Vector gathered(const T *from) { return (Vector)(from[0], from[1]); }
INLINE void spread(T *to, Vector v) { to[0] = v.lo, to[1] = v.hi; }
#else
INLINE Vector gathered(const T *from) { return *from; }
INLINE void spread(T *to, Vector v) { *to = v; }
#endif

INLINE bool is_aligned(global const T *first, Index stride) {
    return (size_t)first % sizeof(Vector) == 0 && stride % RUN == 0;
}

// Where the group's nth run starts in a panel: x on the outer axis, and y on the inner. Runs lie
// along the axis on which the operand's elements are closer in memory. The place of n + ITEMS * m
// is the sum of those of n and of ITEMS * m, which is a constant and so needs no register.
INLINE int2 place_of_run(uint n, uint side, bool along_inner) {
    const uint in_eight = 8 / RUN;
    if (along_inner) return (int2)(n / in_eight % side, n / in_eight / side * 8 + n % in_eight * RUN);
    return (int2)(n % (side / RUN) * RUN, n / (side / RUN));
}

// From global memory to registers. Only `width` by `depth` elements exist, and the rest are zeros.
INLINE void fetch(
    T *held, int side, bool along_inner, global const T *from, Index outer_stride,
    Index inner_stride, int width, int depth
) {
    const Index stride = along_inner ? inner_stride : outer_stride;
    const Index other_stride = along_inner ? outer_stride : inner_stride;
    const bool in_runs = stride == 1 && is_aligned(from, other_stride);
    const int2 own = place_of_run(get_local_id(0), side, along_inner);
    from += own.x * (long)outer_stride + own.y * (long)inner_stride;
    if (in_runs && width == side && depth == DEPTH) {
        EACH_RUN(side) {
            const int2 at = place_of_run(n * ITEMS, side, along_inner);
            const Index offset = along_inner ? at.x * other_stride + at.y : at.y * other_stride;
            spread(held + RUN * n, *(global const Vector *)(from + offset));
        }
    } else {
        EACH_RUN(side) {
            const int2 at = place_of_run(n * ITEMS, side, along_inner);
            const int2 room = (int2)(width, depth) - own - at;
            const int count = along_inner ? (room.x > 0 ? room.y : 0) : (room.y > 0 ? room.x : 0);
            global const T *next = from + (at.x * (long)outer_stride + at.y * (long)inner_stride);
            EACH_OF_RUN {
                held[RUN * n + e] = e < count ? *next : (T)0;
                next += stride;
            }
        }
    }
}

// From registers to local memory.
INLINE void share(const T *held, int side, bool along_inner, local T *panel) {
    const int2 own = place_of_run(get_local_id(0), side, along_inner);
    panel += own.y * PITCH(side) + own.x;
    EACH_RUN(side) {
        const int2 at = place_of_run(n * ITEMS, side, along_inner);
        local T *to = panel + (at.y * PITCH(side) + at.x);
        if (along_inner) {
            EACH_OF_RUN to[e * PITCH(side)] = held[RUN * n + e];
        } else {
            *(local Vector *)to = gathered(held + RUN * n);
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
    local Vector lefts[2][DEPTH * PITCH(ROWS) / RUN], rights[2][DEPTH * PITCH(COLUMNS) / RUN];
    const Plan plan = GIVEN_PLAN;
    Tile tile;
    find_tile(&tile, &plan);
    const Index down = plan.outer_stride.of[0], left_step = plan.inner_stride.of[0];
    const Index across = plan.outer_stride.of[1], right_step = plan.inner_stride.of[1];
    const bool left_way = abs(left_step) < abs(down), right_way = abs(right_step) < abs(across);

    // A work-item's runs are spread over the tile, so that its neighbours' lie next to them.
    const int x = get_local_id(0) % ITEMS_ACROSS, y = get_local_id(0) / ITEMS_ACROSS;
    T totals[BLOCK_ROWS][BLOCK_COLUMNS];
    UNROLLED for (int i = 0; i < BLOCK_ROWS; i++)
        UNROLLED for (int j = 0; j < BLOCK_COLUMNS; j++) totals[i][j] = 0;

    // Each turn fetches the panels at `start`, and multiplies those that the last turn fetched.
    int turn = 0;
    for (Index start = 0; start < tile.length + DEPTH; start += DEPTH, turn ^= 1) {
        const int depth = min(tile.length - start, (Index)DEPTH);
        T next_left[RUN * RUNS(ROWS)], next_right[RUN * RUNS(COLUMNS)];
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
                local const Vector *from_left = lefts[turn ^ 1] + k * PITCH(ROWS) / RUN;
                local const Vector *from_right = rights[turn ^ 1] + k * PITCH(COLUMNS) / RUN;
                T column[BLOCK_ROWS], row[BLOCK_COLUMNS];
                UNROLLED for (int n = 0; n < BLOCK_ROWS / RUN; n++)
                    spread(column + RUN * n, from_left[n * ITEMS_DOWN + y]);
                UNROLLED for (int n = 0; n < BLOCK_COLUMNS / RUN; n++)
                    spread(row + RUN * n, from_right[n * ITEMS_ACROSS + x]);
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
    const bool in_runs = is_aligned(result, plan.columns);
    UNROLLED for (int i = 0; i < BLOCK_ROWS; i++) {
        const int row = (i / RUN * ITEMS_DOWN + y) * RUN + i % RUN;
        UNROLLED for (int n = 0; n < BLOCK_COLUMNS / RUN; n++) {
            const int column = (n * ITEMS_ACROSS + x) * RUN;
            if (row >= tile.rows || column >= tile.columns) continue;
            global T *to = result + (row * plan.columns + column);
            if (in_runs) {
                *(global Vector *)to = gathered(totals[i] + RUN * n);
            } else {
                EACH_OF_RUN if (column + e < tile.columns) to[e] = totals[i][RUN * n + e];
            }
        }
    }
}
