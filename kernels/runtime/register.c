/* The operators, as ONNX Runtime wants them described. */
#include "register.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "operators.h"
#include "runtime/node.h"

typedef struct custom_op {
    OrtCustomOp base; /* first, so that the runtime's pointer is one to the whole */
    const hk_operator *is;
    char name[24];
} custom_op;

typedef struct kernel {
    const OrtApi *api;
    const hk_operator *is;
    _Alignas(16) char state[];
} kernel;

static const hk_operator *operator_of(const OrtCustomOp *op)
{
    return ((const custom_op *)op)->is;
}

static void ORT_API_CALL destroy(void *any)
{
    kernel *k = any;
    if (k && k->is->release)
        k->is->release(k->state);
    free(k);
}

static OrtStatus *ORT_API_CALL create(const OrtCustomOp *op, const OrtApi *api,
                                      const OrtKernelInfo *info, void **out)
{
    const hk_operator *is = operator_of(op);
    hk_node node = {api, is->name, .info = info};
    /* The runtime would run an operator of opset 1 in a model of any later opset. */
    size_t version = hk_size_attribute(&node, "version", 0, INT32_MAX);
    hk_require(&node, version == HK_VERSION,
               "the node is of version %zu, and this library knows %d; use the one that was built "
               "with the model, or none",
               version, HK_VERSION);
    kernel *k = calloc(1, sizeof *k + is->state_size);
    if (k) {
        k->api = api;
        k->is = is;
        is->make(&node, k->state);
    }
    if (!hk_require(&node, k != NULL, "there is not enough memory"))
        destroy(k);
    *out = node.status ? NULL : k;
    return node.status;
}

static OrtStatus *ORT_API_CALL compute(void *any, OrtKernelContext *context)
{
    const kernel *k = any;
    return k->is->run(&(hk_node){k->api, k->is->name, .context = context}, k->state);
}

static const char *ORT_API_CALL name_of(const OrtCustomOp *op)
{
    return ((const custom_op *)op)->name;
}

static const char *ORT_API_CALL on_the_cpu(const OrtCustomOp *op)
{
    (void)op;
    return NULL;
}

static size_t ORT_API_CALL input_count(const OrtCustomOp *op)
{
    return operator_of(op)->inputs;
}

static ONNXTensorElementDataType ORT_API_CALL input_type(const OrtCustomOp *op, size_t index)
{
    const ONNXTensorElementDataType *types = operator_of(op)->types;
    return types && types[index] ? types[index] : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

static OrtCustomOpInputOutputCharacteristic ORT_API_CALL input_need(const OrtCustomOp *op,
                                                                    size_t index)
{
    return index < operator_of(op)->required_inputs ? INPUT_OUTPUT_REQUIRED : INPUT_OUTPUT_OPTIONAL;
}

static OrtMemType ORT_API_CALL input_memory(const OrtCustomOp *op, size_t index)
{
    (void)op, (void)index;
    return OrtMemTypeDefault;
}

/* Each operator checks how many it has. */
static size_t ORT_API_CALL output_count(const OrtCustomOp *op)
{
    (void)op;
    return HK_MOST_PARTS + 1;
}

static ONNXTensorElementDataType ORT_API_CALL output_type(const OrtCustomOp *op, size_t index)
{
    (void)op, (void)index;
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

static OrtCustomOpInputOutputCharacteristic ORT_API_CALL output_need(const OrtCustomOp *op,
                                                                     size_t index)
{
    (void)op;
    return index == 0 ? INPUT_OUTPUT_REQUIRED : INPUT_OUTPUT_OPTIONAL;
}

static const OrtCustomOp description = {.version = 17,
                                        .GetName = name_of,
                                        .GetExecutionProviderType = on_the_cpu,
                                        .GetInputTypeCount = input_count,
                                        .GetInputType = input_type,
                                        .GetInputCharacteristic = input_need,
                                        .GetInputMemoryType = input_memory,
                                        .GetOutputTypeCount = output_count,
                                        .GetOutputType = output_type,
                                        .GetOutputCharacteristic = output_need,
                                        .CreateKernelV2 = create,
                                        .KernelComputeV2 = compute,
                                        .KernelDestroy = destroy};

static const hk_operator *const operators[] = {&hk_linear_operator,    &hk_block_linear_operator,
                                               &hk_attention_operator, &hk_byte_conv_operator,
                                               &hk_word_conv_operator, &hk_float_conv_operator,
                                               &hk_pool_operator};

enum { OP_COUNT = sizeof operators / sizeof *operators * HK_FORMS };

/* A domain must outlive its sessions, and nothing says when they end. So each runtime in the
 * process gets one for good. */
typedef struct known_domain {
    const OrtApi *api;
    OrtCustomOpDomain *domain;
    custom_op ops[OP_COUNT];
    struct known_domain *next;
} known_domain;

static _Atomic(known_domain *) known_domains;

OrtStatus *hk_register(OrtSessionOptions *options, const OrtApi *api)
{
    for (const known_domain *known = atomic_load(&known_domains); known; known = known->next)
        if (known->api == api)
            return api->AddCustomOpDomain(options, known->domain);
    known_domain *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return api->CreateStatus(ORT_FAIL, "there is not enough memory for hone's kernels");
    OrtStatus *status = api->CreateCustomOpDomain(HK_DOMAIN, &fresh->domain);
    for (size_t i = 0; !status && i < OP_COUNT; i++) {
        custom_op *op = &fresh->ops[i];
        *op = (custom_op){description, .is = operators[i / HK_FORMS]};
        snprintf(op->name, sizeof op->name, "%s%zu", op->is->name, i % HK_FORMS + 1);
        status = api->CustomOpDomain_Add(fresh->domain, &op->base);
    }
    if (status) {
        api->ReleaseCustomOpDomain(fresh->domain);
        free(fresh);
        return status;
    }
    fresh->api = api;
    while (!atomic_compare_exchange_weak(&known_domains, &fresh->next, fresh))
        continue;
    return api->AddCustomOpDomain(options, fresh->domain);
}
