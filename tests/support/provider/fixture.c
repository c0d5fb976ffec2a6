/* A plugin provider for the tests; tests/support/fixture_provider.py describes it.
 *
 * It fuses each chain of Relu, Neg and Abs on floats into a program of one letter a node, which is
 * also what its EPContext nodes and context files hold. */
#include <ctype.h>
#include <onnxruntime_c_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#define EXPORT __declspec(dllexport)
#define sleep(seconds) (Sleep(1000 * (seconds)), 0U)
#else
#include <unistd.h>
#define EXPORT __attribute__((visibility("default")))
#endif

#define TRY(call)                    \
    do {                             \
        OrtStatus *failure = (call); \
        if (failure)                 \
            return failure;          \
    } while (0)

enum { API_VERSION = 23, LONGEST_CHAIN = 64, TEXT_SIZE = 4096, OWN_DEVICES = 2 };

typedef struct {
    OrtEpFactory base;
    const OrtApi *api;
    OrtHardwareDevice *devices[OWN_DEVICES];
} factory;

typedef struct {
    OrtEp base;
    const OrtApi *api;
    char fault[TEXT_SIZE], ops[TEXT_SIZE], model_path[TEXT_SIZE];
    bool saves, embeds;
    int contexts;
} provider;

typedef struct {
    OrtNodeComputeInfo base;
    const provider *owner;
    char letters[LONGEST_CHAIN + 1];
} program;

/* Registered under a name with a capital, it goes by that. As QNN it fails in QNN's words. */
static char own_name[TEXT_SIZE] = "FixtureExecutionProvider";
static const char *excuse = "the fixture fails as it was told to";
static int factories;

/* The stand-in for Windows' counters of GPU memory goes by these. */
EXPORT int fixture_compiles, fixture_runs;

/* A fault is named HOW_on_WHEN. */
static OrtStatus *misbehave(const OrtApi *api, const char *fault, const char *when)
{
    const char *on = fault ? strstr(fault, "_on_") : NULL;
    if (!on || strcmp(on + strlen("_on_"), when) != 0)
        return NULL;
    if (strncmp(fault, "crash", strlen("crash")) == 0)
        abort();
    if (strncmp(fault, "hang", strlen("hang")) == 0) {
        (void)fputs("the fixture hangs\n", stderr);
        (void)fflush(stderr);
        for (unsigned left = 600; left;) /* a signal cuts a sleep short */
            left = sleep(left);
    }
    return api->CreateStatus(ORT_EP_FAIL, excuse);
}

static OrtStatus *ORT_API_CALL create_state(OrtNodeComputeInfo *self,
                                            OrtNodeComputeContext *context, void **state)
{
    (void)context;
    *state = self;
    return NULL;
}

static void ORT_API_CALL release_state(OrtNodeComputeInfo *self, void *state)
{
    (void)self, (void)state;
}

static float apply(const char *letters, float x)
{
    for (; *letters; letters++)
        x = *letters == 'N' ? -x : x > 0 ? x : *letters == 'A' ? -x : 0;
    return x;
}

static OrtStatus *ORT_API_CALL compute(OrtNodeComputeInfo *self, void *state,
                                       OrtKernelContext *context)
{
    (void)state;
    const program *p = (const program *)self;
    const OrtApi *api = p->owner->api;
    TRY(misbehave(api, p->owner->fault, "run"));
    fixture_runs++;
    const OrtValue *input;
    OrtValue *output;
    OrtTensorTypeAndShapeInfo *shape;
    int64_t dims[16];
    size_t rank, count;
    TRY(api->KernelContext_GetInput(context, 0, &input));
    TRY(api->GetTensorTypeAndShape(input, &shape));
    TRY(api->GetDimensionsCount(shape, &rank));
    TRY(api->GetDimensions(shape, dims, sizeof dims / sizeof *dims));
    TRY(api->GetTensorShapeElementCount(shape, &count));
    api->ReleaseTensorTypeAndShapeInfo(shape);
    const void *from;
    void *to;
    TRY(api->KernelContext_GetOutput(context, 0, dims, rank, &output));
    TRY(api->GetTensorData(input, &from));
    TRY(api->GetTensorMutableData(output, &to));
    float sign = strcmp(p->owner->fault, "wrong_answers") == 0 ? -1.0F : 1.0F;
    for (size_t i = 0; i < count; i++)
        ((float *)to)[i] = sign * apply(p->letters, ((const float *)from)[i]);
    return NULL;
}

