// The parts of a capture's file that say how the program came by a kernel and called it. A search
// needs none of them; the overlay and `check` do.
#pragma once

#include "base/formats/json.h"
#include "kernels/capture.h"

// `code` must have its architecture.
void capture_read_origin(JsonReader *json, const cJSON *kernel, CapturedCode *code);

// `launch` must have its code and its scalars. It gets a copy of that code if its settings differ.
void capture_read_call(JsonReader *json, const cJSON *shape, CapturedLaunch *launch);
