#include "runtime/node.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _WIN32
#include <windows.h>
#endif

#include "operators.h"

/* Makes the call unless there is an error already. True if there is still none. */
#define CALL(node, call) (!(node)->status && !((node)->status = (node)->api->call))

/* For a call whose failure is no error. */
static bool succeeds(const hk_node *node, OrtStatus *status)
{
    node->api->ReleaseStatus(status);
    return !status;
}

bool hk_require(hk_node *node, bool holds, const char *format, ...)
{
    if (holds || node->status)
        return !node->status;
    /* The runtime names a node itself only where a run fails. */
    char name[200] = "", message[512];
    size_t size = sizeof name;
    if (node->info)
        (void)succeeds(node, node->api->KernelInfo_GetNodeName(node->info, name, &size));
    int length = snprintf(message, sizeof message, HK_DOMAIN ".%s%s%s%s: ", node->op_type,
                          *name ? " '" : "", name, *name ? "'" : "");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - (size_t)length, format, arguments);
    va_end(arguments);
    node->status = node->api->CreateStatus(ORT_INVALID_ARGUMENT, message);
    return false;
}

bool hk_require_shape(hk_node *node, const hk_tensor *tensor, const char *name, size_t rank,
                      const size_t *dims)
{
    if (!tensor->given)
        return !node->status;
    hk_require(node, tensor->rank == rank, "'%s' has %zu axes, and needs %zu", name, tensor->rank,
               rank);
    for (size_t i = 0; i < rank && !node->status; i++)
        hk_require(node, (size_t)tensor->dims[i] == dims[i],
                   "axis %zu of '%s' has size %zu, and needs %zu", i, name, (size_t)tensor->dims[i],
                   dims[i]);
    return !node->status;
}

bool hk_have_one_shape(const hk_tensor *a, const hk_tensor *b)
{
    return a->rank == b->rank && memcmp(a->dims, b->dims, a->rank * sizeof *a->dims) == 0;
}

size_t hk_size_attribute(hk_node *node, const char *name, size_t otherwise, size_t most)
{
    int64_t value;
    if (!succeeds(node, node->api->KernelInfoGetAttribute_int64(node->info, name, &value)))
        return otherwise;
    bool fits = hk_require(node, (uint64_t)value <= most, "'%s' is %lld, and must be from 0 to %zu",
                           name, (long long)value, most);
    return fits ? (size_t)value : otherwise;
}

float hk_float_attribute(hk_node *node, const char *name, float otherwise)
{
    float value;
    return succeeds(node, node->api->KernelInfoGetAttribute_float(node->info, name, &value))
               ? value
               : otherwise;
}

int hk_word_attribute(hk_node *node, const char *name, const char *const *words)
{
    char word[32] = "";
    size_t size = 0;
    if (!succeeds(node, node->api->KernelInfoGetAttribute_string(node->info, name, NULL, &size)))
        return 0;
    if (size <= sizeof word &&
        CALL(node, KernelInfoGetAttribute_string(node->info, name, word, &size)))
        for (int i = 0; words[i]; i++)
            if (strcmp(words[i], word) == 0)
                return i;
    hk_require(node, false, "version %d has no %s '%s'", HK_VERSION, name, word);
    return 0;
}

size_t hk_sizes_attribute(hk_node *node, const char *name, size_t least, size_t *out, size_t most)
{
    int64_t values[HK_MOST_AXES];
    size_t count = 0;
    if (!succeeds(node,
                  node->api->KernelInfoGetAttributeArray_int64(node->info, name, NULL, &count)))
        return 0;
    if (!hk_require(node, count <= hk_least(most, HK_MOST_AXES), "'%s' has more than %zu numbers",
                    name, most) ||
        !CALL(node, KernelInfoGetAttributeArray_int64(node->info, name, values, &count)))
        return 0;
    for (size_t i = 0; i < count; i++) {
        hk_require(node, values[i] >= (int64_t)least && values[i] <= INT32_MAX,
                   "'%s' cannot hold %lld", name, (long long)values[i]);
        out[i] = (size_t)values[i];
    }
    return node->status ? 0 : count;
}

void hk_read_runs(hk_node *node, size_t *run, int *zero_point)
{
    *run = hk_size_attribute(node, "run", HK_SHORT_RUN, HK_LONG_RUN);
    *zero_point = (int)hk_size_attribute(node, "zero_point", 128, UINT8_MAX);
    hk_require(node, *run == HK_SHORT_RUN || *run == HK_LONG_RUN, "'run' must be %d or %d",
               HK_SHORT_RUN, HK_LONG_RUN);
    hk_require(node, *zero_point > 0 && *zero_point < UINT8_MAX,
               "'zero_point' must be from 1 to 254");
}

