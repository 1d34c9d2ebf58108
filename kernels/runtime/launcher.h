// The calls of a generated launcher, with each thread's memory of its recent ones.
#ifndef TC_LAUNCHER_H
#define TC_LAUNCHER_H

#include "kernels/runtime/devices.h"

enum {
    TC_RECENT_CALLS = 8
};

typedef struct {
    uint64_t operands[TC_MAX_OPERANDS];
    uint64_t workspace;
} tc_pointers;

// A caller's arguments in the operation's order. What the operation does not have is zero.
typedef struct {
    bool valid;
    bool empty; // there is nothing to do
    int64_t fields[TC_MAX_FIELDS];
    tc_pointers pointers;
    size_t workspace_bytes;
} tc_request;

typedef struct {
    const tc_device *device; // NULL while the slot is free
    int64_t fields[TC_MAX_FIELDS];
    tc_pointers pointers; // of its last use
    uint64_t last_use;
    tc_pick pick;
    bool stands_in;         // for a variant whose clusters do not fit
    bool by_context;        // a variant with clusters was in question, so `pick` holds only in
    tc_context context;     // this context
    bool bound;             // to `pointers`
    int64_t most_workspace; // negative until it is asked for
} tc_recent;

// Starts as zeros. The calls stand apart from their keys, so that a search touches little memory.
typedef struct {
    CUresult error;
    bool driver_too_old; // that is why its last tc_launcher_set_up failed
    uint64_t uses;
    tc_recent recent[TC_RECENT_CALLS];
    tc_call calls[TC_RECENT_CALLS];
    tc_answers answers;
} tc_thread;

// Copies a struct that starts with its size. What an older caller's struct lacks reads as zero, and
// so does all of one that is missing or too large.
static inline void tc_copy_sized(void *copy, size_t size, const void *given) {
    size_t given_size = 0;
    if (given)
        memcpy(&given_size, given, sizeof given_size);
    if (given && given_size == size) {
        memcpy(copy, given, size);
        return;
    }
    memset(copy, 0, size);
    if (given && given_size < size)
        memcpy(copy, given, given_size);
}

// `fallback` is what zero stands for; 0 if the size is required.
static inline void tc_request_size(tc_request *request, size_t field, int64_t value,
                                   int64_t fallback) {
    request->fields[field] = value != 0 ? value : fallback;
    request->valid = request->valid && request->fields[field] > 0;
}

static inline void tc_request_integer(tc_request *request, size_t field, int64_t value) {
    request->fields[field] = value;
    request->valid = request->valid && value >= 0;
}

// For a size that may be zero.
static inline void tc_request_count(tc_request *request, size_t field, int64_t value) {
    tc_request_integer(request, field, value);
    request->empty = request->empty || value == 0;
}

// Plans have a real number as its bits.
static inline void tc_request_real(tc_request *request, size_t field, float value) {
    const uint32_t infinity = 0x7f800000; // above it are NaN and all that is negative
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    request->fields[field] = bits;
    request->valid = request->valid && bits < infinity;
}

// Callers count choices from 1, and plans from 0. `fallback` is 0 if the choice is required.
static inline void tc_request_choice(tc_request *request, size_t field, int64_t value,
                                     int64_t fallback, int64_t count) {
    int64_t choice = value != 0 ? value : fallback;
    request->fields[field] = choice - 1;
    request->valid = request->valid && tc_within(choice, 1, count);
}

// For a choice that callers give as a number, such as a truth value or a page size.
static inline void tc_request_number(tc_request *request, size_t field, int64_t value,
                                     const int64_t *numbers, int64_t count) {
    int64_t choice = 0;
    while (choice < count && numbers[choice] != value)
        choice++;
    request->fields[field] = choice;
    request->valid = request->valid && choice < count;
}

// Both sizes must have been read.
static inline void tc_request_divisor(tc_request *request, size_t field, size_t multiple) {
    request->valid = request->valid && request->fields[multiple] % request->fields[field] == 0;
}

// The state of a launcher's vetoes.
typedef struct {
    const tc_launcher *launcher;
    tc_target *target; // NULL while the stream is not known, and then nothing is refused
    bool met_clusters;
    bool met_misfit;
    int64_t most_workspace; // that a variant may need
} tc_judge;

static inline bool tc_refuse_misfits(void *state, const tc_variant *variant, const tc_call *call) {
    tc_judge *judge = (tc_judge *)state;
    const tc_module *module = &judge->launcher->modules[variant->code];
    if (call->workspace_bytes > judge->most_workspace)
        return true;
    if (!tc_call_has_clusters(call, module))
        return false;
    bool misfit = judge->target && !tc_launches_fit(module, call->launches, judge->target);
    judge->met_clusters = true;
    judge->met_misfit = judge->met_misfit || misfit;
    return misfit;
}

