#include "commands/compile/compile.h"

#include "commands/common/child.h"
#include "commands/compile/job.h"
#include "format/format.h"
#include "format/write_guard.h"
#include "ir/context.h"
#include "os/temporary.h"

/* A provider may ignore a bad setting, or give up on the model, and say so only in its log. */
static void overhear(void *user, hone_log_level level, const char *stage, const char *message)
{
    hn_compile_job *j = user;
    if (!*j->complaint.message && level == HONE_LOG_DEBUG &&
        (hn_contains_nocase(message, "invalid ") || hn_contains_nocase(message, " failed")))
        hn_explain(&j->complaint, "%s", message);
    hn_log(&j->logger, level, stage, "%s", message);
}

static hone_status check_request(hn_compile_job *j, hone_error *err)
{
    const char *source = hn_compiled_for(j->original), *format = j->options.target.format;
    if (source)
        return hn_fail(err, HONE_ERROR_MODEL,
                       "the model is compiled already%s%s; give the one that it was made from",
                       *source ? ", for " : "", source);
    if (hn_ends_with_nocase(j->path, ".onnxtxt"))
        return hn_fail(
            err, HONE_ERROR_ARGUMENT,
            "a compiled model cannot be text, as '%s' would be; give a name that ends in .onnx",
            j->path);
    j->ort_format = hn_ends_with_nocase(j->path, ".ort");
    if (format && hn_streq(format, "ort") != j->ort_format)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the runtime goes by a file's name, so --format %s needs one that ends in "
                       ".%s, not '%s'",
                       format, format, j->path);
    const hn_known_provider *known = hn_known_provider_named(j->options.provider);
    if (j->ort_format && known && known->compiles)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "the .ort format cannot hold what %s compiles; write an .onnx file",
                       known->name);
    if ((j->ort_format || j->options.target.embed) && !(known && known->compiles) &&
        hn_model_encoded_size(j->original) > INT32_MAX)
        return hn_fail(err, HONE_ERROR_ARGUMENT,
                       "one file holds at most 2 GB; write an .onnx file, without --embed");
    return HONE_OK;
}

static hone_status work_here(hn_compile_job *j, hone_error *err)
{
    j->logger = j->options.logger;
    j->options.logger.write = overhear;
    j->options.logger.user = j;
    HN_TRY(hn_bench_open(j->arena, &j->options, &j->bench, err));
    j->provider =
        hn_runtime_find_provider(j->arena, j->bench.runtime, hn_target_provider(&j->options));
    if (j->provider.readiness == HN_PROVIDER_MISSING)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", j->provider.problem);
    HN_TRY(hn_compile_make(j, err));
    if (*j->complaint.message && j->options.ep_options.count)
        hn_put_string(j->result, "provider_warning", j->complaint.message);
    hone_status status = hn_compile_validate(j, err);
    if (status != HONE_ERROR_RUNTIME)
        return status;
    return hn_fail(err, status,
                   "the compiled model cannot be validated: %s. --no-validate writes "
                   "it all the same",
                   hn_message(err));
}

/* These come from the fields, which a caller such as a build may have set itself. */
static void add_choices(hn_child *child, const hn_options *options)
{
    hn_child_add_provider(child, hn_target_provider(options));
    if (options->target.embed)
        hn_child_add(child, "embed", NULL);
    if (options->target.no_validate)
        hn_child_add(child, "no-validate", NULL);
    if (options->samples)
        hn_child_add(child, "samples",
                     hn_format(child->arena, "%lld", (long long)options->samples));
}

