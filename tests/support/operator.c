/* A user's own library, with one operator: com.example.Square. */
#include <onnxruntime_c_api.h>

static const char *name_of(const OrtCustomOp *op)
{
    (void)op;
    return "Square";
}

static const char *on_the_cpu(const OrtCustomOp *op)
{
    (void)op;
    return NULL;
}

static size_t just_one(const OrtCustomOp *op)
{
    (void)op;
    return 1;
}

static ONNXTensorElementDataType floats(const OrtCustomOp *op, size_t index)
{
    (void)op, (void)index;
    return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
}

static OrtCustomOpInputOutputCharacteristic required(const OrtCustomOp *op, size_t index)
{
    (void)op, (void)index;
    return INPUT_OUTPUT_REQUIRED;
}

static OrtMemType usual_memory(const OrtCustomOp *op, size_t index)
{
    (void)op, (void)index;
    return OrtMemTypeDefault;
}

static void *create(const OrtCustomOp *op, const OrtApi *api, const OrtKernelInfo *info)
{
    (void)op, (void)info;
    return (void *)api;
}

static void destroy(void *kernel)
{
    (void)kernel;
}

static void compute(void *kernel, OrtKernelContext *context)
{
    const OrtApi *api = kernel;
    const OrtValue *input;
    OrtValue *output;
    OrtTensorTypeAndShapeInfo *shape;
    int64_t dims[8];
    size_t rank, count;
    float *x, *y;
    if (api->KernelContext_GetInput(context, 0, &input) ||
        api->GetTensorTypeAndShape(input, &shape) || api->GetDimensionsCount(shape, &rank) ||
        api->GetDimensions(shape, dims, rank) || api->GetTensorShapeElementCount(shape, &count) ||
        api->KernelContext_GetOutput(context, 0, dims, rank, &output) ||
        api->GetTensorMutableData((OrtValue *)input, (void **)&x) ||
        api->GetTensorMutableData(output, (void **)&y))
        abort();
    api->ReleaseTensorTypeAndShapeInfo(shape);
    for (size_t i = 0; i < count; i++)
        y[i] = x[i] * x[i];
}

#ifdef _WIN32
__declspec(dllexport)
#else
__attribute__((visibility("default")))
#endif
    OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base);

OrtStatus *RegisterCustomOps(OrtSessionOptions *options, const OrtApiBase *base)
{
    static const OrtCustomOp square = {.version = 13,
                                       .GetInputCharacteristic = required,
                                       .GetOutputCharacteristic = required,
                                       .GetInputMemoryType = usual_memory,
                                       .GetName = name_of,
                                       .GetExecutionProviderType = on_the_cpu,
                                       .GetInputTypeCount = just_one,
                                       .GetInputType = floats,
                                       .GetOutputTypeCount = just_one,
                                       .GetOutputType = floats,
                                       .CreateKernel = create,
                                       .KernelCompute = compute,
                                       .KernelDestroy = destroy};
    static OrtCustomOpDomain *domain;
    const OrtApi *api = base->GetApi(17);
    if (!domain && (api->CreateCustomOpDomain("com.example", &domain) ||
                    api->CustomOpDomain_Add(domain, &square)))
        abort();
    return api->AddCustomOpDomain(options, domain);
}
