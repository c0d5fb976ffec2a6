#include "commands/common/child.h"

#include <math.h>

#include "base/json.h"
#include "commands/common/prepare.h"
#include "format/format.h"
#include "os/file.h"
#include "os/process.h"
#include "os/system.h"
#include "os/temporary.h"

/* The parent's side */

/* The one named, else the one installed with this library. */
static const char *find_program(const hn_bench *bench)
{
    static const char *const places[] = {"hone" HN_PROGRAM_SUFFIX, "../bin/hone" HN_PROGRAM_SUFFIX};
    hn_arena *arena = bench->arena;
    if (bench->children.program)
        return hn_path_resolve(arena, bench->children.program);
    const char *library = hn_library_path(arena, (hn_any_function *)find_program);
    for (size_t i = 0; library && i < HN_COUNT(places); i++) {
        const char *path = hn_path_join(arena, hn_path_folder(arena, library), places[i]);
        /* Linked statically, the library is the host's program, whose neighbours are not ours. */
        if (hn_starts_with(hn_path_name(library), "libhone") && hn_path_exists(path) &&
            !hn_path_is_folder(path))
            return path;
    }
    return NULL;
}

bool hn_can_start_child(const hn_bench *bench)
{
    return find_program(bench) != NULL;
}

hn_child_request hn_child_request_for(const hn_bench *bench, const char *job)
{
    hn_child_request request = {job, .options = hn_default_options};
    request.options.target = bench->target;
    request.options.inputs = bench->inputs;
    request.samples_for = bench->inputs.prepared ? bench->inputs.prepared->model : NULL;
    request.options.children.python = bench->children.python;
    if (bench->inputs.held || hn_is_of_data_set(&bench->inputs))
        request.options.inputs.data = NULL;
    return request;
}

hone_status hn_child_give_model(const hn_bench *bench, const hn_model *model,
                                hn_child_request *request, hone_error *err)
{
    request->model = model->path;
    if (hn_model_is_saved(model))
        return HONE_OK;
    const char *folder;
    HN_TRY(hn_temporary_folder(bench->arena, &folder, err));
    request->model = hn_path_join(bench->arena, folder, "model.onnx");
    return hn_model_save(model, request->model, (hn_save_options){0}, NULL, err);
}

static hone_status write_request(hn_arena *arena, const hn_child_request *request, const char *path,
                                 hone_error *err)
{
    json_t *document = hn_document_new(arena), *options = hn_put_object(document, "options");
    hn_put_string(document, "job", request->job);
    hn_put_bytes(document, "model", request->model);
    hn_put_bytes(document, "output", request->output);
    hn_put_bytes(document, "samples_for", request->samples_for);
    for (const hn_option *option = NULL; (option = hn_next_option(option));) {
        hn_strings values = hn_option_values(arena, &request->options, option);
        if (values.count)
            hn_put_byte_strings(options, option->name, values);
    }
    return hn_guarded_write(NULL, path, hn_bytes_of(hn_document_print(arena, document)), err);
}

/* A line that a crash has cut short is no JSON, and is skipped. */
static hn_child_end read_result(hn_arena *arena, const char *path)
{
    hn_child_end end = {0};
    const hn_mapping *file;
    hn_bytes rest = hn_file_map(arena, path, &file, NULL) == HONE_OK ? file->bytes : (hn_bytes){0};
    for (const uint8_t *stop; rest.size && (stop = memchr(rest.data, '\n', rest.size));) {
        size_t size = (size_t)(stop - rest.data) + 1;
        const json_t *line = hn_json_load(arena, (hn_bytes){rest.data, size}, JSON_ALLOW_NUL, NULL);
        if (hn_get(line, "message"))
            HN_PUSH(arena, end.messages,
                    (hn_child_message){(hone_log_level)hn_get_int(line, "level"),
                                       hn_get_string(line, "message")});
        end.answer = hn_get(line, "answer");
        end.problem = hn_get_optional(line, "error");
        rest = (hn_bytes){stop + 1, rest.size - size};
    }
    return end;
}

static hone_status run(const hn_bench *bench, const hn_child_request *request, double seconds,
                       hn_child_end *out, hone_error *err)
{
    hn_arena *arena = bench->arena;
    const char *folder; /* also for the child's own files, so that they go even if it is killed */
    HN_TRY(hn_small_temporary_folder(arena, &folder, err));
    const char *words[] = {find_program(bench), "--child", hn_path_join(arena, folder, "request"),
                           hn_path_join(arena, folder, "result"), NULL};
    HN_TRY(write_request(arena, request, words[2], err));
    hn_process_end end;
    HN_TRY(hn_process_run(arena, words, folder, seconds, &bench->logger, &end, err));
    *out = read_result(arena, words[3]);
    if (!end.timed_out && (out->answer || out->problem))
        return HONE_OK;
    out->answer = NULL;
    out->died = true;
    out->out_of_time = end.timed_out && hn_time_is_up(bench->deadline);
    if (end.timed_out)
        return hn_fail(err, HONE_ERROR_RUNTIME, "no answer in %g s; --%s allows longer", seconds,
                       out->out_of_time ? "time-limit" : "timeout");
    if (end.signal)
        return hn_fail(err, HONE_ERROR_RUNTIME, "the process crashed: %s", end.signal);
    if (!hn_path_exists(words[3])) /* which a child makes first of all */
        return hn_fail(
            err, HONE_ERROR_RUNTIME,
            "'%s' ended with status %d before it began; it must be the program of hone %s",
            words[0], end.status, HONE_VERSION);
    return hn_fail(err, HONE_ERROR_RUNTIME, "the process crashed: exit status %d", end.status);
}

