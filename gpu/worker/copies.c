#include "gpu/worker/copies.h"

#include "gpu/worker/time_burst.h"
#include "kernels/shape.h"

static Buffer memory;
static WindowRing ring;
static size_t cursor;
static Shape copied; // whose copies the ring holds, unless it has no windows
static const Oracle *source;

// Otherwise a call would find another's results in its copy, or what it reads in L2. A large image
// is no cure for that, since a launch may touch little of it.
static bool calls_share(const Problem *problem, bool repeatable) {
    return repeatable && problem->warm;
}

static size_t count_copies(const Problem *problem, size_t image, bool repeatable) {
    size_t count = burst_lap_size(problem, image) / image;
    size_t fitting = (size_t)gpu.info.memory_bytes / 8 / image;
    size_t for_chain = 1 + (fitting > MAX_CHAIN ? MAX_CHAIN : fitting > 1 ? fitting - 1 : 1);
    return calls_share(problem, repeatable) || count > for_chain ? count : for_chain;
}

size_t copies_room(const Problem *problem, size_t image) {
    return count_copies(problem, image, false) * image;
}

bool copies_reserve(const Problem *problem, const Oracle *oracle, Error *error) {
    size_t image = oracle->image.size;
    ring = (WindowRing){0};
    return buffer_reserve(&memory, count_copies(problem, image, oracle->repeatable) * image, error);
}

void copies_release(void) {
    buffer_free(&memory);
    ring = (WindowRing){0};
}

bool copies_set_up(const Problem *problem, const Oracle *oracle, Error *error) {
    size_t image = oracle->image.size;
    size_t count = count_copies(problem, image, oracle->repeatable);
    source = oracle;
    if (ring.count == count && shape_compare(&copied, &problem->shape) == 0)
        return true;
    if (!copies_reserve(problem, oracle, error))
        return false;
    WindowRing made = {memory.address, image, count};
    if (!image_write(&oracle->image, made.address, error) ||
        (count > 1 && !harness_replicate(made, 1, count - 1, (Buffer){made.address, image}, error)))
        return false;
    ring = made;
    copied = problem->shape;
    return true;
}

size_t copies_fit_chain(const Problem *problem, size_t calls) {
    return calls_share(problem, source->repeatable) || calls < ring.count ? calls : ring.count - 1;
}

CUdeviceptr copies_next(void) {
    cursor = (cursor + 1) % ring.count;
    return ring.address + cursor * ring.window;
}

bool copies_restore(CUdeviceptr first, size_t count, Error *error) {
    bool ok = true;
    for (size_t i = 0; ok && !source->repeatable && i < source->written.count; i++) {
        const ImagePart *part = source->written.items[i].part;
        WindowRing places = {ring.address + part->offset, ring.window, ring.count};
        ok = harness_replicate(places, (first - ring.address) / ring.window,
                               count < ring.count ? count : ring.count, part->content, error);
    }
    return ok;
}
