// What `tunectl search` must make of captures with the real worker. The same checks run on a GPU
// and on the double of its driver. `arch` is that of the device.
#pragma once

void check_configurations_are_judged(const char *arch);
void check_work_in_place_is_restored(const char *arch);
void check_variation_gives_a_tolerance(const char *arch);
void check_what_cannot_be_checked_is_left_out(const char *arch);