hn_child_end hn_child_run(const hn_bench *bench, const hn_child_request *request, double seconds)
{
    seconds = bench->children.timeout ? (double)bench->children.timeout : seconds;
    if (bench->deadline > 0)
        seconds = fmin(seconds > 0 ? seconds : INFINITY, fmax(1, bench->deadline - hn_wall_time()));
    hn_child_end end = {0};
    hone_error why;
    if (run(bench, request, seconds, &end, &why) != HONE_OK)
        end.problem = hn_strdup(bench->arena, why.message);
    return end;
}

/* The child's side */

static hone_status read_request(hn_arena *arena, const char *path, hn_child_request *out,
                                hone_error *err)
{
    const hn_mapping *file;
    HN_TRY(hn_file_map(arena, path, &file, err));
    const json_t *document = hn_json_load(arena, file->bytes, 0, NULL);
    *out = (hn_child_request){
        hn_get_string(document, "job"), hn_get_bytes(arena, hn_get(document, "model")),
        hn_get_bytes(arena, hn_get(document, "output")),
        hn_get_bytes(arena, hn_get(document, "samples_for")), hn_default_options};
    const char *name;
    json_t *values;
    json_object_foreach (hn_get(document, "options"), name, values) {
        HN_EACH_JSON (value, values)
            HN_TRY(hn_options_set(&out->options, arena, name,
                                  json_is_string(value) ? hn_get_bytes(arena, value) : "", err));
    }
    return HONE_OK;
}

static void note_message(void *result, hone_log_level level, const char *stage, const char *message)
{
    (void)stage;
    hn_arena *scratch = hn_arena_new();
    json_t *line = hn_document_new(scratch);
    hn_put_int(line, "level", level);
    hn_put_string(line, "message", message);
    fputs(hn_document_line(scratch, line), result);
    fflush(result);
    hn_arena_free(scratch);
}

static hone_status do_job(hn_arena *arena, const char *request_path, FILE *result,
                          hn_child_job *(*find_job)(const char *name), json_t *answer,
                          hone_error *err)
{
    hn_child_request *request = HN_NEW(arena, hn_child_request);
    HN_TRY(read_request(arena, request_path, request, err));
    hn_child_job *job = find_job(request->job);
    if (!job)
        return hn_fail(
            err, HONE_ERROR_ARGUMENT,
            "hone %s has no job '%s'; the program and the library must be of one version",
            HONE_VERSION, request->job);
    request->options.logger = (hn_logger){note_message, .user = result};
    request->options.children.in_process = true;
    hn_model *model = NULL;
    if (request->model)
        HN_TRY(hn_model_open_in(arena, request->model, &model, err));
    if (model && request->samples_for) {
        hn_model in_its_place = *model;
        in_its_place.path = request->samples_for;
        hn_preparing preparing = {&in_its_place, .wants_data = !hn_streq(request->job, "time")};
        HN_TRY(hn_prepare_samples(arena, preparing, &request->options, err));
    }
    return job(hn_bench_new(arena, &request->options, NULL), request, model, answer, err);
}

/* Running out of memory is the job's error too, and no crash. */
static hone_status try_job(const char *request_path, FILE *result,
                           hn_child_job *(*find_job)(const char *name), json_t *answer,
                           hone_error *err)
{
    HN_ENTER(err);
    hn_arena *work = hn_arena_new();
    hone_status status = do_job(work, request_path, result, find_job, answer, err);
    hn_arena_free(work); /* before the last line, since the runtime may yet log, or crash */
    return HN_LEAVE(status);
}

static void close_file(void *file)
{
    fclose(file);
}

hone_status hn_child_serve(hn_arena *arena, const char *request_path, const char *result_path,
                           hn_child_job *(*find_job)(const char *name), hone_error *err)
{
    FILE *result;
    HN_TRY(hn_open_to_append(result_path, &result, err));
    hn_arena_defer(arena, close_file, result);
    json_t *line = hn_document_new(arena), *answer = hn_document_new(arena);
    hone_error why;
    if (try_job(request_path, result, find_job, answer, &why) == HONE_OK)
        hn_put_shared(line, "answer", answer);
    else
        hn_put_string(line, "error", why.message);
    if (fputs(hn_document_line(arena, line), result) < 0 || fflush(result) != 0)
        return hn_fail(err, HONE_ERROR_IO, "cannot write '%s'", result_path);
    return HONE_OK;
}
