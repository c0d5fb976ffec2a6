#include "runtime/session.h"

#include "ir/clone.h"
#include "ir/context.h"
#include "os/system.h"
#include "runtime/operators.h"
#include "runtime/ort.h"
#include "runtime/stub.h"

static void ORT_API_CALL forward_message(void *user, OrtLoggingLevel level, const char *category,
                                         const char *id, const char *location, const char *message)
{
    (void)level, (void)category, (void)id, (void)location;
    hone_error clean;
    hn_message_clean(message, &clean);
    hn_log(user, HONE_LOG_DEBUG, "runtime", "%s", clean.message);
}

static GraphOptimizationLevel level_of(hn_session_options options)
{
    if (!options.optimize)
        return ORT_DISABLE_ALL;
    return options.ceiling == HN_UP_TO_BASIC      ? ORT_ENABLE_BASIC
           : options.ceiling == HN_UP_TO_EXTENDED ? ORT_ENABLE_EXTENDED
                                                  : ORT_ENABLE_ALL;
}

static hone_status make_options(const hn_session *session, hn_arena *arena, OrtSessionOptions **out,
                                hone_error *err)
{
    const OrtApi *api = session->runtime->api;
    hn_session_options wanted = session->options;
    HN_ORT_TRY(CreateSessionOptions(out));
    OrtSessionOptions *options = *out;
    hn_ort_own(arena, api, HN_ORT_OPTIONS, options);
    HN_ORT_TRY(SetUserLoggingFunction(options, forward_message, (void *)&session->runtime->logger));
    HN_ORT_TRY(SetSessionLogSeverityLevel(options, ORT_LOGGING_LEVEL_WARNING));
    HN_ORT_TRY(SetIntraOpNumThreads(options, wanted.threads));
    HN_ORT_TRY(SetSessionGraphOptimizationLevel(options, level_of(wanted)));
    if (wanted.save_as)
        HN_ORT_TRY(SetOptimizedModelFilePath(options, hn_path_native(arena, wanted.save_as)));
    if (wanted.profile_prefix)
        HN_ORT_TRY(EnableProfiling(options, hn_path_native(arena, wanted.profile_prefix)));
    for (const char *const *entry = wanted.entries; entry && *entry; entry += 2)
        HN_ORT_TRY(AddSessionConfigEntry(options, entry[0], entry[1]));
    if (wanted.stop_spinning)
        HN_ORT_TRY(AddSessionConfigEntry(options, "session.force_spinning_stop", "1"));
    hn_readiness least = wanted.any_placement ? HN_PROVIDER_COMPILES : HN_PROVIDER_RUNS;
    if (wanted.provider.name)
        HN_TRY(hn_ort_add_provider(session->runtime, wanted.provider, least, arena, options, err));
    HN_TRY(hn_ort_add_operators(session, options, err));
    if (wanted.taps) {
        OrtCustomOpDomain *domain;
        HN_TRY(hn_ort_tap_domain(session->arena, session->runtime, wanted.taps, &domain, err));
        HN_ORT_TRY(AddCustomOpDomain(options, domain));
    }
    if (!wanted.prepack) {
        HN_ORT_TRY(AddSessionConfigEntry(options, "session.disable_prepacking", "1"));
        HN_ORT_TRY(DisableCpuMemArena(options));
        HN_ORT_TRY(DisableMemPattern(options));
    }
    return HONE_OK;
}

static hone_status offer_weights(const hn_runtime *runtime, const hn_stub *stub, hn_arena *scratch,
                                 OrtSessionOptions *options, hone_error *err)
{
    const OrtApi *api = runtime->api;
    HN_ORT_TRY(AddSessionConfigEntry(
        options, "session.model_external_initializers_file_folder_path", stub->folder));
    for (size_t i = 0; i < stub->supplied.count; i++) {
        const hn_value *owner = stub->supplied.items[i];
        hn_datum datum = hn_datum_of(owner->initializer);
        OrtValue *value;
        HN_TRY(hn_ort_value_from(runtime, &datum, scratch, &value, err));
        const OrtValue *values[] = {value};
        HN_ORT_TRY(AddExternalInitializers(options, &owner->name, values, 1));
    }
    return HONE_OK;
}

static hone_status offer_model(const hn_session *session, const hn_model *model, int64_t ir_version,
                               hn_stub *stub, OrtSessionOptions **options, hn_arena *scratch,
                               hone_error *err)
{
    const OrtApi *api = session->runtime->api;
    HN_TRY(hn_stub_make(scratch, model, (hn_stub_options){session->options.fixed_seeds, ir_version},
                        stub, err));
    HN_TRY(make_options(session, scratch, options, err));
    /* A provider looks for its context files beside the model. */
    const char *location = hn_model_location(scratch, model);
    if (hn_context_files(scratch, model, location).count)
        HN_ORT_TRY(AddSessionConfigEntry(*options, "ep.context_file_path",
                                         hn_path_for_library(scratch, location)));
    return offer_weights(session->runtime, stub, scratch, *options, err);
}

