#include "search/analysis/regression.h"

#include <math.h>
#include <string.h>

const char *const BASELINE_NAMES[BASELINE_COUNT] = {"vendor_first", "default", "bare", "none"};
const char *const REGRESSION_NAMES[REGRESSION_COUNT] = {"within", "undecided", "regressed"};

static bool same_kernel(const KernelRecord *a, const KernelRecord *b) {
    bool same = strcmp(a->name, b->name) == 0 && digest_equal(&a->space, &b->space) &&
                digest_equal(&a->recipe, &b->recipe) && text_same(a->compiler.id, b->compiler.id) &&
                a->sources.count == b->sources.count;
    for (size_t i = 0; same && i < a->sources.count; i++)
        same = digest_equal(&a->sources.items[i].digest, &b->sources.items[i].digest);
    return same;
}

SharedSetting regression_shared_setting(const Controls *before, const Controls *after) {
    Arena scratch = {0};
    SharedSetting shared = {
        .setting = operation_same(before->workload.op, after->workload.op) &&
                   strcmp(before->device.name, after->device.name) == 0 &&
                   strcmp(workload_describe_conditions(&scratch, &before->workload),
                          workload_describe_conditions(&scratch, &after->workload)) == 0,
        .vendor = before->vendor && text_same(before->vendor, after->vendor),
        .kernels = strcmp(before->compiler.id, after->compiler.id) == 0 &&
                   before->kernels.count == after->kernels.count,
        .metric = after->workload.minimize,
    };
    arena_free(&scratch);
    for (size_t i = 0; shared.kernels && i < before->kernels.count; i++)
        shared.kernels = same_kernel(&before->kernels.items[i], &after->kernels.items[i]);
    return shared;
}

static bool is_usable(const Comparison *comparison) {
    const Speedup *speedup = &comparison->speedup;
    return comparison->measured && speedup->low > 0 && speedup->ratio > 0 &&
           isfinite(speedup->high);
}

// A winner that is the rival itself is exactly as fast as it, however slow both have become.
static bool is_winner(const Comparison *comparison) {
    return comparison->speedup.low == 1 && comparison->speedup.high == 1;
}

static bool shares(const Evidence *before, const Evidence *after, Rival rival) {
    const Comparison *earlier = &before->rivals[rival];
    const Comparison *later = &after->rivals[rival];
    return is_usable(earlier) && is_usable(later) && !(is_winner(earlier) && is_winner(later));
}

static Speedup divide(Speedup over, Speedup under) {
    return (Speedup){over.ratio / under.ratio, over.low / under.high, over.high / under.low};
}

static Speedup by_rival(const Evidence *before, const Evidence *after, Rival rival) {
    return divide(after->rivals[rival].speedup, before->rivals[rival].speedup);
}

static Speedup as_interval(const Timing *time) {
    return (Speedup){(double)time->median_ns, (double)time->low_ns, (double)time->high_ns};
}

static bool was_raced(const Evidence *evidence) {
    return evidence->rounds > 0 && evidence->time.low_ns > 0 && evidence->time.median_ns > 0;
}

// With the figures of energy in the places of those of time.
static Evidence as_energy(const Evidence *evidence) {
    const Energy *energy = &evidence->energy;
    Evidence converted = *evidence;
    converted.time = (Timing){energy->median_nj, energy->low_nj, energy->high_nj};
    for (Rival i = 0; i < RIVAL_COUNT; i++)
        converted.rivals[i].speedup = evidence->rivals[i].energy_ratio;
    return converted;
}

static SpeedChange compare(const SharedSetting *shared, const Evidence *before,
                           const Evidence *after) {
    bool timed_alike = (before->chain > 0) == (after->chain > 0);
    if (!shared->setting || !timed_alike || !was_raced(before) || !was_raced(after))
        return (SpeedChange){BASELINE_NONE};
    if (shared->vendor && shares(before, after, RIVAL_VENDOR_FIRST))
        return (SpeedChange){BASELINE_VENDOR, by_rival(before, after, RIVAL_VENDOR_FIRST)};
    if (shared->kernels && shares(before, after, RIVAL_DEFAULT))
        return (SpeedChange){BASELINE_DEFAULT, by_rival(before, after, RIVAL_DEFAULT)};
    return (SpeedChange){BASELINE_BARE,
                         divide(as_interval(&before->time), as_interval(&after->time))};
}

SpeedChange regression_speed_change(const SharedSetting *shared, const Evidence *before,
                                    const Evidence *after) {
    if (shared->metric == METRIC_TIME)
        return compare(shared, before, after);
    Evidence earlier = as_energy(before);
    Evidence later = as_energy(after);
    return compare(shared, &earlier, &later);
}

Regression regression_verdict(const SpeedChange *speed_change, double limit) {
    double least_speed = 1 / (1 + limit);
    if (speed_change->baseline == BASELINE_NONE)
        return REGRESSION_UNDECIDED;
    if (speed_change->speed.high < least_speed)
        return REGRESSION_YES;
    return speed_change->speed.low >= least_speed ? REGRESSION_NO : REGRESSION_UNDECIDED;
}