static OrtStatus *read_attribute(const OrtApi *api, const OrtNode *node, const char *name,
                                 OrtOpAttrType type, void *out, size_t room)
{
    const OrtOpAttr *attribute;
    size_t size;
    memset(out, 0, room);
    TRY(api->Node_GetAttributeByName(node, name, &attribute));
    if (!attribute)
        return NULL;
    return api->ReadOpAttr(attribute, type, out, room - (type == ORT_OP_ATTR_STRING), &size);
}

/* 'E' for one of its own contexts, and 0 for a node that it does not take. */
static OrtStatus *letter_of(const provider *p, const OrtNode *node, char *letter)
{
    const OrtApi *api = p->api;
    const char *op;
    *letter = 0;
    TRY(api->Node_GetOperatorType(node, &op));
    if (strcmp(op, "EPContext") == 0) {
        char source[TEXT_SIZE];
        TRY(read_attribute(api, node, "source", ORT_OP_ATTR_STRING, source, sizeof source));
        *letter = strcmp(source, own_name) == 0 ? 'E' : 0;
        return NULL;
    }
    if ((strcmp(op, "Relu") != 0 && strcmp(op, "Neg") != 0 && strcmp(op, "Abs") != 0) ||
        (*p->ops && !strstr(p->ops, op)))
        return NULL;
    const OrtValueInfo *input;
    const OrtTypeInfo *type;
    const OrtTensorTypeAndShapeInfo *tensor;
    ONNXTensorElementDataType element;
    TRY(api->Node_GetInputs(node, &input, 1));
    TRY(api->GetValueInfoTypeInfo(input, &type));
    TRY(api->CastTypeInfoToTensorInfo(type, &tensor));
    TRY(api->GetTensorElementType(tensor, &element));
    if (element == ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT)
        *letter = op[0];
    return NULL;
}

/* The node that continues the chain, or NULL. */
static OrtStatus *next_link(const provider *p, const OrtNode *node, const OrtNode **next)
{
    const OrtApi *api = p->api;
    const OrtValueInfo *output;
    const OrtNode *reader;
    size_t readers;
    int64_t index;
    bool leaves;
    char own, other;
    *next = NULL;
    TRY(letter_of(p, node, &own));
    if (!own || own == 'E')
        return NULL;
    TRY(api->Node_GetOutputs(node, &output, 1));
    TRY(api->ValueInfo_IsGraphOutput(output, &leaves));
    TRY(api->ValueInfo_GetValueNumConsumers(output, &readers));
    if (leaves || readers != 1)
        return NULL;
    TRY(api->ValueInfo_GetValueConsumers(output, &reader, &index, 1));
    TRY(letter_of(p, reader, &other));
    *next = other && other != 'E' ? reader : NULL;
    return NULL;
}

/* The chain that starts at the node; empty if it is not taken, or continues another. */
static OrtStatus *chain_from(const provider *p, const OrtNode *node, const OrtNode **chain,
                             size_t *length)
{
    const OrtValueInfo *input;
    const OrtNode *writer, *continued = NULL;
    char letter;
    *length = 0;
    TRY(letter_of(p, node, &letter));
    if (!letter)
        return NULL;
    TRY(p->api->Node_GetInputs(node, &input, 1));
    TRY(p->api->ValueInfo_GetValueProducer(input, &writer, NULL));
    if (writer)
        TRY(next_link(p, writer, &continued));
    while (!continued && node && *length < LONGEST_CHAIN) {
        chain[(*length)++] = node;
        TRY(next_link(p, node, &node));
    }
    return NULL;
}

static OrtStatus *claim(const provider *p, const OrtNode *node, OrtEpGraphSupportInfo *support)
{
    const OrtNode *chain[LONGEST_CHAIN];
    size_t length;
    TRY(chain_from(p, node, chain, &length));
    if (!length)
        return NULL;
    return p->api->GetEpApi()->EpGraphSupportInfo_AddNodesToFuse(support, chain, length, NULL);
}

