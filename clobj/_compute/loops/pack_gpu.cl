// Packs the elements that a mask chooses, on a GPU, after scan_tile.cl. There is one row.
//
// The first output of compute() is 1 or 0, and its running total gives the second one's place.

// A bit for each lane that is chosen.
INLINE uint chosen_lanes(Values *values, const Plan *plan, Index first, PARAMETERS) {
    const Index end = plan->along.size;
    load_lanes(values, &plan->along, plan->origin, first, ITEMS, end, ARGUMENTS);
    compute(values, ARGUMENTS);
    uint chosen = 0;
    EACH_LANE chosen += (uint)values->SCANNED[lane] << lane;
    // Only the lanes before the end count. They are ITEMS apart.
    const uint reach = clamp(end - first + ITEMS - 1, (Index)0, (Index)(LANES * ITEMS));
    return chosen & ((1u << reach / ITEMS) - 1);
}

kernel void KERNEL_NAME(PLAN_PARAMETER, TOTALS_PARAMETERS, PARAMETERS) {
    local int tile[PADDED(LANES * ITEMS)], sums[2][ITEMS], count;
    const Plan plan = GIVEN_PLAN;
    const uint item = get_local_id(0);
    const Index part = get_group_id(0), first = part * plan.part_length + (Index)item;
    Values values;
    if (is_first_launch) {  // where the compiler drops the loads of all but the mask
        if (!item) count = 0;
        const int own = popcount(chosen_lanes(&values, &plan, first, ARGUMENTS));
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&count, own);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!item) totals[part] = count;
    } else {
        const Total before = part ? totals[part - 1] : 0;
        const uint chosen = chosen_lanes(&values, &plan, first, ARGUMENTS);
        EACH_LANE OF_LANE(lane) = chosen >> lane & 1;
        scan_tile(tile, sums);
        EACH_LANE if (chosen >> lane & 1) (PACKED_ARRAY + before)[OF_LANE(lane) - 1] = values.PACKED[lane];
    }
}
