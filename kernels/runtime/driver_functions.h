// The functions of the CUDA driver that the runtime calls.
#ifndef TC_DRIVER_FUNCTIONS_H
#define TC_DRIVER_FUNCTIONS_H

#define TC_DRIVER_FUNCTIONS(X)                                                                     \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuKernelGetAttribute)                                                                        \
    X(cuKernelGetFunction)                                                                         \
    X(cuKernelSetAttribute)                                                                        \
    X(cuLaunchKernelEx)                                                                            \
    X(cuLibraryGetKernel)                                                                          \
    X(cuLibraryLoadData)                                                                           \
    X(cuLibraryUnload)                                                                             \
    X(cuMemsetD32Async)                                                                            \
    X(cuMemsetD8Async)                                                                             \
    X(cuTensorMapEncodeTiled)

#endif