static OrtStatus *ORT_API_CALL get_capability(OrtEp *self, const OrtGraph *graph,
                                              OrtEpGraphSupportInfo *support)
{
    const provider *p = (const provider *)self;
    size_t count;
    TRY(misbehave(p->api, p->fault, "load"));
    TRY(p->api->Graph_GetNumNodes(graph, &count));
    const OrtNode **nodes = calloc(count + 1, sizeof(const OrtNode *));
    OrtStatus *status = p->api->Graph_GetNodes(graph, nodes, count);
    for (size_t i = 0; i < count && !status; i++)
        status = claim(p, nodes[i], support);
    free((void *)nodes);
    return status;
}

static const char *name_in(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' || *path == '\\' ? path + 1 : name;
    return name;
}

static void narrow(const ORTCHAR_T *path, char out[TEXT_SIZE])
{
#ifdef _WIN32
    WideCharToMultiByte(CP_ACP, 0, path, -1, out, TEXT_SIZE, NULL, NULL);
#else
    snprintf(out, TEXT_SIZE, "%s", path);
#endif
}

static FILE *open_beside(const char *model, const char *name, const char *mode)
{
    char path[2 * TEXT_SIZE];
    snprintf(path, sizeof path, "%.*s%s", (int)(name_in(model) - model), model, name);
    return fopen(path, mode);
}

static OrtStatus *load_context(const provider *p, const OrtGraph *graph, const OrtNode *node,
                               program *out)
{
    const OrtApi *api = p->api;
    char context[TEXT_SIZE];
    int64_t embedded;
    TRY(misbehave(api, p->fault, "context"));
    TRY(read_attribute(api, node, "embed_mode", ORT_OP_ATTR_INT, &embedded, sizeof embedded));
    TRY(read_attribute(api, node, "ep_cache_context", ORT_OP_ATTR_STRING, context, sizeof context));
    if (embedded) {
        memcpy(out->letters, context, LONGEST_CHAIN);
        return NULL;
    }
    const ORTCHAR_T *native;
    char model[TEXT_SIZE] = "";
    TRY(api->Graph_GetModelPath(graph, &native));
    narrow(native, model);
    FILE *file = open_beside(*p->model_path ? p->model_path : model, context, "r");
    size_t size = file ? fread(out->letters, 1, LONGEST_CHAIN, file) : 0;
    if (file)
        fclose(file);
    return size ? NULL : api->CreateStatus(ORT_EP_FAIL, "the fixture's context file is missing");
}

static OrtStatus *translate(const provider *p, const OrtGraph *graph, program *out)
{
    const OrtNode *nodes[LONGEST_CHAIN];
    size_t count;
    TRY(p->api->Graph_GetNumNodes(graph, &count));
    TRY(p->api->Graph_GetNodes(graph, nodes, count));
    for (size_t i = 0; i < count; i++)
        TRY(letter_of(p, nodes[i], &out->letters[i]));
    return out->letters[0] == 'E' ? load_context(p, graph, nodes[0], out) : NULL;
}

/* What the node is to hold: the program, or the name of the file that this writes it to. */
static OrtStatus *store(provider *p, const program *made, char *context, size_t room)
{
    const char *letters = strcmp(p->fault, "wrong_context") == 0 ? "AN" : made->letters;
    if (p->embeds) {
        snprintf(context, room, "%s", letters);
        return NULL;
    }
    const char *name = name_in(p->model_path);
    const char *dot = strrchr(name, '.');
    snprintf(context, room, "%.*s_fixture%d.bin", dot ? (int)(dot - name) : 0, name, p->contexts++);
    FILE *file = open_beside(p->model_path, context, "w");
    if (!file)
        return p->api->CreateStatus(ORT_EP_FAIL, "the fixture cannot write its context file");
    fputs(letters, file);
    fclose(file);
    return misbehave(p->api, p->fault, "save");
}

static OrtStatus *save_context(provider *p, const OrtNode *fused, const program *made,
                               OrtNode **out)
{
    const OrtApi *api = p->api;
    const OrtValueInfo *ends[2];
    const char *name, *input, *output;
    char context[TEXT_SIZE];
    TRY(store(p, made, context, sizeof context));
    TRY(api->Node_GetName(fused, &name));
    TRY(api->Node_GetInputs(fused, &ends[0], 1));
    TRY(api->Node_GetOutputs(fused, &ends[1], 1));
    TRY(api->GetValueInfoName(ends[0], &input));
    TRY(api->GetValueInfoName(ends[1], &output));
    OrtOpAttr *attributes[3];
    int64_t embedded = p->embeds;
    TRY(api->CreateOpAttr("embed_mode", &embedded, 1, ORT_OP_ATTR_INT, &attributes[0]));
    TRY(api->CreateOpAttr("source", own_name, (int)strlen(own_name), ORT_OP_ATTR_STRING,
                          &attributes[1]));
    TRY(api->CreateOpAttr("ep_cache_context", context, (int)strlen(context), ORT_OP_ATTR_STRING,
                          &attributes[2]));
    return api->GetModelEditorApi()->CreateNode("EPContext", "com.microsoft", name, &input, 1,
                                                &output, 1, attributes, 3, out);
}