/* Exporters stamp the newest IR version whether or not the model uses it. The runtime names its own
 * limit only in its refusal, and still rejects any type or opset that it does not know. */
hone_status hn_ort_hand_over(const hn_session *session, const hn_model *model,
                             hn_ort_receiver *receive, void *user, hn_arena *scratch,
                             hone_error *err)
{
    hn_stub stub;
    OrtSessionOptions *options;
    HN_TRY(offer_model(session, model, 0, &stub, &options, scratch, err));
    hone_status status = receive(user, session, stub.encoded, options, scratch, err);
    int64_t ir_version = status == HONE_ERROR_RUNTIME ? hn_message_ir_limit(err) : 0;
    if (!ir_version || session->options.strict_ir)
        return status;
    HN_TRY(offer_model(session, model, ir_version, &stub, &options, scratch, err));
    return receive(user, session, stub.encoded, options, scratch, err);
}

static hone_status create_session(void *handle, const hn_session *session, hn_bytes model,
                                  const OrtSessionOptions *options, hn_arena *scratch,
                                  hone_error *err)
{
    (void)scratch;
    const OrtApi *api = session->runtime->api;
    HN_ORT_TRY(
        CreateSessionFromArray(session->runtime->env, model.data, model.size, options, handle));
    return HONE_OK;
}

/* For a compiled model, the messages of the runtime and of providers do not name the cause. */
static void explain_compiled(const hn_session *session, const hn_model *model, hn_arena *scratch,
                             hone_error *err)
{
    const char *source = hn_compiled_for(model), *asked = session->options.provider.name;
    if (!source)
        return;
    const hn_known_provider *known = hn_known_provider_named(source);
    const char *missing =
        hn_missing_context_file(scratch, model, hn_model_location(scratch, model));
    if (!asked || (known && !hn_streq(source, asked)))
        hn_explain(err, "it was compiled for %s, and loads nowhere else; choose that with --ep%s%s",
                   *source ? source : "one provider", known ? " " : "", known ? known->word : "");
    else if (missing)
        hn_explain(err, "its context file '%s' is missing; copy it with the model", missing);
}

/* A profile links a device's kernels to a node by its name, so every node needs one. */
static const hn_model *with_names(hn_arena *arena, const hn_model *model)
{
    hn_model *copy = hn_model_clone_in(arena, model);
    hn_map taken = {.arena = arena};
    HN_EACH_NODE_DEEP (node, copy->graph)
        *hn_map_slot(&taken, hn_bytes_of(node->name)) = node;
    size_t index = 0;
    HN_EACH_NODE_DEEP (node, copy->graph) {
        for (size_t number = index++; !*node->name; number++) {
            const char *name = hn_format(copy->arena, "%s_%zu", node->op_type, number);
            void **slot = hn_map_slot(&taken, hn_bytes_of(name));
            node->name = *slot ? "" : name;
            *slot = node;
        }
    }
    return copy;
}

static hone_status load_model(hn_session *session, const hn_model *model, hn_arena *scratch,
                              hone_error *err)
{
    if (session->options.taps)
        model = hn_ort_tapped_model(scratch, model, session->options.taps);
    if (session->options.profile_prefix && session->options.provider.name)
        model = with_names(scratch, model);
    hone_status status =
        hn_ort_hand_over(session, model, create_session, (void *)&session->handle, scratch, err);
    if (status == HONE_ERROR_RUNTIME)
        explain_compiled(session, model, scratch, err);
    return status;
}

static hone_status load_file(hn_session *session, const char *path, hn_arena *scratch,
                             hone_error *err)
{
    const OrtApi *api = session->runtime->api;
    OrtSessionOptions *options;
    HN_TRY(make_options(session, scratch, &options, err));
    HN_ORT_TRY(CreateSession(session->runtime->env, hn_path_native(scratch, path), options,
                             &session->handle));
    return HONE_OK;
}

typedef OrtStatus *ORT_API_CALL count_fn(const OrtSession *, size_t *);
typedef OrtStatus *ORT_API_CALL name_fn(const OrtSession *, size_t, OrtAllocator *, char **);

