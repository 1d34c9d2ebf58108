// Supervises the worker: the one process that touches a GPU. A worker that faults, hangs or talks
// nonsense is killed and replaced, and that becomes the verdict on what it was running.
//
// Candidates are untried code, and a fault in one ruins the CUDA context of the process that ran
// it. So the main process never loads the driver. It forks a worker, sends it one request at a time
// (protocol.h), and waits for each reply with a time limit.
//
// A caller opens the worker, takes the GPU's lock, and equips the worker with the compiled harness
// (harness.cu), whose kernels fill and compare buffers. For each shape it then prepares a problem,
// verifies runnables on it, and times them in bursts or in sustained windows. The worker returns
// raw times; the statistics are in search/measure/.
//
// Only the files of this folder itself run in the main process. The subfolders run in the worker:
// device/ wraps the driver and NVIDIA's measuring libraries, vendor/ calls the baselines, and
// worker/ answers the requests.
#pragma once

#include "base/process/child.h"
#include "gpu/protocol.h"

typedef struct Worker Worker;

// The real worker, and the one way into gpu/worker/. Its context points to the device's number, an
// int.
ChildMain worker_serve;

// Starts `main` and hears its greeting. STATUS_MISSING, with advice, if there is no such GPU.
bool worker_open(Arena *arena, ChildMain *main, int device, Worker **worker, Error *error);
void worker_close(Worker *worker); // NULL is fine

const GpuInfo *worker_info(const Worker *worker);

// Tries for the GPU's machine-wide lock, which is held until worker_close.
bool worker_lock(Worker *worker, bool *locked, Error *error);

// Keeps the worker, and any that replaces it, to a green context of at least `sms` SMs. The device
// of worker_info then has the number that was granted. Must precede worker_equip.
// STATUS_BAD_INPUT if the GPU has no such partition.
bool worker_confine(Worker *worker, int64_t sms, Error *error);

// STATUS_MISSING, with the cause, if the GPU's energy cannot be measured.
bool worker_check_meter(Worker *worker, Error *error);

// Must precede the calls below. `harness` is harness_job's code, and must outlive the worker.
// Without `timing` CUPTI is left alone, so that ncu and compute-sanitizer can be used, and there
// are no time limits.
bool worker_equip(Worker *worker, const Program *harness, bool timing, Error *error);

// These return false only if no work can go on. Details are allocated in the worker's arena.

// Makes the problem's data and reference, unless the worker has them.
bool worker_prepare(Worker *worker, const Problem *problem, const Program *reference, Error *error);

// Checks a runnable on the problem that was prepared last. Unless `parent` is NULL, the runnable
// must also give the same bits as that.
bool worker_verify(Worker *worker, const Runnable *runnable, const Runnable *parent, size_t repeats,
                   Verdict *verdict, Error *error);

// How far the results of the last captured launch that was verified were from the original's, as
// floats.cuh measures it. It is 0 only if they had the same bits.
double worker_deviation(const Worker *worker);

// Runs a REQUEST_BURST. If the verdict is good, the reply has a positive time for each of `order`.
bool worker_burst(Worker *worker, const Request *burst, Reply *reply, Error *error);

// Runs a REQUEST_WINDOWS. If the verdict is good, the reply holds a positive time for each window,
// and then, if they are metered, a positive energy for each.
bool worker_windows(Worker *worker, const Request *request, Reply *reply, Error *error);

// How many algorithms the vendor library offers. `detail` is its version, or why there are none.
// It may leave out those beyond the first `wanted`.
bool worker_vendor(Worker *worker, const Problem *problem, size_t wanted, size_t *count,
                   const char **detail, Error *error);
