// Programmatic dependent launch, for candidates that have the flag `dependent_launch`.
//
// Such a kernel may start while the one before it still runs, and that one may be reading or
// writing any operand or the workspace. So every thread passes AWAIT_PREDECESSOR before it touches
// global memory, spins on a barrier or exits. Only a prefetch into L2, which yields no value, may
// come earlier. The trigger, which lets the next kernel start once every block has passed it or
// ended, never comes before the wait:
//
//   early   right after the wait
//   late    at TRIGGER_IF_LATE, when the last operands have been asked for
//   exit    nowhere, so that the end of a block counts
//
// These are macros, so that without the flag the compiler sees no trace of them.
#pragma once

#if TUNECTL_DEPENDENT_LAUNCH_EARLY
#define AWAIT_PREDECESSOR()                                                                        \
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory")
#elif TUNECTL_DEPENDENT_LAUNCH
#define AWAIT_PREDECESSOR() asm volatile("griddepcontrol.wait;" ::: "memory")
#else
#define AWAIT_PREDECESSOR()
#endif

#if TUNECTL_DEPENDENT_LAUNCH_LATE
#define TRIGGER_IF_LATE() asm volatile("griddepcontrol.launch_dependents;" ::: "memory")
#else
#define TRIGGER_IF_LATE()
#endif

// ld.global.nc is for data that stays the same from the kernel's start, and may be moved above the
// wait. So a dependent kernel reads its inputs with ordinary loads.
#if TUNECTL_DEPENDENT_LAUNCH
#define LOAD_INPUT(pointer) (*(pointer))
#define LD_INPUT "ld.global"
#else
#define LOAD_INPUT(pointer) __ldg(pointer)
#define LD_INPUT "ld.global.nc"
#endif
