#include "commands/compile/compile.h"

#include "commands/compile/job.h"
#include "format/format.h"
#include "ir/context.h"
#include "os/temporary.h"
#include "runtime/compiler.h"

/* A provider may ignore a bad setting, or give up on the model, and say so only in its log. */
static void overhear(void *user, hone_log_level level, const char *stage, const char *message)
{
    hn_compile_job *j = user;
    if (!*j->complaint.message && level == HONE_LOG_DEBUG && hn_is_provider_complaint(message))
        hn_explain(&j->complaint, "%s", message);
    hn_log(&j->logger, level, stage, "%s", message);
}

static hone_status check_request(const hn_compile_job *j, hone_error *err)
{
    const hn_compilation *request = &j->request;
    const char *source = hn_compiled_for(request->model);
    bool as_ort = j->out->ort_format;
    if (source)
        return hn_fail(err, HONE_ERROR_MODEL,
                       "the model is compiled already%s%s; give the one that it was made from",
                       *source ? ", for " : "", source);
    if (hn_ends_with_nocase(request->path, ".onnxtxt"))
        return hn_fail(
            err, HONE_ERROR_ARGUMENT,
            "a compiled model cannot be text, as '%s' would be; give a name that ends in .onnx",
            request->path);
    const char *other = as_ort ? "onnx" : "ort";
    if (request->options.format == (as_ort ? HN_FORMAT_ONNX : HN_FORMAT_ORT))
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the runtime goes by a file's name, so --format %s needs one that ends in "
                       ".%s, not '%s'",
                       other, other, request->path);
    const hn_known_provider *known = hn_known_provider_named(j->out->provider);
    if (as_ort && known && known->compiles)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the .ort format cannot hold what %s compiles; write an .onnx file",
                       known->name);
    if ((as_ort || request->options.embed) && !(known && known->compiles) &&
        hn_model_encoded_size(request->model) > INT32_MAX)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "one file holds at most 2 GB; write an .onnx file, without --embed");
    return HONE_OK;
}

/* It lives in the bench's arena, since the runtime may log through it for as long. */
static hn_compile_job *begin(const hn_bench *bench, hn_compilation request, hn_compiled *out)
{
    hn_arena *arena = bench->arena;
    *out = (hn_compiled){.passed = true,
                         .details = hn_document_new(arena),
                         .provider = hn_provider_name(bench->target.provider),
                         .ort_format = hn_ends_with_nocase(request.path, ".ort")};
    hn_compile_job job = {arena, hn_bench_copy(arena, bench), request, .out = out,
                          .logger = bench->logger};
    return HN_COPY(arena, hn_compile_job, &job, 1);
}

static hone_status work_here(hn_compile_job *j, hone_error *err)
{
    hn_bench *bench = j->bench;
    bench->logger.write = overhear;
    bench->logger.user = j;
    HN_TRY(hn_bench_open(bench, err));
    j->provider =
        hn_runtime_find_provider(j->arena, bench->runtime, hn_target_provider(&bench->target));
    if (j->provider.readiness == HN_PROVIDER_MISSING)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", j->provider.problem);
    HN_TRY(hn_compile_make(j, err));
    if (*j->complaint.message && bench->target.settings.count)
        j->out->provider_warning = hn_strdup(j->arena, j->complaint.message);
    hone_status status = hn_compile_validate(j, err);
    if (status != HONE_ERROR_RUNTIME)
        return status;
    return hn_fail(err, status,
                   "the compiled model cannot be validated: %s. --no-validate writes "
                   "it all the same",
                   hn_message(err));
}

hone_status hn_compile_in_child(hn_bench *bench, const hn_child_request *request,
                                const hn_model *model, json_t *answer, hone_error *err)
{
    hn_compiled made;
    hn_compilation wanted = {model, request->output, request->options.compile,
                             &request->options.budget};
    hn_compile_job *j = begin(bench, wanted, &made);
    j->staged = request->output;
    j->stage = hn_path_folder(j->arena, j->staged);
    HN_TRY(work_here(j, err));
    hn_put_bool(answer, "passed", made.passed);
    hn_put_bool(answer, "validated", made.validated);
    hn_put_string(answer, "provider_warning", made.provider_warning);
    hn_put_shared(answer, "details", made.details);
    return HONE_OK;
}

