// Statistics of timings. They use ranks, so that an interrupted launch cannot move them.
#pragma once

#include "controls/controls.h"

// Nanoseconds, all positive. In a race, sample i of every entrant comes from round i.
typedef LIST(int64_t) Samples;

// None of these takes empty samples. Paired ones use as many rounds as both sides have.

double stats_median(const Samples *samples);

// The interval is the binomial one; with fewer than six samples, their range.
Timing stats_timing(const Samples *samples);

// The Hodges-Lehmann estimate from the paired log-ratios, with the signed-rank interval.
Speedup stats_speedup(const Samples *rival, const Samples *winner);

// Whether `challenger` is faster by more than 0.2%, by Wilcoxon's signed-rank test on the paired
// log-ratios at the 1% level, shared among `comparisons`. The margin is there because two copies
// of one kernel can differ by that much, through where their code lies.
bool stats_beats(const Samples *challenger, const Samples *holder, size_t comparisons);
