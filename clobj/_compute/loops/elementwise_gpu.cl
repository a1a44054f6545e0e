// Applies compute() to every element, on a GPU.

typedef struct {
    Position origin;
    Walk walk;
} Plan;

// A work-item takes LANES elements, a group's width apart, so that each load of the group is
// contiguous.
kernel void KERNEL_NAME(PLAN_PARAMETER, PARAMETERS) {
    const Plan plan = GIVEN_PLAN;
    const Index step = get_local_size(0), end = plan.walk.size;
    const Index first = (Index)get_group_id(0) * step * LANES + (Index)get_local_id(0);
    if (first < end) {
        Values values;
        load_lanes(&values, &plan.walk, plan.origin, first, step, end, ARGUMENTS);
        compute(&values, ARGUMENTS);
        store_lanes(&values, &plan.walk, plan.origin, first, step, end, ARGUMENTS);
    }
}
