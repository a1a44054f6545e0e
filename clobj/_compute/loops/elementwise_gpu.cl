// Applies compute() to every element, on a GPU.
//
// The walk is seen as matrices of `rows` by `columns`. A work-item's lanes are in one column, and
// `gap` rows apart, so it finds only the first from its flat index.

typedef struct {
    Position origin;
    Walk walk;
    Index rows;
    Divisor columns;
    Index gap;  // a power of two
    Position lane_stride;
    Index in_tiles;
    Divisor tiles_across, groups_in_matrix;
} Plan;

typedef struct { Index row, column; } Place;

// Neighbouring work-items take neighbouring elements. `group` is counted within its matrix.
INLINE void find_in_order(Place *place, const Plan *plan, Index group) {
    const Index item = group * (Index)get_local_size(0) + (Index)get_local_id(0);
    const Index number = quotient(item, &plan->columns), within = number & (plan->gap - 1);
    place->row = (number - within) * LANES + within;
    place->column = item - number * plan->columns.value;
}

// For an operand that lies across the rows, as a transpose does. A group takes a tile, and each
// PATCH_ITEMS of its work-items a patch of that, so that whichever way an operand lies they touch
// few lines of the cache. The lanes then use up the rest of those lines.
INLINE void find_in_tile(Place *place, const Plan *plan, Index group) {
    const Index down = quotient(group, &plan->tiles_across);
    const Index across = group - down * plan->tiles_across.value;
    const uint item = get_local_id(0), patch = item / PATCH_ITEMS;
    const uint patches = TILE_COLUMNS / PATCH_COLUMNS;
    const int row = (patch / patches * PATCH_ITEMS + item % PATCH_ITEMS) / PATCH_COLUMNS;
    const int column = patch % patches * PATCH_COLUMNS + item % PATCH_COLUMNS;
    place->row = down * plan->gap * LANES + row;
    place->column = across * TILE_COLUMNS + column;
}

kernel void KERNEL_NAME(PLAN_PARAMETER, PARAMETERS) {
    const Plan plan = GIVEN_PLAN;
    const Index matrix = quotient(get_group_id(0), &plan.groups_in_matrix);
    const Index group = (Index)get_group_id(0) - matrix * plan.groups_in_matrix.value;
    Place place;
    if (plan.in_tiles) find_in_tile(&place, &plan, group);
    else find_in_order(&place, &plan, group);
    const Index rows_left = plan.rows - place.row;
    if (rows_left <= 0 || place.column >= plan.columns.value) return;
    const Index flat = (matrix * plan.rows + place.row) * plan.columns.value + place.column;
    const Position first = locate(&plan.walk, plan.origin, flat);

    Values own, *values = &own;
    EACH_LANE {  // one beyond the last row is loaded as a copy of the first
        const Position at = advance(first, plan.lane_stride, lane * plan.gap < rows_left ? lane : 0);
        INPUTS(LOAD)
    }
    compute(values, ARGUMENTS);
    EACH_LANE if (lane * plan.gap < rows_left) {
        const Position at = advance(first, plan.lane_stride, lane);
        OUTPUTS(STORE)
    }
}