// What callers are told, which holds for any pointers and context. Overwrites `call`.
static inline int64_t tc_promised_workspace(const tc_device *device, const int64_t *fields,
                                            tc_call *call) {
    const uint64_t perfect[TC_MAX_OPERANDS] = {0};
    const tc_veto none = {NULL, NULL};
    tc_pick first = tc_choose(device->model, &device->facts, fields, perfect, none, call);
    return first.variant
               ? tc_most_workspace(device->model, &device->facts, fields, first.variant, call)
               : 0;
}

// A variant that stands in for a misfit must do with the workspace that the caller was told of.
static inline tc_pick tc_choose_fitting(const tc_device *device, const tc_request *request,
                                        tc_judge *judge, tc_call *call) {
    const uint64_t *operands = request->pointers.operands;
    tc_veto veto = {tc_refuse_misfits, judge};
    tc_pick pick = tc_choose(device->model, &device->facts, request->fields, operands, veto, call);
    if (!judge->met_misfit || !pick.variant || call->workspace_bytes == 0)
        return pick;
    judge->most_workspace = tc_promised_workspace(device, request->fields, call);
    return tc_choose(device->model, &device->facts, request->fields, operands, veto, call);
}

// Whether tc_choose would make the same pick again in the same context.
static inline bool tc_recent_serves(const tc_recent *recent, const tc_call *call,
                                    const tc_device *device, const tc_request *request) {
    if (recent->device != device || recent->fields[0] != request->fields[0] ||
        memcmp(recent->fields, request->fields, sizeof recent->fields) != 0)
        return false;
    const uint64_t *operands = request->pointers.operands;
    if (memcmp(recent->pointers.operands, operands, sizeof recent->pointers.operands) == 0)
        return true;
    const tc_variant *variant = recent->pick.variant;
    return recent->pick.by_shape && (!variant || tc_operands_fit(variant, call, operands));
}

// True with the slot that holds the request's pick, or false with the slot to put it in: one that
// has its pick for no known context, or else the least recently used.
static inline bool tc_recall(const tc_thread *thread, const tc_device *device,
                             const tc_request *request, tc_target *target, size_t *slot) {
    size_t oldest = 0;
    size_t unplaced = TC_RECENT_CALLS;
    for (*slot = 0; *slot < TC_RECENT_CALLS; ++*slot) {
        const tc_recent *recent = &thread->recent[*slot];
        if (tc_recent_serves(recent, &thread->calls[*slot], device, request)) {
            if (target ? !recent->by_context ||
                             tc_context_equal(recent->context, tc_target_context(target))
                       : !recent->stands_in)
                return true;
            if (target && !recent->context.handle)
                unplaced = *slot;
        }
        if (recent->last_use < thread->recent[oldest].last_use)
            oldest = *slot;
    }
    *slot = unplaced < TC_RECENT_CALLS ? unplaced : oldest;
    return false;
}

static inline void tc_remember(tc_recent *recent, tc_call *call, const tc_device *device,
                               const tc_request *request, tc_judge judge) {
    if (recent->device != device ||
        memcmp(recent->fields, request->fields, sizeof recent->fields) != 0)
        recent->most_workspace = -1;
    recent->device = device;
    memcpy(recent->fields, request->fields, sizeof recent->fields);
    recent->pointers = request->pointers;
    recent->pick = tc_choose_fitting(device, request, &judge, call);
    recent->by_context = judge.met_clusters;
    recent->stands_in = judge.met_misfit;
    recent->context.handle = NULL;
    if (judge.target)
        recent->context = judge.target->context;
    recent->bound = false;
}

// `target` is NULL for the pick that a context gets in which everything fits. Otherwise its
// capability is filled in.
static inline tc_result tc_find_slot(const tc_launcher *launcher, tc_thread *thread,
                                     const tc_request *request, tc_target *target, size_t *slot) {
    if (!request->valid)
        return TC_RESULT_BAD_ARGUMENT;
    CUdevice ordinal = 0;
    tc_result result = tc_device_current(launcher, &ordinal, &thread->error);
    if (result != TC_RESULT_DONE)
        return result;
    const tc_device *device = &launcher->devices[ordinal];
    if (target)
        target->capability = device->model->capability;
    if (!tc_recall(thread, device, request, target, slot)) {
        tc_judge judge = {launcher, target, false, false, INT64_MAX};
        tc_remember(&thread->recent[*slot], &thread->calls[*slot], device, request, judge);
    }
    tc_recent *recent = &thread->recent[*slot];
    recent->last_use = ++thread->uses;
    return recent->pick.variant ? TC_RESULT_DONE : TC_RESULT_NO_VARIANT;
}