static OrtStatus *ORT_API_CALL compile(OrtEp *self, const OrtGraph **graphs, const OrtNode **fused,
                                       size_t count, OrtNodeComputeInfo **programs,
                                       OrtNode **contexts)
{
    provider *p = (provider *)self;
    TRY(misbehave(p->api, p->fault, "compile"));
    fixture_compiles++;
    for (size_t i = 0; i < count; i++) {
        program made = {{API_VERSION, create_state, compute, release_state}, .owner = p};
        TRY(translate(p, graphs[i], &made));
        if (p->saves)
            TRY(save_context(p, fused[i], &made, &contexts[i]));
        programs[i] = memcpy(malloc(sizeof made), &made, sizeof made);
    }
    return NULL;
}

static void ORT_API_CALL release_programs(OrtEp *self, OrtNodeComputeInfo **programs, size_t count)
{
    (void)self;
    for (size_t i = 0; i < count; i++)
        free(programs[i]);
}

static const char *ORT_API_CALL provider_name(const OrtEp *self)
{
    (void)self;
    return own_name;
}

static OrtStatus *read_entry(const OrtApi *api, const OrtSessionOptions *options, const char *key,
                             char out[TEXT_SIZE])
{
    int present;
    size_t size = TEXT_SIZE;
    *out = '\0';
    TRY(api->HasSessionConfigEntry(options, key, &present));
    return present ? api->GetSessionConfigEntry(options, key, out, &size) : NULL;
}