/* One that is omitted has an empty name. */
bool hk_has_input(hk_node *node, size_t index)
{
    size_t count = 0, size = 0;
    return CALL(node, KernelInfo_GetInputCount(node->info, &count)) && index < count &&
           CALL(node, KernelInfo_GetInputName(node->info, index, NULL, &size)) && size > 1;
}

size_t hk_output_count(hk_node *node)
{
    size_t count = 0;
    return CALL(node, KernelInfo_GetOutputCount(node->info, &count)) ? count : 0;
}

static hk_tensor tensor_of(hk_node *node, const OrtValue *value)
{
    hk_tensor tensor = {.given = true};
    OrtTensorTypeAndShapeInfo *shape;
    if (!value || !CALL(node, GetTensorTypeAndShape(value, &shape)))
        return (hk_tensor){0};
    void *data = NULL;
    bool is_read =
        CALL(node, GetDimensionsCount(shape, &tensor.rank)) &&
        hk_require(node, tensor.rank <= HK_MOST_AXES, "an input has over %d axes", HK_MOST_AXES) &&
        CALL(node, GetDimensions(shape, tensor.dims, tensor.rank)) &&
        CALL(node, GetTensorShapeElementCount(shape, &tensor.count)) &&
        CALL(node, GetTensorMutableData((OrtValue *)value, &data));
    node->api->ReleaseTensorTypeAndShapeInfo(shape);
    tensor.data = data;
    return is_read ? tensor : (hk_tensor){0};
}

hk_tensor hk_constant_input(hk_node *node, size_t index, const char *name)
{
    const OrtValue *value = NULL;
    int is_constant = 0;
    if (hk_has_input(node, index) &&
        CALL(node, KernelInfoGetConstantInput_tensor(node->info, index, &is_constant, &value)))
        hk_require(node, is_constant, "'%s' must be a constant of the node's own graph", name);
    return tensor_of(node, value);
}

const hk_variant *hk_choose_variant(hk_node *node)
{
    const hk_variant *usable[HK_MOST_VARIANTS];
    size_t count = hk_usable_variants(usable);
#ifdef _WIN32 /* where getenv() misses what a host with another C library has set */
    char value[64] = "";
    const char *wanted = GetEnvironmentVariableA("HONE_KERNELS", value, sizeof value) < sizeof value
                             ? value
                             : "too long";
#else
    const char *wanted = getenv("HONE_KERNELS");
#endif
    for (size_t i = 0; i < count; i++)
        if (!wanted || !*wanted || strcmp(wanted, usable[i]->name) == 0)
            return usable[i];
    hk_require(node, false,
               "HONE_KERNELS is '%.40s', which this processor does not run; unset it, or use '%s'",
               wanted, usable[0]->name);
    return usable[0];
}

hk_tensor hk_input(hk_node *node, size_t index)
{
    const OrtValue *value = NULL;
    size_t count = 0;
    if (CALL(node, KernelContext_GetInputCount(node->context, &count)) && index < count &&
        CALL(node, KernelContext_GetInput(node->context, index, &value)))
        return tensor_of(node, value);
    return (hk_tensor){0};
}

float *hk_output(hk_node *node, size_t index, size_t rank, const int64_t *dims)
{
    OrtValue *value = NULL;
    void *data = NULL;
    bool is_made = CALL(node, KernelContext_GetOutput(node->context, index, dims, rank, &value)) &&
                   hk_require(node, value != NULL, "output %zu cannot be omitted", index) &&
                   CALL(node, GetTensorMutableData(value, &data));
    return is_made ? data : NULL;
}

static void in_parallel(void *user, hk_task *task, size_t count, void *job)
{
    hk_node *node = user;
    (void)CALL(node, KernelContext_ParallelFor(node->context, task, count, 0, job));
}

/* From the session's arena, whose pages are in place after the first run. */
static void *scratch(void *user, size_t bytes)
{
    hk_node *node = user;
    OrtMemoryInfo *place;
    if (!CALL(node, CreateCpuMemoryInfo(OrtArenaAllocator, OrtMemTypeDefault, &place)))
        return NULL;
    if (CALL(node, KernelContext_GetAllocator(node->context, place, &node->allocator)))
        (void)CALL(node, AllocatorAlloc(node->allocator, bytes, &node->scratch));
    node->api->ReleaseMemoryInfo(place);
    return node->scratch;
}

hk_host hk_host_of(hk_node *node)
{
    return (hk_host){node, in_parallel, scratch};
}

OrtStatus *hk_end_run(hk_node *node, bool had_memory)
{
    hk_require(node, had_memory, "there is not enough memory for these inputs");
    if (node->scratch)
        node->allocator->Free(node->allocator, node->scratch);
    if (node->allocator)
        node->api->ReleaseAllocator(node->allocator);
    return node->status;
}