/* A vendor's compiler may crash or hang, and some print their progress to standard output. */
static hone_status work_in_child(hn_compile_job *j, hone_error *err)
{
    hn_compiled *out = j->out;
    hn_child_request request = hn_child_request_for(j->bench, "compile");
    request.output = j->staged;
    request.options.compile = j->request.options;
    request.options.budget = *j->request.budget;
    HN_TRY(hn_child_give_model(j->bench, j->request.model, &request, err));
    hn_log(&j->logger, HONE_LOG_INFO, "compile", "compiling for %s", out->provider);
    hn_child_end end = hn_child_run(j->bench, &request, 0);
    if (end.died)
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "compiling for %s failed: %s. --in-process -v shows the provider's messages",
                       out->provider, end.problem);
    if (!end.answer)
        return hn_fail(err, HONE_ERROR_RUNTIME, "%s", end.problem);
    out->passed = hn_get_bool(end.answer, "passed");
    out->validated = hn_get_bool(end.answer, "validated");
    out->provider_warning = hn_get_optional(end.answer, "provider_warning");
    out->details = hn_get(end.answer, "details");
    return HONE_OK;
}

static hone_status draft_file(const hn_compile_job *j, const char *name, const char *target,
                              hn_draft **draft, hone_error *err)
{
    const hn_mapping *file;
    HN_TRY(hn_file_map(j->arena, hn_path_join(j->arena, j->stage, name), &file, err));
    *draft = NULL;
    if (!file->bytes.size) /* the runtime starts a data file whether or not it has a use for one */
        return HONE_OK;
    const hn_write_guard *guard = j->bench->guard;
    HN_TRY(hn_streq(target, j->request.path)
               ? hn_check_write(guard, target, true, err)
               : hn_check_write_part(guard, target, j->request.path, err));
    hn_privacy privacy = hn_privacy_join(hn_guard_privacy(guard), hn_privacy_of(j->request.path));
    HN_TRY(hn_draft_open(j->arena, target, privacy, draft, err));
    hn_draft_write(*draft, file->bytes.data, file->bytes.size);
    HN_PUSH(j->arena, j->out->files, (hn_written_file){target, file->bytes.size});
    return HONE_OK;
}

static hone_status publish(const hn_compile_job *j, hone_error *err)
{
    hn_strings names;
    HN_TRY(hn_folder_list(j->arena, j->stage, &names, err));
    const char *own = hn_path_name(j->request.path);
    hn_draft *model, **drafts = HN_ARRAY(j->arena, hn_draft *, names.count);
    size_t count = 0;
    HN_TRY(draft_file(j, own, j->request.path, &model, err));
    for (size_t i = 0; i < names.count; i++) {
        if (hn_streq(names.items[i], own))
            continue;
        const char *target = hn_format(j->arena, "%.*s%s", (int)(own - j->request.path),
                                       j->request.path, names.items[i]);
        HN_TRY(draft_file(j, names.items[i], target, &drafts[count], err));
        count += drafts[count] != NULL;
    }
    drafts[count++] = model; /* last, so that whoever sees it finds its files */
    return hn_draft_publish_all(drafts, count, err);
}

hone_status hn_compile(hn_bench *bench, hn_compilation request, hn_compiled *out, hone_error *err)
{
    HN_TRY(hn_target_resolve(bench, HN_PROVIDER_COMPILES, err));
    HN_TRY(hn_check_write(bench->guard, request.path, true, err));
    hn_compile_job *j = begin(bench, request, out);
    HN_TRY(check_request(j, err));
    HN_TRY(bench->children.in_process
               ? hn_temporary_folder_beside(j->arena, request.path, &j->stage, err)
               : hn_temporary_folder(j->arena, &j->stage, err));
    j->stage = hn_path_resolve(j->arena, j->stage);
    j->staged = hn_path_join(j->arena, j->stage, hn_path_name(request.path));
    bool apart = !hn_is_cpu_provider(out->provider) && !bench->children.in_process &&
                 !bench->inputs.held && !request.budget->custom && hn_can_start_child(bench);
    HN_TRY(apart ? work_in_child(j, err) : work_here(j, err));
    if (out->provider_warning)
        hn_log(&bench->logger, HONE_LOG_WARNING, "compile", "check --ep-options; %s says: %s",
               out->provider, out->provider_warning);
    return out->passed ? publish(j, err) : HONE_OK;
}

void hn_put_compiled(json_t *result, const hn_compiled *compiled)
{
    hn_put_members(result, compiled->details);
    if (compiled->provider_warning)
        hn_put_string(result, "provider_warning", compiled->provider_warning);
    hn_put_bool(result, "validated", compiled->validated);
    hn_put_string(result, "provider", compiled->provider);
    hn_put_string(result, "format", compiled->ort_format ? "ort" : "onnx");
    json_t *files = hn_put_array(result, "files");
    uint64_t bytes = 0;
    for (size_t i = 0; i < compiled->files.count; i++) {
        json_t *entry = hn_put_object(files, NULL);
        hn_put_string(entry, "path", compiled->files.items[i].path);
        hn_put_int(entry, "bytes", (int64_t)compiled->files.items[i].bytes);
        bytes += compiled->files.items[i].bytes;
    }
    hn_put_int(result, "bytes", (int64_t)bytes);
}
