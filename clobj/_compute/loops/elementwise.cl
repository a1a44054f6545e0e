// Applies compute() to every element.

typedef struct {
    Position origin;
    Walk walk;
    Index run;  // the elements of one work-group
} Plan;

// On a GPU a work-item takes LANES elements, a group's width apart, so that each load of the group
// is contiguous. On a CPU a group is one work-item, which takes a long run, LANES at a time.
kernel void KERNEL_NAME(PLAN_PARAMETER, PARAMETERS) {
    const Plan plan = GIVEN_PLAN;
    const Index start = (Index)get_group_id(0) * plan.run;
    const Index end = min(start + plan.run, plan.walk.size);
#if FOR_CPU
    const Index step = 1;
    for (Index first = start; first < end; first += LANES) {
#else
    const Index step = get_local_size(0), first = start + (Index)get_local_id(0);
    if (first < end) {
#endif
        Values values;
        load_lanes(&values, &plan.walk, plan.origin, first, step, end, ARGUMENTS);
        compute(&values, ARGUMENTS);
        store_lanes(&values, &plan.walk, plan.origin, first, step, end, ARGUMENTS);
    }
}
