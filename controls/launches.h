// What controls keep of a capture: a row for each launch that the program made, tuned or not. It
// has the launch's name, code, grid, count and time, and none of its data.
#pragma once

#include "base/formats/json.h"
#include "kernels/capture.h"

// As the member `launches` of the workload.
void launches_put(JsonWriter *writer, const Capture *capture);

// Gives the operation that has them. A fault is noted in the reader.
const Operation *launches_read(JsonReader *reader, const cJSON *workload);
