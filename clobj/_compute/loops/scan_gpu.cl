// The scan for GPUs, after scan.cl, where scan_tiles_gpu.cl does not suit.

// A work-item goes along its part alone. That suits short rows, and rows whose neighbours are
// neighbours in memory.
kernel void KERNEL_NAME(PLAN_PARAMETER, TOTALS_PARAMETERS, PARAMETERS) {
    const Plan plan = GIVEN_PLAN;
    const Index item = (Index)get_group_id(0) * (Index)get_local_size(0) + (Index)get_local_id(0);
    const Index part = item / plan.rows.size, row = item % plan.rows.size;
    if ((long)part * plan.part_length >= plan.along.size) return;
    const Index start = part * plan.part_length, end = min(start + plan.part_length, plan.along.size);
    const Position origin = locate(&plan.rows, plan.origin, row);
    Total total = part && !is_first_launch ? totals[item - plan.rows.size] : identity();
    for (Index i = start; i < end; i++) {
        Values values;
        load_lanes(&values, &plan.along, origin, i, 1, end, ARGUMENTS);
        compute(&values, ARGUMENTS);
        values.SCANNED[0] = total = combine(total, values.SCANNED[0]);
        if (!is_first_launch) store_lanes(&values, &plan.along, origin, i, 1, end, ARGUMENTS);
    }
    if (is_first_launch) totals[item] = total;
}