/* A vendor's compiler may crash or hang, and some print their progress to standard output. */
static hone_status work_in_child(hn_compile_job *j, hn_child *child, hone_error *err)
{
    static const char *const flags[] = {"ort-lib", "ep-library", "threads", "reference-ep", NULL};
    HN_TRY(hn_child_add_model(child, j->original, err));
    hn_child_add(child, "in-process", NULL);
    hn_child_add(child, "output", j->staged);
    add_choices(child, &j->options);
    hn_child_pass(child, flags);
    hn_child_pass_inputs(child);
    hn_child_pass_budget(child);
    hn_log(&j->options.logger, HONE_LOG_INFO, "compile", "compiling for %s", j->options.provider);
    hn_child_end end = hn_child_run(child, 0);
    if (end.died)
        return hn_fail(err, HONE_ERROR_RUNTIME,
                       "compiling for %s failed: %s. --in-process -v shows the provider's messages",
                       j->options.provider, end.problem);
    if (!end.result)
        return hn_fail(err, HONE_ERROR_RUNTIME, "%s", end.problem);
    json_object_del(end.result, "command");
    hn_put_members(j->result, end.result);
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
    const hn_write_guard *guard = j->options.guard;
    HN_TRY(hn_streq(target, j->path) ? hn_check_write(guard, target, true, err)
                                     : hn_check_write_part(guard, target, j->path, err));
    hn_privacy privacy = hn_privacy_join(hn_guard_privacy(guard), hn_privacy_of(j->path));
    HN_TRY(hn_draft_open(j->arena, target, privacy, draft, err));
    hn_draft_write(*draft, file->bytes.data, file->bytes.size);
    json_t *entry = hn_put_object(hn_get(j->result, "files"), NULL);
    hn_put_string(entry, "path", target);
    hn_put_int(entry, "bytes", (int64_t)file->bytes.size);
    hn_put_int(j->result, "bytes", hn_get_int(j->result, "bytes") + (int64_t)file->bytes.size);
    return HONE_OK;
}

static hone_status publish(const hn_compile_job *j, hone_error *err)
{
    hn_strings names;
    HN_TRY(hn_folder_list(j->arena, j->stage, &names, err));
    const char *own = hn_path_name(j->path);
    hn_draft *model, **drafts = HN_ARRAY(j->arena, hn_draft *, names.count);
    size_t count = 0;
    HN_TRY(draft_file(j, own, j->path, &model, err));
    for (size_t i = 0; i < names.count; i++) {
        if (hn_streq(names.items[i], own))
            continue;
        const char *target =
            hn_format(j->arena, "%.*s%s", (int)(own - j->path), j->path, names.items[i]);
        HN_TRY(draft_file(j, names.items[i], target, &drafts[count], err));
        count += drafts[count] != NULL;
    }
    drafts[count++] = model; /* last, so that whoever sees it finds its files */
    return hn_draft_publish_all(drafts, count, err);
}

static hone_status compile(hn_compile_job *j, hone_error *err)
{
    hn_options *options = &j->options;
    HN_TRY(hn_target_resolve(j->arena, options, HN_PROVIDER_COMPILES, err));
    options->provider = options->provider ? options->provider : HN_CPU_PROVIDER;
    HN_TRY(hn_check_write(options->guard, j->path, true, err));
    HN_TRY(check_request(j, err));
    /* What a child leaves as it crashes then lies in its parent's folder, and goes with that. */
    HN_TRY(options->target.in_process
               ? hn_temporary_folder_beside(j->arena, j->path, &j->stage, err)
               : hn_temporary_folder(j->arena, &j->stage, err));
    j->stage = hn_path_resolve(j->arena, j->stage);
    j->staged = hn_path_join(j->arena, j->stage, hn_path_name(j->path));
    hn_put_bool(j->result, "passed", true);
    hn_child child;
    bool apart = !hn_is_cpu_provider(options->provider) && !options->target.in_process &&
                 !options->held_samples && !options->budget.custom &&
                 hn_child_begin(j->arena, options, "compile", &child);
    HN_TRY(apart ? work_in_child(j, &child, err) : work_here(j, err));
    if (hn_get(j->result, "provider_warning"))
        hn_log(&options->logger, HONE_LOG_WARNING, "compile", "check --ep-options; %s says: %s",
               options->provider, hn_get_string(j->result, "provider_warning"));
    hn_put_string(j->result, "model", j->original->path);
    hn_put_string(j->result, "output", j->path);
    hn_put_string(j->result, "provider", options->provider);
    hn_put_string(j->result, "format", j->ort_format ? "ort" : "onnx");
    hn_put_array(j->result, "files");
    hn_put_int(j->result, "bytes", 0);
    return hn_get_bool(j->result, "passed") ? publish(j, err) : HONE_OK;
}

hone_status hn_compile(const hn_model *model, const char *path, const hn_options *options,
                       json_t *result, hone_error *err)
{
    hn_compile_job j = {hn_arena_new(), *options, model, path, .result = result};
    hone_status status = compile(&j, err);
    hn_arena_free(j.arena);
    return status;
}
