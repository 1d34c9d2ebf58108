// A double of the CUDA driver, for generated launchers. It runs nothing, and notes what it is
// asked.
#pragma once

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    DRIVER_DEVICES = 4,
    DRIVER_GREENS = 2,
    DRIVER_SHARED_MAX = 227 << 10,
    DRIVER_ARGUMENTS = 7 // that each kernel has; the first 8 bytes of each are noted
};

typedef struct {
    const char *name;
    int capability;
    int sms;
    atomic_int prepared; // kernels whose shared memory was raised on this device
} DriverDevice;

// A stream of a green context is the address of one of these. Other streams are of the current
// context.
typedef struct {
    unsigned long long id;
    unsigned largest_cluster; // in blocks
} DriverGreen;

typedef struct {
    DriverDevice devices[DRIVER_DEVICES];
    const char *failing; // the name of a function that returns CUDA_ERROR_OUT_OF_MEMORY
    atomic_int loads;
    int version;
    bool refuses_code;
    DriverGreen greens[DRIVER_GREENS];
    unsigned own_cluster; // that every kernel was compiled with; 0 for none
    atomic_int questions; // about clusters
    const char *entry;    // the last one that was looked up
} Driver;

typedef struct {
    CUdevice device; // of the current context; negative if there is none
    int encodes;
    int launches;

    // Of the last launch. An encoded tensor map starts with its address, and then has 64 bits set.
    const char *cubin;
    CUstream stream;
    unsigned grid; // its x
    uint64_t arguments[DRIVER_ARGUMENTS];
    uint64_t second_words[DRIVER_ARGUMENTS]; // of those that `wide` names

    unsigned shared;
    unsigned cluster; // its x; 0 for none
    int carveout;     // -1 for none

    unsigned wide;      // a bit for each argument that holds a tensor map
    DriverGreen *green; // that is current; NULL for the primary context
} DriverThread;         // its start is mirrored in tests/python/with_double.py

extern Driver driver;
extern _Thread_local DriverThread driver_thread;

// Devices 0 to 3 are an H100, an H200, an H100 PCIe with 114 SMs, and an A100. 0 is current.
// The driver is for CUDA 13.0, and its green contexts take clusters of 8 and of 2.
void driver_reset(void);