static OrtStatus *read_setting(const OrtApi *api, const OrtSessionOptions *options,
                               const char *name, char out[TEXT_SIZE])
{
    char key[2 * TEXT_SIZE];
    snprintf(key, sizeof key, "ep.%s.%s", own_name, name);
    for (char *at = key; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return read_entry(api, options, key, out);
}

static OrtStatus *ORT_API_CALL create_provider(OrtEpFactory *self,
                                               const OrtHardwareDevice *const *devices,
                                               const OrtKeyValuePairs *const *metadata,
                                               size_t count, const OrtSessionOptions *options,
                                               const OrtLogger *logger, OrtEp **out)
{
    (void)devices, (void)metadata, (void)count;
    const OrtApi *api = ((factory *)self)->api;
    provider made = {{.ort_version_supported = API_VERSION,
                      .GetName = provider_name,
                      .GetCapability = get_capability,
                      .Compile = compile,
                      .ReleaseNodeComputeInfos = release_programs},
                     .api = api};
    char saves[TEXT_SIZE], embeds[TEXT_SIZE];
    TRY(read_setting(api, options, "fault", made.fault));
    TRY(read_setting(api, options, "ops", made.ops));
    TRY(read_entry(api, options, "ep.context_file_path", made.model_path));
    TRY(read_entry(api, options, "ep.context_enable", saves));
    TRY(read_entry(api, options, "ep.context_embed_mode", embeds));
    if (*made.ops && *made.ops < 'A')
        TRY(api->Logger_LogMessage(logger, ORT_LOGGING_LEVEL_WARNING, "Invalid list of operators",
                                   ORT_FILE, __LINE__, __func__));
    made.saves = strcmp(saves, "1") == 0 && strcmp(made.fault, "no_contexts") != 0;
    made.embeds = strcmp(embeds, "1") == 0;
    *out = memcpy(malloc(sizeof made), &made, sizeof made);
    return NULL;
}

static void ORT_API_CALL release_provider(OrtEpFactory *self, OrtEp *made)
{
    (void)self;
    free(made);
}

static OrtStatus *invent_device(const OrtApi *api, OrtHardwareDeviceType type,
                                OrtHardwareDevice **out)
{
    OrtKeyValuePairs *metadata;
    api->CreateKeyValuePairs(&metadata);
    api->AddKeyValuePair(metadata, "is_virtual", type == OrtHardwareDeviceType_NPU ? "1" : "0");
    OrtStatus *status = api->GetEpApi()->CreateHardwareDevice(type, 1, 1, "hone", metadata, out);
    api->ReleaseKeyValuePairs(metadata);
    return status;
}

static OrtStatus *ORT_API_CALL offer_devices(OrtEpFactory *self,
                                             const OrtHardwareDevice *const *real, size_t count,
                                             OrtEpDevice **offers, size_t room, size_t *offered)
{
    static const OrtHardwareDeviceType types[] = {OrtHardwareDeviceType_GPU,
                                                  OrtHardwareDeviceType_NPU};
    factory *f = (factory *)self;
    const OrtEpApi *api = f->api->GetEpApi();
    *offered = 0;
    for (size_t i = 0; i < count && !*offered; i++)
        if (f->api->HardwareDevice_Type(real[i]) == OrtHardwareDeviceType_CPU)
            TRY(api->CreateEpDevice(self, real[i], NULL, NULL, &offers[(*offered)++]));
    for (size_t i = 0; i < OWN_DEVICES && *offered < room; i++) {
        if (!f->devices[i])
            TRY(invent_device(f->api, types[i], &f->devices[i]));
        TRY(api->CreateEpDevice(self, f->devices[i], NULL, NULL, &offers[(*offered)++]));
    }
    return NULL;
}

static const char *ORT_API_CALL factory_name(const OrtEpFactory *self)
{
    (void)self;
    return own_name;
}

static const char *ORT_API_CALL vendor(const OrtEpFactory *self)
{
    (void)self;
    return "hone";
}

static uint32_t ORT_API_CALL vendor_id(const OrtEpFactory *self)
{
    (void)self;
    return 1;
}

static const char *ORT_API_CALL version(const OrtEpFactory *self)
{
    (void)self;
    return "1.2.3";
}

static OrtStatus *ORT_API_CALL no_allocator(OrtEpFactory *self, const OrtMemoryInfo *memory,
                                            const OrtKeyValuePairs *options, OrtAllocator **out)
{
    (void)self, (void)memory, (void)options;
    *out = NULL;
    return NULL;
}

static OrtStatus *ORT_API_CALL no_transfer(OrtEpFactory *self, OrtDataTransferImpl **out)
{
    (void)self;
    *out = NULL;
    return NULL;
}

static bool ORT_API_CALL has_streams(const OrtEpFactory *self)
{
    (void)self;
    return false;
}

EXPORT OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base,
                                    const OrtLogger *logger, OrtEpFactory **out, size_t room,
                                    size_t *count);
EXPORT OrtStatus *ReleaseEpFactory(OrtEpFactory *self);

OrtStatus *CreateEpFactories(const char *name, const OrtApiBase *base, const OrtLogger *logger,
                             OrtEpFactory **out, size_t room, size_t *count)
{
    (void)logger, (void)room;
    if (isupper((unsigned char)*name))
        snprintf(own_name, sizeof own_name, "%s", name);
    if (strcmp(name, "QNNExecutionProvider") == 0)
        excuse = "Failed to finalize QNN graph. Error code: 1002";
    factory made = {{.ort_version_supported = API_VERSION,
                     .GetName = factory_name,
                     .GetVendor = vendor,
                     .GetVendorId = vendor_id,
                     .GetVersion = version,
                     .GetSupportedDevices = offer_devices,
                     .CreateEp = create_provider,
                     .ReleaseEp = release_provider,
                     .CreateAllocator = no_allocator,
                     .CreateDataTransfer = no_transfer,
                     .IsStreamAware = has_streams},
                    .api = base->GetApi(ORT_API_VERSION)};
    TRY(misbehave(made.api, getenv("FIXTURE_PROVIDER_FAULT"),
                  factories ? "reregister" : "register"));
    factories++;
    *out = memcpy(malloc(sizeof made), &made, sizeof made);
    *count = 1;
    return NULL;
}

OrtStatus *ReleaseEpFactory(OrtEpFactory *self)
{
    factory *f = (factory *)self;
    for (size_t i = 0; i < OWN_DEVICES; i++)
        f->api->GetEpApi()->ReleaseHardwareDevice(f->devices[i]);
    free(f);
    factories--;
    return NULL;
}
