// Multiplies matrices with any strides, a tile of the result for each work-group.
//
// T is an element, and R one of its PARTS: 2 if it is complex, else 1. A tile has ROWS and COLUMNS,
// and takes in DEPTH of the inner axis at a time. A long inner axis is cut into parts, whose
// results a reduction adds up afterwards.

typedef struct {
    Position origin;
    Walk batch;
    Index rows, columns, length;  // the last is that of the inner axis
    Position outer_stride, inner_stride;  // along the left's rows or the right's columns; and inner
    Index part_length;
} Plan;

// What one work-group does.
typedef struct {
    Position first;  // of its elements in the operands
    long stored;  // and in the result, which is in C order with the parts outermost
    int rows, columns;
    Index length;
} Tile;

INLINE void find_tile(Tile *tile, const Plan *plan) {
    const Index across = (plan->columns + COLUMNS - 1) / COLUMNS;
    const Index down = (plan->rows + ROWS - 1) / ROWS;
    const Index group = get_group_id(0), matrix = group / across / down;
    const Index row = group / across % down * ROWS, column = group % across * COLUMNS;
    const Index start = matrix / plan->batch.size * plan->part_length;
    tile->first = locate(&plan->batch, plan->origin, matrix % plan->batch.size);
    tile->first.of[0] += row * plan->outer_stride.of[0] + start * plan->inner_stride.of[0];
    tile->first.of[1] += column * plan->outer_stride.of[1] + start * plan->inner_stride.of[1];
    tile->stored = ((long)matrix * plan->rows + row) * plan->columns + column;
    tile->rows = min(plan->rows - row, (Index)ROWS);
    tile->columns = min(plan->columns - column, (Index)COLUMNS);
    tile->length = min(plan->length - start, plan->part_length);
}

#if IS_INTEGER
#define MULTIPLY_ADD(x, y, total) ((x) * (y) + (total))
#else
#define MULTIPLY_ADD fma
#endif

#define UNROLLED _Pragma("unroll")
#define PASTED(name, number) name##number
#define WITH_WIDTH(name, width) PASTED(name, width)

typedef WITH_WIDTH(R, WIDTH) Vector;
