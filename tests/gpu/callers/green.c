// Calls a launcher of decode attention, whose variant for this shape has clusters of 16, in green
// contexts of 32 SMs. It is linked with --wrap for the functions below, so that it can print what
// the launcher asks and launches. Its argument is the size of the other variant's clusters, or 0.
#include "../../../examples/checking.h"
#include "green_attention.h"

enum {
    HEADS = 8,
    HEAD_DIM = 128,
    KEYS = 2048
};

static Array q, k, v, o;
static double expected[HEADS * HEAD_DIM];
static CUcontext primary;
static unsigned launched; // the size of the last launch's clusters
static CUstream detour;   // if set, takes the launches behind the launcher's back

// The linker gives these their names.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-*)
__typeof__(cuLaunchKernelEx) __real_cuLaunchKernelEx;
__typeof__(cuOccupancyMaxActiveClusters) __real_cuOccupancyMaxActiveClusters,
    __real_cuOccupancyMaxPotentialClusterSize;

CUresult __wrap_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function,
                                 void **arguments, void **extra) {
    CUlaunchConfig own = *config;
    own.hStream = detour ? detour : own.hStream;
    launched = own.numAttrs ? own.attrs->value.clusterDim.x : 1;
    CUresult result = __real_cuLaunchKernelEx(&own, function, arguments, extra);
    printf("    launch with clusters of %u: result %d\n", launched, result);
    return result;
}

CUresult __wrap_cuOccupancyMaxActiveClusters(int *count, CUfunction function,
                                             const CUlaunchConfig *config) {
    CUresult result = __real_cuOccupancyMaxActiveClusters(count, function, config);
    printf("    active clusters of %u: %d, result %d\n", config->attrs->value.clusterDim.x, *count,
           result);
    return result;
}

CUresult __wrap_cuOccupancyMaxPotentialClusterSize(int *size, CUfunction function,
                                                   const CUlaunchConfig *config) {
    CUresult result = __real_cuOccupancyMaxPotentialClusterSize(size, function, config);
    printf("    largest cluster: %d, result %d\n", *size, result);
    return result;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-*)

// All heads share one head of keys.
static void attend_on_host(void) {
    for (size_t head = 0; head < HEADS; head++) {
        double *row = expected + head * HEAD_DIM;
        double total = 0;
        for (size_t key = 0; key < KEYS; key++) {
            double score = 0;
            for (size_t i = 0; i < HEAD_DIM; i++)
                score += array_at(&q, head * HEAD_DIM + i) * array_at(&k, key * HEAD_DIM + i);
            double weight = exp(score / sqrt(HEAD_DIM));
            total += weight;
            for (size_t i = 0; i < HEAD_DIM; i++)
                row[i] += weight * array_at(&v, key * HEAD_DIM + i);
        }
        for (size_t i = 0; i < HEAD_DIM; i++)
            row[i] /= total;
    }
}

static green_attention_status enqueue(CUstream stream) {
    green_attention_args args = {.size = sizeof args, .q_len = 1, .kv_len = KEYS, .heads = HEADS};
    args.kv_heads = 1;
    args.head_dim = HEAD_DIM;
    args.q = q.device;
    args.k = k.device;
    args.v = v.device;
    args.o = o.device;
    LAUNCHER(green_attention, workspace_size(&args, &args.workspace_size));
    need(args.workspace_size == 0, "needing no workspace");
    return green_attention_run(&args, stream);
}

static green_attention_status enqueue_as_graph(CUstream stream) {
    CUgraph graph = NULL;
    CUgraphExec executable = NULL;
    CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    green_attention_status status = enqueue(stream);
    CUresult result = cuStreamEndCapture(stream, &graph);
    if (result == CUDA_SUCCESS && status == GREEN_ATTENTION_OK)
        result = cuGraphInstantiateWithFlags(&executable, graph, 0);
    if (result == CUDA_SUCCESS && status == GREEN_ATTENTION_OK)
        result = cuGraphLaunch(executable, stream);
    printf("    graph: result %d\n", result);
    return result == CUDA_SUCCESS ? status : GREEN_ATTENTION_CUDA_ERROR;
}

