#include "runtime/taps.h"

#include <stdlib.h>

#include "infer/infer.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "runtime/ort.h"

#define TAP_NAME "Tap"

/* The first version of the C API with kernels that can fail. */
enum { OP_VERSION = 16 };

typedef struct {
    OrtCustomOp op; /* first, so that the runtime's pointer to it is one to the whole */
    const hn_runtime *runtime;
    hn_taps taps;
} tap_op;

typedef struct {
    const tap_op *op;
    int64_t index;
} tap_kernel;

static const char *ORT_API_CALL op_name(const OrtCustomOp *op)
{
    (void)op;
    return TAP_NAME;
}

static const char *ORT_API_CALL on_the_cpu(const OrtCustomOp *op)
{
    (void)op;
    return NULL;
}

static size_t ORT_API_CALL just_one(const OrtCustomOp *op)
{
    (void)op;
    return 1;
}

static size_t ORT_API_CALL none(const OrtCustomOp *op)
{
    (void)op;
    return 0;
}

static ONNXTensorElementDataType ORT_API_CALL any_type(const OrtCustomOp *op, size_t index)
{
    (void)op, (void)index;
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
}

static OrtCustomOpInputOutputCharacteristic ORT_API_CALL required(const OrtCustomOp *op,
                                                                  size_t index)
{
    (void)op, (void)index;
    return INPUT_OUTPUT_REQUIRED;
}

static OrtMemType ORT_API_CALL default_memory(const OrtCustomOp *op, size_t index)
{
    (void)op, (void)index;
    return OrtMemTypeDefault;
}

static OrtStatus *ORT_API_CALL create_kernel(const OrtCustomOp *op, const OrtApi *api,
                                             const OrtKernelInfo *info, void **out)
{
    tap_kernel *kernel = *out = calloc(1, sizeof *kernel);
    if (!kernel)
        return api->CreateStatus(ORT_FAIL, "out of memory");
    kernel->op = (const tap_op *)op;
    return api->KernelInfoGetAttribute_int64(info, "index", &kernel->index);
}

static void ORT_API_CALL destroy_kernel(void *kernel)
{
    free(kernel);
}

/* Running out of memory must not jump across the runtime's frames, so it lands here. */
static hone_status show(const tap_kernel *kernel, const OrtValue *value, hone_error *err)
{
    HN_ENTER(err);
    const tap_op *op = kernel->op;
    hn_arena *scratch = hn_arena_new();
    hn_datum datum;
    hone_status status =
        hn_ort_value_read(op->runtime, (OrtValue *)value, true, scratch, &datum, err);
    if (status == HONE_OK && datum.kind == HN_TYPE_TENSOR &&
        hn_dtype_is_plain(datum.tensor->dtype)) {
        hn_tensor tensor = *datum.tensor;
        if ((uintptr_t)tensor.data % sizeof(double) != 0) /* a weight in its file */
            tensor.data = HN_COPY(scratch, uint8_t, tensor.data, tensor.size);
        op->taps.see(op->taps.user, (size_t)kernel->index, &tensor);
    }
    hn_arena_free(scratch);
    return HN_LEAVE(status);
}

static OrtStatus *ORT_API_CALL run_kernel(void *state, OrtKernelContext *context)
{
    const tap_kernel *kernel = state;
    const OrtApi *api = kernel->op->runtime->api;
    const OrtValue *value;
    hone_error err;
    OrtStatus *status = api->KernelContext_GetInput(context, 0, &value);
    if (status || show(kernel, value, &err) == HONE_OK)
        return status;
    return api->CreateStatus(ORT_FAIL, err.message);
}

hone_status hn_ort_tap_domain(hn_arena *arena, const hn_runtime *runtime, const hn_taps *taps,
                              OrtCustomOpDomain **out, hone_error *err)
{
    const OrtApi *api = runtime->api;
    tap_op *op = HN_NEW(arena, tap_op);
    *op = (tap_op){.op = {.version = OP_VERSION,
                          .GetName = op_name,
                          .GetExecutionProviderType = on_the_cpu,
                          .GetInputTypeCount = just_one,
                          .GetInputType = any_type,
                          .GetInputCharacteristic = required,
                          .GetInputMemoryType = default_memory,
                          .GetOutputTypeCount = none,
                          .GetOutputType = any_type,
                          .GetOutputCharacteristic = required,
                          .CreateKernelV2 = create_kernel,
                          .KernelComputeV2 = run_kernel,
                          .KernelDestroy = destroy_kernel},
                   .runtime = runtime,
                   .taps = *taps};
    HN_ORT_TRY(CreateCustomOpDomain(HN_TAP_DOMAIN, out));
    hn_ort_own(arena, api, HN_ORT_DOMAIN, *out);
    HN_ORT_TRY(CustomOpDomain_Add(*out, &op->op));
    return HONE_OK;
}

static bool can_be_tapped(const hn_type *type)
{
    return type->kind == HN_TYPE_UNKNOWN ||
           (type->kind == HN_TYPE_TENSOR &&
            (type->dtype == HN_UNDEFINED || hn_dtype_is_plain(type->dtype)));
}

/* The runtime works back from the nodes that nothing reads, the last of them first. So each tap
 * goes before the one made earlier, and runs before any later value is computed. */
static void tap_graph(hn_graph *graph, const hn_taps *taps, const hn_map *wanted)
{
    hn_node *tap = NULL;
    HN_EACH_VALUE (value, graph) {
        const char **name = hn_map_get(wanted, hn_bytes_of(value->name));
        if (!name || !can_be_tapped(value->type))
            continue;
        tap = hn_node_new_named(graph, tap, HN_TAP_DOMAIN, TAP_NAME, 1, 0);
        hn_node_set_input(tap, 0, value);
        hn_attr_set_int(tap, "index", name - taps->names.items);
    }
}

const hn_model *hn_ort_tapped_model(hn_arena *arena, const hn_model *model, const hn_taps *taps)
{
    hn_model *copy = hn_model_clone_in(arena, model);
    if (hn_graph_sort(copy->graph, NULL) == HONE_OK)
        (void)hn_infer_model(copy, NULL); /* what is wrong, the runtime will say */
    hn_map wanted = {.arena = arena};
    for (size_t i = 0; i < taps->names.count; i++)
        *hn_map_slot(&wanted, hn_bytes_of(taps->names.items[i])) = (void *)&taps->names.items[i];
    HN_EACH_GRAPH (graph, copy->graph)
        tap_graph(graph, taps, &wanted);
    hn_model_import(copy, HN_TAP_DOMAIN, 1);
    return copy;
}
