// Combines what compute() gives over the reduced axes, for each element of the kept ones.
//
// The host defines Total, which has a field for each output, with identity() and combine(). A long
// reduction is cut into parts, whose totals a later launch combines. The order of all this depends
// only on the plan, so every run gives the same bits.

typedef struct {
    Position origin;
    Walk kept, reduced;
    Index by_rows;  // whether neighbours in memory go into the same total
    Index width;  // the kept elements of one work-group
    Index blocks;  // the work-groups of one part
    Index part_length;
} Plan;

#define TAKE_FIELD(k, how) total.of##k = values->of##k[lane];
#define STORE_FIELD(k, how) array##k[at] = total.of##k;

INLINE Total total_in(const Values *values, int lane) {
    Total total;
    OUTPUTS(TAKE_FIELD)
    return total;
}

INLINE void store_total(Total total, long at, PARAMETERS) { OUTPUTS(STORE_FIELD) }

#if FOR_CPU

// Sums of STRETCH elements are added up apart, so that no long chain gathers rounding errors.
#define STRETCH (32 * LANES)

// One kept element, with a total in each lane.
INLINE Total reduce_row(const Plan *plan, Index element, Index start, Index end, PARAMETERS) {
    const Position origin = locate(&plan->kept, plan->origin, element);
    Total totals[LANES], own[LANES];
    EACH_LANE totals[lane] = identity();
    for (; start < end; start += STRETCH) {
        EACH_LANE own[lane] = identity();
        for (Index first = start; first < min(start + STRETCH, end); first += LANES) {
            Values values;
            load_lanes(&values, &plan->reduced, origin, first, 1, end, ARGUMENTS);
            compute(&values, ARGUMENTS);
            if (end - first >= LANES) {
                EACH_LANE own[lane] = combine(own[lane], total_in(&values, lane));
            } else {
                for (int lane = 0; lane < end - first; lane++)
                    own[lane] = combine(own[lane], total_in(&values, lane));
            }
        }
        EACH_LANE totals[lane] = combine(totals[lane], own[lane]);
    }
    for (int gap = LANES / 2; gap; gap /= 2)
        for (int lane = 0; lane < gap; lane++)
            totals[lane] = combine(totals[lane], totals[lane + gap]);
    return totals[0];
}

// A group is one work-item.
kernel void KERNEL_NAME(PLAN_PARAMETER, PARAMETERS) {
    const Plan plan = GIVEN_PLAN;
    const Index part = (Index)get_group_id(0) / plan.blocks;
    const Index start = part * plan.part_length;
    const Index end = min(start + plan.part_length, plan.reduced.size);
    const Index left = (Index)get_group_id(0) % plan.blocks * plan.width;
    const Index right = min(left + plan.width, plan.kept.size);
    const long stored = (long)part * plan.kept.size;
#if BY_ROWS
    for (Index element = left; element < right; element++)
        store_total(reduce_row(&plan, element, start, end, ARGUMENTS), stored + element, ARGUMENTS);
#else
    // The lanes are kept elements, and each reduced element adds a strip of them.
    Total totals[WIDEST];
    for (int i = 0; i < plan.width; i++) totals[i] = identity();
    for (Index i = start; i < end; i++) {
        const Position origin = locate(&plan.reduced, plan.origin, i);
        for (Index first = left; first < right; first += LANES) {
            Values values;
            load_lanes(&values, &plan.kept, origin, first, 1, right, ARGUMENTS);
            compute(&values, ARGUMENTS);
            Total *own = totals + (first - left);
            EACH_LANE own[lane] = combine(own[lane], total_in(&values, lane));
        }
    }
    for (Index element = left; element < right; element++)
        store_total(totals[element - left], stored + element, ARGUMENTS);
#endif
}

#else

// A work-group takes `width` kept elements, and `depth` of its work-items share each. Neighbouring
// work-items read neighbours in memory. Both numbers are powers of two.
kernel void KERNEL_NAME(PLAN_PARAMETER, PARAMETERS) {
    local Total totals[LARGEST_GROUP];
    const Plan plan = GIVEN_PLAN;
    const int item = get_local_id(0), width = plan.width, depth = get_local_size(0) / width;
    const int column = plan.by_rows ? item / depth : item % width;
    const int turn = plan.by_rows ? item % depth : item / width;
    const int spacing = plan.by_rows ? 1 : width;  // of the work-items that share an element

    const Index part = (Index)get_group_id(0) / plan.blocks;
    const Index element = (Index)get_group_id(0) % plan.blocks * width + column;
    const Index start = part * plan.part_length;
    const Index end = min(start + plan.part_length, plan.reduced.size);

    Total total = identity();
    if (element < plan.kept.size) {
        const Position origin = locate(&plan.kept, plan.origin, element);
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
    for (int gap = depth / 2; gap; gap /= 2) {
        if (turn >= gap && turn < 2 * gap) totals[item] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (turn < gap) total = combine(total, totals[item + gap * spacing]);
    }
    if (!turn && element < plan.kept.size)
        store_total(total, (long)part * plan.kept.size + element, ARGUMENTS);
}

#endif
