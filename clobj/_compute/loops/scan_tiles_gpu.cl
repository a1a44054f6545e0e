// The scan of long rows for GPUs, after scan_tile.cl.

kernel void KERNEL_NAME(PLAN_PARAMETER, TOTALS_PARAMETERS, PARAMETERS) {
    local Total tile[PADDED(LANES * ITEMS)], sums[2][ITEMS];
    const Plan plan = GIVEN_PLAN;
    const uint item = get_local_id(0);
    const Index part = (Index)get_group_id(0) / plan.blocks, row = (Index)get_group_id(0) % plan.blocks;
    const Index first = part * plan.part_length + (Index)item, end = plan.along.size;
    const Position origin = locate(&plan.rows, plan.origin, row);
    const long own = (long)part * plan.rows.size + row;
    const Total before = part && !is_first_launch ? totals[own - plan.rows.size] : identity();

    Values values;
    load_lanes(&values, &plan.along, origin, first, ITEMS, end, ARGUMENTS);
    compute(&values, ARGUMENTS);
    EACH_LANE OF_LANE(lane) = first + lane * ITEMS < end ? values.SCANNED[lane] : identity();
    const Total total = scan_tile(tile, sums);
    if (is_first_launch) {
        if (item == ITEMS - 1) totals[own] = total;
    } else {
        EACH_LANE values.SCANNED[lane] = combine(before, OF_LANE(lane));
        store_lanes(&values, &plan.along, origin, first, ITEMS, end, ARGUMENTS);
    }
}
