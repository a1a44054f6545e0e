// The scan for GPUs, after scan.cl.

#if PACKS
// The total counts the elements that are chosen, and the second output of those goes to its place.
#define EMIT(total, lane, i) if (values.SCANNED[lane]) PACKED_ARRAY[total - 1] = values.PACKED[lane]
#else
#define EMIT(total, lane, i) SCANNED_ARRAY[locate(&plan.along, origin, i).of[SCANNED_AT]] = total
#endif

#if !IN_TILES

// A work-item goes along its part alone. That suits short rows, and rows whose neighbours are
// neighbours in memory.
kernel void KERNEL_NAME(PLAN_PARAMETER, TOTALS_PARAMETERS, PARAMETERS) {
    const Plan plan = GIVEN_PLAN;
    const Index item = (Index)get_group_id(0) * (Index)get_local_size(0) + (Index)get_local_id(0);
    const Index part = item / plan.blocks, top = item % plan.blocks * plan.width;
    if ((long)part * plan.part_length >= plan.along.size) return;
    const Index start = part * plan.part_length, end = min(start + plan.part_length, plan.along.size);
    for (Index row = top; row < min(top + plan.width, plan.rows.size); row++) {
        const Position origin = locate(&plan.rows, plan.origin, row);
        const long own = (long)part * plan.rows.size + row;
        Total total = part && !is_first_launch ? totals[own - plan.rows.size] : identity();
        for (Index i = start; i < end; i++) {
            Values values;
            load_lanes(&values, &plan.along, origin, i, 1, end, ARGUMENTS);
            compute(&values, ARGUMENTS);
            total = combine(total, values.SCANNED[0]);
            if (!is_first_launch) EMIT(total, 0, i);
        }
        if (is_first_launch) totals[own] = total;
    }
}

#else

// The gap keeps work-items that read LANES apart on different banks of local memory.
#define PADDED(i) ((i) + (i) / 32)

// A work-group takes one part, which has LANES elements for each work-item. They are loaded and
// stored a group's width apart, and exchanged through local memory so that each scans neighbours.
kernel void KERNEL_NAME(PLAN_PARAMETER, TOTALS_PARAMETERS, PARAMETERS) {
    local Total tile[PADDED(LARGEST_GROUP * LANES)], sums[LARGEST_GROUP];
    const Plan plan = GIVEN_PLAN;
    const int item = get_local_id(0), items = get_local_size(0);
    const Index part = (Index)get_group_id(0) / plan.blocks, row = (Index)get_group_id(0) % plan.blocks;
    const Index first = part * plan.part_length + item, end = plan.along.size;
    const Position origin = locate(&plan.rows, plan.origin, row);
    const long own = (long)part * plan.rows.size + row;

    Values values;
    if (first < end) {
        load_lanes(&values, &plan.along, origin, first, items, end, ARGUMENTS);
        compute(&values, ARGUMENTS);
    }
    EACH_LANE tile[PADDED(lane * items + item)] =
        first + lane * items < end ? values.SCANNED[lane] : identity();
    barrier(CLK_LOCAL_MEM_FENCE);

    Total total = identity();
    EACH_LANE total = combine(total, tile[PADDED(item * LANES + lane)]);
    sums[item] = total;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int gap = 1; gap < items; gap *= 2) {
        if (item >= gap) total = combine(sums[item - gap], total);
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[item] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    if (is_first_launch) {
        if (item == items - 1) totals[own] = total;
    } else {
        total = part ? totals[own - plan.rows.size] : identity();
        if (item) total = combine(total, sums[item - 1]);
        EACH_LANE {
            total = combine(total, tile[PADDED(item * LANES + lane)]);
            tile[PADDED(item * LANES + lane)] = total;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    EACH_LANE if (!is_first_launch && first + lane * items < end) {
        EMIT(tile[PADDED(lane * items + item)], lane, first + lane * items);
    }
}

#endif
