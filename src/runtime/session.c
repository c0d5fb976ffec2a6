#include "runtime/session.h"

#include <stdlib.h>

#include "base/system.h"
#include "runtime/message.h"
#include "runtime/ort.h"
#include "runtime/stub.h"

struct hn_session {
    hn_arena *arena;
    const hn_runtime *runtime;
    OrtSession *handle;
    hn_session_options options;
    hn_load_cost load;
    hn_strings outputs;
    hn_map takes; /* the names of its inputs, those with a default too */
};

struct hn_binding {
    const hn_session *session;
    hn_strings names;
    HN_VEC(const OrtValue *) values;
    OrtValue **outputs; /* all NULL between runs */
};

static void ORT_API_CALL forward_message(void *user, OrtLoggingLevel level, const char *category,
                                         const char *id, const char *location, const char *message)
{
    (void)level, (void)category, (void)id, (void)location;
    hone_error clean;
    hn_message_clean(message, &clean);
    hn_log(user, HONE_LOG_DEBUG, "runtime", "%s", clean.message);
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
    HN_ORT_TRY(SetSessionGraphOptimizationLevel(options, wanted.optimize ? ORT_ENABLE_ALL
                                                                         : ORT_DISABLE_ALL));
    if (wanted.stop_spinning)
        HN_ORT_TRY(AddSessionConfigEntry(options, "session.force_spinning_stop", "1"));
    if (wanted.provider.name)
        HN_TRY(hn_ort_add_provider(session->runtime, wanted.provider, arena, options, err));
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

static hone_status load_stub(hn_session *session, const hn_model *model, int64_t ir_version,
                             hn_arena *scratch, hone_error *err)
{
    const OrtApi *api = session->runtime->api;
    hn_stub stub;
    OrtSessionOptions *options;
    HN_TRY(hn_stub_make(scratch, model, (hn_stub_options){session->options.fixed_seeds, ir_version},
                        &stub, err));
    HN_TRY(make_options(session, scratch, &options, err));
    HN_TRY(offer_weights(session->runtime, &stub, scratch, options, err));
    HN_ORT_TRY(CreateSessionFromArray(session->runtime->env, stub.encoded.data, stub.encoded.size,
                                      options, &session->handle));
    return HONE_OK;
}

/* Exporters stamp the newest IR version whether or not the model uses it. The runtime names its own
 * limit only in its refusal, and still rejects any type or opset that it does not know. */
static hone_status load_model(hn_session *session, const hn_model *model, hn_arena *scratch,
                              hone_error *err)
{
    static const char limit_is[] = "max supported IR version: ";
    if (session->options.taps)
        model = hn_ort_tapped_model(scratch, model, session->options.taps);
    hone_status status = load_stub(session, model, 0, scratch, err);
    const char *limit = status == HONE_ERROR_RUNTIME ? strstr(err->message, limit_is) : NULL;
    if (!limit)
        return status;
    return load_stub(session, model, strtol(limit + strlen(limit_is), NULL, 10), scratch, err);
}

static hone_status load_file(hn_session *session, const char *path, hn_arena *scratch,
                             hone_error *err)
{
    const OrtApi *api = session->runtime->api;
    OrtSessionOptions *options;
    HN_TRY(make_options(session, scratch, &options, err));
    HN_ORT_TRY(CreateSession(session->runtime->env, path, options, &session->handle));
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
    if (status != HONE_OK)
        return hn_fail(err, status, "ONNX Runtime %s cannot load the model: %s", runtime->version,
                       why.message);
    hn_ort_own(arena, runtime->api, HN_ORT_SESSION, session->handle);
    HN_TRY(read_interface(session, err));
    if (options.provider.name)
        HN_TRY(hn_ort_check_placement(runtime, session->handle, options.provider.name, err));
    *out = session;
    return HONE_OK;
}

hone_status hn_session_open(hn_arena *arena, const hn_runtime *runtime, const hn_model *model,
                            hn_session_options options, hn_session **out, hone_error *err)
{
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

hone_status hn_session_bind(hn_session *session, const hn_record *inputs, hn_arena *arena,
                            hn_binding **out, hone_error *err)
{
    hn_binding *binding = *out = HN_NEW(arena, hn_binding);
    binding->session = session;
    binding->outputs = HN_ARRAY(arena, OrtValue *, session->outputs.count);
    for (size_t i = 0; i < inputs->count; i++) {
        const hn_entry *input = &inputs->items[i];
        if (input->datum.kind == HN_TYPE_OPTIONAL ||
            !hn_map_get(&session->takes, hn_bytes_of(input->name)))
            continue;
        OrtValue *value;
        if (hn_ort_value_from(session->runtime, &input->datum, arena, &value, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_RUNTIME, "ONNX Runtime refuses input '%s': %s",
                           input->name, hn_message(err));
        HN_PUSH(arena, binding->names, input->name);
        HN_PUSH(arena, binding->values, value);
    }
    return HONE_OK;
}

static hone_status run_bound(hn_binding *binding, hone_error *err)
{
    const hn_session *session = binding->session;
    const OrtApi *api = session->runtime->api;
    OrtStatus *status = api->Run(session->handle, NULL, binding->names.items, binding->values.items,
                                 binding->values.count, session->outputs.items,
                                 session->outputs.count, binding->outputs);
    if (hn_ort_check(api, status, err) == HONE_OK)
        return HONE_OK;
    return hn_fail(err, HONE_ERROR_RUNTIME, "ONNX Runtime %s cannot run the model: %s",
                   session->runtime->version, hn_message(err));
}

hone_status hn_binding_run(hn_binding *binding, hone_error *err)
{
    HN_TRY(run_bound(binding, err));
    for (size_t i = 0; i < binding->session->outputs.count; i++) {
        binding->session->runtime->api->ReleaseValue(binding->outputs[i]);
        binding->outputs[i] = NULL;
    }
    return HONE_OK;
}

/* With `borrow`, `arena` takes over the runtime's outputs instead of copying them. */
static hone_status run_once(hn_session *session, const hn_record *inputs, bool borrow,
                            hn_arena *scratch, hn_arena *arena, hn_record *outputs, hone_error *err)
{
    const hn_runtime *runtime = session->runtime;
    hn_binding *binding;
    *outputs = (hn_record){0};
    HN_TRY(hn_session_bind(session, inputs, scratch, &binding, err));
    HN_TRY(run_bound(binding, err));
    for (size_t i = 0; i < session->outputs.count; i++)
        hn_ort_own(borrow ? arena : scratch, runtime->api, HN_ORT_VALUE, binding->outputs[i]);
    for (size_t i = 0; i < session->outputs.count; i++) {
        hn_entry output = {.name = hn_strdup(arena, session->outputs.items[i])};
        bool is_input = hn_map_get(&session->takes, hn_bytes_of(output.name));
        if (hn_ort_value_read(runtime, binding->outputs[i], borrow && !is_input, arena,
                              &output.datum, err) != HONE_OK)
            return hn_fail(err, HONE_ERROR_RUNTIME, "output '%s': %s", output.name,
                           hn_message(err));
        HN_PUSH(arena, *outputs, output);
    }
    return HONE_OK;
}

hone_status hn_session_run(hn_session *session, const hn_record *inputs, hn_arena *arena,
                           hn_record *outputs, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hone_status status = run_once(session, inputs, true, scratch, arena, outputs, err);
    hn_arena_free(scratch);
    return status;
}

hone_status hn_runtime_evaluate(const hn_runtime *runtime, const hn_model *model, hn_arena *arena,
                                const hn_tensor **outputs, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_session *session;
    hn_record results = {0};
    hone_status status =
        hn_session_open(scratch, runtime, model, (hn_session_options){.threads = 1}, &session, err);
    if (status == HONE_OK)
        status = run_once(session, &(hn_record){0}, false, scratch, arena, &results, err);
    for (size_t i = 0; i < results.count; i++) {
        const hn_datum *datum = &results.items[i].datum;
        outputs[i] = datum->kind == HN_TYPE_TENSOR ? datum->tensor : NULL;
    }
    hn_arena_free(scratch);
    return status;
}
