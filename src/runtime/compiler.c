#include "runtime/compiler.h"

#include "runtime/ort.h"

/* Shapes and the like must stay inline, for the runtime to infer from. */
enum { SMALLEST_EXTERNAL = 1024 };

static const char *data_name(hn_arena *arena, const char *path)
{
    return hn_format(arena, "%s.data", hn_path_name(path));
}

typedef struct {
    const OrtCompileApi *api;
    OrtModelCompilationOptions *options;
} compilation;

static void release_compilation(void *resource)
{
    const compilation *c = resource;
    c->api->ReleaseModelCompilationOptions(c->options);
}

#define COMPILER_TRY(call) HN_TRY(hn_ort_check(runtime->api, api->call, err))

static hone_status compile(void *user, const hn_session *session, hn_bytes model,
                           const OrtSessionOptions *settings, hn_arena *scratch, hone_error *err)
{
    const hn_compile_request *request = user;
    const hn_runtime *runtime = session->runtime;
    const OrtCompileApi *api = runtime->plugin_api->GetCompileApi();
    compilation *c = HN_NEW(scratch, compilation);
    c->api = api;
    COMPILER_TRY(
        CreateModelCompilationOptionsFromSessionOptions(runtime->env, settings, &c->options));
    hn_arena_defer(scratch, release_compilation, c);
    COMPILER_TRY(
        ModelCompilationOptions_SetInputModelFromBuffer(c->options, model.data, model.size));
    COMPILER_TRY(ModelCompilationOptions_SetOutputModelPath(
        c->options, hn_path_native(scratch, request->path)));
    COMPILER_TRY(ModelCompilationOptions_SetEpContextEmbedMode(c->options, request->embed));
    /* Unoptimized, the provider meets unfolded constants, and takes less than in a session. */
    COMPILER_TRY(ModelCompilationOptions_SetGraphOptimizationLevel(
        c->options, session->options.optimize ? ORT_ENABLE_BASIC : ORT_DISABLE_ALL));
    if (!request->embed)
        COMPILER_TRY(ModelCompilationOptions_SetOutputModelExternalInitializersFile(
            c->options, hn_path_native(scratch, data_name(scratch, request->path)),
            SMALLEST_EXTERNAL));
    COMPILER_TRY(CompileModel(runtime->env, c->options));
    return HONE_OK;
}

static hn_session_options session_for(hn_compile_request request)
{
    return (hn_session_options){.optimize = true,
                                .prepack = true,
                                .threads = request.threads,
                                .provider = request.provider};
}

hone_status hn_runtime_compile(const hn_runtime *runtime, const hn_model *model,
                               hn_compile_request request, hone_error *err)
{
    if (!runtime->plugin_api)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME,
                       "compiling needs ONNX Runtime 1.23 or later, and this is %s",
                       runtime->version);
    hn_arena *scratch = hn_arena_new();
    hn_session session = {.arena = scratch, .runtime = runtime, .options = session_for(request)};
    session.options.any_placement = true;
    session.options.optimize = !request.as_written;
    hone_error why;
    hone_status status = hn_ort_hand_over(&session, model, compile, &request, scratch, &why);
    hn_arena_free(scratch);
    if (status == HONE_OK)
        return HONE_OK;
    hn_advise_on_failure(request.provider, &why);
    return hn_fail(err, status, "%s cannot compile the model: %s", request.provider.name,
                   why.message);
}

hone_status hn_runtime_save_optimized(const hn_runtime *runtime, const hn_model *model,
                                      hn_compile_request request, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    /* Without a data file the runtime would keep references to the files that it read. So there
     * is one even to embed, which no weight is large enough for. */
    const char *const entries[] = {
        "session.save_model_format",
        request.ort_format ? "ORT" : "ONNX",
        request.ort_format ? NULL : "session.optimized_model_external_initializers_file_name",
        data_name(scratch, request.path),
        "session.optimized_model_external_initializers_min_size_in_bytes",
        hn_format(scratch, "%d", request.embed ? INT32_MAX : SMALLEST_EXTERNAL),
        NULL};
    hn_session_options options = session_for(request);
    if (request.portable) {
        options.provider = (hn_provider){0};
        options.ceiling = HN_UP_TO_BASIC;
    }
    options.save_as = request.path;
    options.entries = entries;
    hn_session *session;
    hone_status status = hn_session_open(scratch, runtime, model, options, &session, err);
    hn_arena_free(scratch);
    return status;
}

bool hn_cannot_save_compiled_nodes(const hone_error *why)
{
    return strstr(why->message, "contains compiled nodes") ||
           strstr(why->message, "NULL EPContext node");
}

bool hn_is_provider_complaint(const char *line)
{
    return hn_contains_nocase(line, "invalid ") || hn_contains_nocase(line, " failed");
}
