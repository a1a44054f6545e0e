// The scan for CPUs, after scan.cl.

CPU_KERNEL void KERNEL_NAME(PLAN_PARAMETER, TOTALS_PARAMETERS, PARAMETERS) {
    const Plan plan = GIVEN_PLAN;
    const Index part = (Index)get_group_id(0) / plan.blocks;
    const Index top = (Index)get_group_id(0) % plan.blocks * plan.width;
    const Index bottom = min(top + plan.width, plan.rows.size);
    const Index start = part * plan.part_length, end = min(start + plan.part_length, plan.along.size);
    const bool has_earlier = part && !is_first_launch;
    totals += (long)part * plan.rows.size;
    Values values;
#if ACROSS_ROWS
    // The lanes are rows, which all take a step together.
    const int count = bottom - top;
    Total own[LANES];
    EACH_TOTAL(count) own[lane] = has_earlier ? totals[top + lane - plan.rows.size] : identity();
    for (Index i = start; i < end; i++) {
        const Position origin = locate(&plan.along, plan.origin, i);
        fill_lanes(&values, &plan.rows, origin, top, count, ARGUMENTS);
        EACH_TOTAL(count) values.SCANNED[lane] = own[lane] = combine(own[lane], values.SCANNED[lane]);
        if (!is_first_launch) store_lanes(&values, &plan.rows, origin, top, count, ARGUMENTS);
    }
    if (is_first_launch) AS_VECTORS(count) totals[top + lane] = own[lane];
#else
    for (Index row = top; row < bottom; row++) {
        const Position origin = locate(&plan.rows, plan.origin, row);
        Total total = has_earlier ? totals[row - plan.rows.size] : identity();
        for (Index first = start; first < end; first += LANES) {
            const int count = lanes_in(first, end);
            fill_lanes(&values, &plan.along, origin, first, count, ARGUMENTS);
#if PACKS
            // The total counts the chosen elements. Moving them to the front needs no branch.
            int chosen = 0;
            if (is_first_launch) {
                AS_SCALARS(count) chosen += values.SCANNED[lane];
            } else {
                AS_SCALARS(count) {
                    values.PACKED[chosen] = values.PACKED[lane];
                    chosen += values.SCANNED[lane];
                }
                AS_VECTORS(chosen) PACKED_ARRAY[total + lane] = values.PACKED[lane];
            }
            total += chosen;
#else
            AS_SCALARS(count) values.SCANNED[lane] = total = combine(total, values.SCANNED[lane]);
            if (!is_first_launch) store_lanes(&values, &plan.along, origin, first, count, ARGUMENTS);
#endif
        }
        if (is_first_launch) totals[row] = total;
    }
#endif
}