// The size of the clusters that gave the right result, 0 if the call was unsupported and left the
// output alone, and -1 otherwise. `context` is current meanwhile.
static int attempt(const char *way, CUcontext context, CUstream stream, bool captured) {
    printf("  %s\n", way);
    CUDA(cuMemsetD8((CUdeviceptr)o.device, 0xff, o.bytes));
    CUDA(cuCtxSynchronize());
    CUDA(cuCtxSetCurrent(context));
    launched = 0;
    green_attention_status status = captured ? enqueue_as_graph(stream) : enqueue(stream);
    CUDA(cuStreamSynchronize(detour ? detour : stream));
    CUDA(cuCtxSetCurrent(primary));
    array_download(&o);
    size_t right = 0;
    size_t untouched = 0;
    for (size_t i = 0; i < (size_t)HEADS * HEAD_DIM; i++) {
        right += fabs(array_at(&o, i) - expected[i]) <= 0.01;
        untouched += o.host[i] == 0xffff;
    }
    printf("    %s; %zu elements right, %zu untouched\n", green_attention_status_string(status),
           right, untouched);
    if (status == GREEN_ATTENTION_OK && right == (size_t)HEADS * HEAD_DIM)
        return (int)launched;
    return status == GREEN_ATTENTION_UNSUPPORTED && untouched == (size_t)HEADS * HEAD_DIM ? 0 : -1;
}

// Each way gets a new green context, so that it is the one to ask the driver. The launcher must
// keep to clusters of 16 exactly if the driver launches them.
static bool try_partition(unsigned flags, int way, int fallback) {
    CUdevice device = 0;
    CUdevResource whole = {0};
    CUdevResource part = {0};
    CUdevResource rest = {0};
    unsigned groups = 1;
    CUdevResourceDesc description = NULL;
    CUgreenCtx green = NULL;
    CUcontext context = NULL;
    CUstream stream = NULL;
    unsigned long long id = 0;
    CUDA(cuCtxGetDevice(&device));
    CUDA(cuDeviceGetDevResource(device, &whole, CU_DEV_RESOURCE_TYPE_SM));
    CUDA(cuDevSmResourceSplitByCount(&part, &groups, &whole, &rest, flags, 32));
    CUDA(cuDevResourceGenerateDesc(&description, &part, 1));
    CUDA(cuGreenCtxCreate(&green, description, device, CU_GREEN_CTX_DEFAULT_STREAM));
    CUDA(cuCtxFromGreenCtx(&context, green));
    CUDA(cuGreenCtxStreamCreate(&stream, green, CU_STREAM_NON_BLOCKING, 0));
    cuCtxGetId(context, &id);
    printf("%u SMs split with flags %u: context %p, id %llu\n", part.sm.smCount, flags,
           (void *)context, id);
    int first = way == 0   ? attempt("as the current context", context, NULL, false)
                : way == 1 ? attempt("by its stream", primary, stream, false)
                           : attempt("by its stream, captured", primary, stream, true);
    int again = attempt("by its stream, again", primary, stream, false);
    int card = attempt("on the whole card", primary, NULL, false);
    detour = stream;
    int wanted = attempt("clusters of 16 forced on it", primary, NULL, false) == 16 ? 16 : fallback;
    detour = NULL;
    CUDA(cuStreamDestroy(stream));
    CUDA(cuGreenCtxDestroy(green));
    bool good = first == wanted && again == wanted && card == 16;
    printf("  %s: %s\n", good ? "good" : "BAD",
           wanted == 16 ? "it should run" : "it should fall back");
    return good;
}

int main(int count, char **words) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    need(count == 2, "finding one argument");
    open_gpu();
    CUDA(cuCtxGetCurrent(&primary));
    LAUNCHER(green_attention, init());
    q = array_create((size_t)HEADS * HEAD_DIM,
                     12); // large, so that a few keys take most of the weight
    k = array_create((size_t)KEYS * HEAD_DIM, 1);
    v = array_create((size_t)KEYS * HEAD_DIM, 1);
    o = array_create((size_t)HEADS * HEAD_DIM, NAN);
    attend_on_host();
    int fallback = (int)strtol(words[1], NULL, 10);
    bool good = true;
    for (int way = 0; way < 3; way++) {
        good &= try_partition(0, way, fallback);
        good &= try_partition(CU_DEV_SM_RESOURCE_SPLIT_MAX_POTENTIAL_CLUSTER_SIZE, way, fallback);
    }
    return !good;
}