static hone_status read_names(hn_session *session, count_fn *count_of, name_fn *name_of,
                              hn_strings *names, hone_error *err)
{
    const OrtApi *api = session->runtime->api;
    OrtAllocator *allocator = session->runtime->allocator;
    size_t count;
    HN_TRY(hn_ort_check(api, count_of(session->handle, &count), err));
    for (size_t i = 0; i < count; i++) {
        char *name;
        HN_TRY(hn_ort_check(api, name_of(session->handle, i, allocator, &name), err));
        HN_PUSH(session->arena, *names, hn_strdup(session->arena, name));
        allocator->Free(allocator, name);
    }
    return HONE_OK;
}

static hone_status read_interface(hn_session *session, hone_error *err)
{
    const OrtApi *api = session->runtime->api;
    hn_strings inputs = {0};
    HN_TRY(read_names(session, api->SessionGetInputCount, api->SessionGetInputName, &inputs, err));
    HN_TRY(read_names(session, api->SessionGetOverridableInitializerCount,
                      api->SessionGetOverridableInitializerName, &inputs, err));
    for (size_t i = 0; i < inputs.count; i++)
        *hn_map_slot(&session->takes, hn_bytes_of(inputs.items[i])) = session;
    return read_names(session, api->SessionGetOutputCount, api->SessionGetOutputName,
                      &session->outputs, err);
}

static hn_load_cost cost_since(hn_load_cost start)
{
    uint64_t memory = hn_resident_memory();
    return (hn_load_cost){hn_wall_time() - start.wall, hn_cpu_time() - start.cpu,
                          memory > start.memory ? memory - start.memory : 0};
}

/* From `model`, or if that is NULL from `path`. */
static hone_status open_session(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                                const char *path, hn_session_options options, hn_session **out,
                                hone_error *err)
{
    *out = NULL;
    hn_cancel_point(&runtime->logger);
    hn_arena_hold(arena, runtime->arena);
    hn_session *session = HN_NEW(arena, hn_session);
    /* The runtime's own default ignores the processors that we may use, and pins its threads. */
    options.threads = options.threads > 0 ? options.threads : runtime->cores;
    *session = (hn_session){
        .arena = arena, .runtime = runtime, .options = options, .takes = {.arena = arena}};

    hn_load_cost start = cost_since((hn_load_cost){0});
    hn_arena *scratch = hn_arena_new();
    hone_error why;
    hone_status status =
        model ? load_model(session, model, scratch, &why) : load_file(session, path, scratch, &why);
    hn_arena_free(scratch);
    session->load = cost_since(start);
    if (status == HONE_ERROR_NO_RUNTIME)
        return hn_fail(err, status, "%s", why.message);
    if (status != HONE_OK) {
        hn_advise_on_failure(options.provider, &why);
        return hn_fail(err, status, "ONNX Runtime %s cannot load the model: %s", runtime->version,
                       why.message);
    }
    hn_ort_own(arena, runtime->api, HN_ORT_SESSION, session->handle);
    HN_TRY(read_interface(session, err));
    if (options.provider.name && !options.any_placement)
        HN_TRY(hn_ort_check_placement(session, err));
    *out = session;
    return HONE_OK;
}

hone_status hn_session_open(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                            hn_session_options options, hn_session **out, hone_error *err)
{
    options.kernels &= hn_uses_kernels(model);
    return open_session(arena, runtime, model, NULL, options, out, err);
}

hone_status hn_session_open_file(hn_arena *arena, const hn_runtime *runtime, const char *path,
                                 hn_session_options options, hn_session **out, hone_error *err)
{
    return open_session(arena, runtime, NULL, path, options, out, err);
}

hn_load_cost hn_session_load_cost(const hn_session *session)
{
    return session->load;
}

int hn_session_threads(const hn_session *session)
{
    return session->options.threads;
}

/* A node whose results lie in the CPU's memory must have them there when it returns. */
bool hn_session_is_asynchronous(const hn_session *session)
{
    hn_provider provider = session->options.provider;
    if (!provider.name)
        return false;
    const hn_known_provider *known = hn_known_provider_named(provider.name);
    if (known)
        return known->asynchronous;
    hn_provider_info info = hn_runtime_find_provider(session->arena, session->runtime, provider);
    return info.devices.count && info.devices.items[0].has_memory;
}

hone_status hn_session_end_profile(hn_session *session, const char **path, hone_error *err)
{
    const OrtApi *api = session->runtime->api;
    OrtAllocator *allocator = session->runtime->allocator;
    char *name;
    HN_ORT_TRY(SessionEndProfiling(session->handle, allocator, &name));
    *path = hn_strdup(session->arena, name);
    allocator->Free(allocator, name);
    return HONE_OK;
}
