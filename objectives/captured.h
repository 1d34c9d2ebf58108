// Objectives with `op: capture`, whose shapes and kernels come from a capture's folder.
#pragma once

#include "objectives/objective.h"

// The part of objective_read for `launches`, `configurations`, `tolerance`, `passes` and the
// compilers. The objective must have its path and its `numerics`.
bool objective_read_launches(Arena *arena, Objective *objective, Error *error);

// STATUS_BAD_INPUT if it is a capture with no launch to tune. Such a one can still be compared with
// controls.
bool objective_check_launches(const Objective *objective, Error *error);

// STATUS_BAD_INPUT if the workload is a capture, to which `what` does not apply. `file` has it.
bool workload_refuse_capture(const Workload *workload, const char *file, const char *what,
                             Error *error);

// A copy without the shapes and kernels of the launches that `op` has as `left_out`.
Objective objective_without_left_out(Arena *arena, const Objective *objective, const Operation *op);