// A driver that is too old is one of its failures to callers, and only the message tells it apart.
static inline tc_result tc_launcher_set_up(const tc_launcher *launcher, tc_thread *thread) {
    tc_result result = tc_device_set_up(launcher, &thread->error);
    thread->driver_too_old = result == TC_RESULT_DRIVER_TOO_OLD;
    return thread->driver_too_old ? TC_RESULT_DRIVER_FAILED : result;
}

// The pick for the request's shape with perfect pointers and in any context. Clears its pointers.
static inline tc_result tc_find_ideal(const tc_launcher *launcher, tc_thread *thread,
                                      tc_request *request, size_t *slot) {
    memset(&request->pointers, 0, sizeof request->pointers);
    return tc_find_slot(launcher, thread, request, NULL, slot);
}

static inline tc_result tc_launcher_measure(const tc_launcher *launcher, tc_thread *thread,
                                            tc_request *request, size_t *bytes) {
    if (!bytes)
        return TC_RESULT_BAD_ARGUMENT;
    *bytes = 0;
    if (request->valid && request->empty)
        return TC_RESULT_DONE;
    size_t slot = 0;
    tc_result result = tc_find_ideal(launcher, thread, request, &slot);
    if (result != TC_RESULT_DONE)
        return result;
    tc_recent *recent = &thread->recent[slot];
    if (recent->most_workspace < 0)
        recent->most_workspace =
            tc_most_workspace(recent->device->model, &recent->device->facts, recent->fields,
                              recent->pick.variant, &thread->calls[slot]);
    *bytes = (size_t)recent->most_workspace;
    return TC_RESULT_DONE;
}

static inline tc_result tc_launcher_foresee(const tc_launcher *launcher, tc_thread *thread,
                                            tc_request *request, int *wins) {
    if (!wins)
        return TC_RESULT_BAD_ARGUMENT;
    *wins = request->valid && request->empty;
    if (*wins)
        return TC_RESULT_DONE;
    size_t slot = 0;
    tc_result result = tc_find_ideal(launcher, thread, request, &slot);
    *wins = result == TC_RESULT_DONE && thread->recent[slot].pick.wins;
    return result;
}

static inline bool tc_request_suffices(const tc_request *request, const tc_variant *variant,
                                       const tc_call *call) {
    const tc_pointers *pointers = &request->pointers;
    for (size_t i = 0; i < TC_MAX_OPERANDS; i++) {
        if (variant->needs >> i & 1 && pointers->operands[i] == 0)
            return false;
    }
    return call->workspace_bytes == 0 ||
           (pointers->workspace != 0 && pointers->workspace % TC_WORKSPACE_ALIGN == 0 &&
            request->workspace_bytes >= (size_t)call->workspace_bytes);
}

static inline tc_result tc_launcher_enqueue(const tc_launcher *launcher, tc_thread *thread,
                                            const tc_request *request, CUstream stream) {
    if (request->valid && request->empty)
        return TC_RESULT_DONE;
    size_t slot = 0;
    tc_target target = tc_target_make(stream, 0, &thread->answers);
    tc_result result = tc_find_slot(launcher, thread, request, &target, &slot);
    if (result != TC_RESULT_DONE)
        return result;
    tc_recent *recent = &thread->recent[slot];
    tc_call *call = &thread->calls[slot];
    const tc_variant *variant = recent->pick.variant;
    const tc_pointers *pointers = &request->pointers;
    if (!tc_request_suffices(request, variant, call))
        return TC_RESULT_BAD_ARGUMENT;
    if (!recent->bound || memcmp(&recent->pointers, pointers, sizeof *pointers) != 0) {
        CUresult binding =
            tc_call_bind(call, pointers->operands, pointers->workspace, target.capability);
        recent->pointers = *pointers;
        recent->bound = binding == CUDA_SUCCESS;
        if (!recent->bound)
            return tc_check(binding, &thread->error);
    }
    const tc_module *module = &launcher->modules[variant->code];
    CUresult launching = tc_call_launch(call, module, &target);
    if (launching == CUDA_ERROR_NOT_SUPPORTED && module->hook.image)
        return TC_RESULT_NO_VARIANT;
    return tc_check(launching, &thread->error);
}

#endif
