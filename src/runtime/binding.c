/* Running a session. */
#include "runtime/ort.h"

struct hn_binding {
    const hn_session *session;
    hn_strings names;
    HN_VEC(const OrtValue *) values;
    OrtValue **outputs;      /* all NULL between runs */
    OrtIoBinding *on_device; /* NULL unless the inputs lie in the provider's memory */
};

static void release_device_binding(void *resource)
{
    const hn_binding *binding = resource;
    binding->session->runtime->api->ReleaseIoBinding(binding->on_device);
}

/* The runtime copies each input, as it is bound, to the device of the nodes that read it. */
static hone_status move_to_device(hn_binding *binding, hn_arena *arena, hone_error *err)
{
    const hn_session *session = binding->session;
    const OrtApi *api = session->runtime->api;
    HN_ORT_TRY(CreateIoBinding(session->handle, &binding->on_device));
    hn_arena_defer(arena, release_device_binding, binding);
    for (size_t i = 0; i < binding->values.count; i++)
        HN_ORT_TRY(
            BindInput(binding->on_device, binding->names.items[i], binding->values.items[i]));
    HN_ORT_TRY(SynchronizeBoundInputs(binding->on_device));
    return HONE_OK;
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
    if (session->options.bind_on_device && move_to_device(binding, arena, err) != HONE_OK)
        return hn_fail(err, HONE_ERROR_RUNTIME, "cannot bind the inputs on the device: %s",
                       hn_message(err));
    return HONE_OK;
}

/* The outputs come back to the CPU. They are bound anew, since their shapes may change. */
static hone_status run_on_device(hn_binding *binding, hone_error *err)
{
    const hn_session *session = binding->session;
    const hn_runtime *runtime = session->runtime;
    const OrtApi *api = runtime->api;
    OrtIoBinding *bound = binding->on_device;
    for (size_t i = 0; i < session->outputs.count; i++)
        HN_ORT_TRY(BindOutputToDevice(bound, session->outputs.items[i], runtime->cpu_memory));
    HN_ORT_TRY(RunWithBinding(session->handle, NULL, bound));
    HN_ORT_TRY(SynchronizeBoundOutputs(bound));
    OrtValue **values;
    size_t count;
    HN_ORT_TRY(GetBoundOutputValues(bound, runtime->allocator, &values, &count));
    for (size_t i = 0; i < count; i++)
        binding->outputs[i] = values[i];
    if (count)
        runtime->allocator->Free(runtime->allocator, (void *)values);
    api->ClearBoundOutputs(bound);
    return HONE_OK;
}

static hone_status run_from_cpu(hn_binding *binding, hone_error *err)
{
    const hn_session *session = binding->session;
    const OrtApi *api = session->runtime->api;
    HN_ORT_TRY(Run(session->handle, NULL, binding->names.items, binding->values.items,
                   binding->values.count, session->outputs.items, session->outputs.count,
                   binding->outputs));
    return HONE_OK;
}

static hone_status run_bound(hn_binding *binding, hone_error *err)
{
    const hn_session *session = binding->session;
    hn_cancel_point(&session->runtime->logger);
    if ((binding->on_device ? run_on_device : run_from_cpu)(binding, err) == HONE_OK)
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
