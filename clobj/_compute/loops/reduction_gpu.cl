// The reduction for GPUs, after reduction.cl.

// A work-group takes `width` kept elements, and `depth` of its work-items share each. Neighbouring
// work-items read neighbours in memory. Both numbers are powers of two.
kernel void KERNEL_NAME(PLAN_PARAMETER, PARAMETERS) {
    local Total totals[LARGEST_GROUP];
    const Plan plan = GIVEN_PLAN;
    const int item = get_local_id(0), width = plan.width, width_bits = popcount(width - 1);
    const int depth = (int)get_local_size(0) >> width_bits;
    const int column = plan.by_rows ? item >> popcount(depth - 1) : item & (width - 1);
    const int turn = plan.by_rows ? item & (depth - 1) : item >> width_bits;
    const int spacing = plan.by_rows ? 1 : width;  // of the work-items that share an element

    const Index group = get_group_id(0), part = quotient(group, &plan.blocks);
    const Index element = (group - part * plan.blocks.value) * width + column;
    const Index start = part * plan.part_length;
    const Index end = min(start + plan.part_length, plan.reduced.size);

    Total total = identity();
    if (element < plan.kept.size) {
        const Position origin = locate(&plan.kept, plan.origin, element);
#pragma unroll 1
        for (Index first = start + turn; first < end; first += depth * LANES) {
            Values values;
            load_lanes(&values, &plan.reduced, origin, first, depth, end, ARGUMENTS);
            compute(&values, ARGUMENTS);
            Total own = total_in(&values, 0);  // apart, for a shorter chain of rounding errors
            EACH_LANE if (lane && first + lane * depth < end)
                own = combine(own, total_in(&values, lane));
            total = combine(total, own);
        }
    }
#pragma unroll 1
    for (int gap = depth >> 1; gap; gap >>= 1) {
        if (turn >= gap && turn < 2 * gap) totals[item] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (turn < gap) total = combine(total, totals[item + gap * spacing]);
    }
    if (!turn && element < plan.kept.size)
        store_total(total, (long)part * plan.kept.size + element, ARGUMENTS);
}
