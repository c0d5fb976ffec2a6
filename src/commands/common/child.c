#include "commands/common/child.h"

#include <math.h>

#include "base/json.h"
#include "format/format.h"
#include "os/process.h"
#include "os/system.h"
#include "os/temporary.h"
#include "quality/measure.h"

/* The one named, else the one installed with this library. */
static const char *find_program(hn_arena *arena, const hn_options *options)
{
    static const char *const places[] = {"hone", "../bin/hone"};
    if (options->program)
        return hn_path_resolve(arena, options->program);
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

bool hn_child_begin(hn_arena *arena, const hn_options *options, const char *command,
                    hn_child *child)
{
    *child = (hn_child){arena, .options = options};
    const char *program = find_program(arena, options);
    HN_PUSH(arena, child->words, program);
    HN_PUSH(arena, child->words, command);
    hn_child_add(child, "json", NULL);
    hn_child_add(child, "quiet", NULL);
    return program != NULL;
}

void hn_child_add(hn_child *child, const char *name, const char *value)
{
    HN_PUSH(child->arena, child->words,
            hn_format(child->arena, "--%s%s%s", name, value ? "=" : "", value ? value : ""));
}

void hn_child_pass(hn_child *child, const char *const *names)
{
    for (size_t i = 0; i < child->options->given.count; i++) {
        hn_given given = child->options->given.items[i];
        for (const char *const *name = names; *name; name++) {
            bool is_off = given.is_switch && hn_streq_nocase(given.value, "false");
            if (hn_streq(*name, given.name) && !is_off)
                hn_child_add(child, given.name, given.is_switch ? NULL : given.value);
        }
    }
}

void hn_child_pass_inputs(hn_child *child)
{
    hn_child_pass(child, (const char *const[]){"input-data", "seed", "color", "layout", "resize",
                                               "scale", "mean", "std", "generate-missing", NULL});
}

void hn_child_pass_budget(hn_child *child)
{
    for (int i = 0; i < HN_MEASURE_ACCURACY; i++)
        hn_child_pass(child, (const char *const[]){hn_measures[i]->flag, NULL});
    hn_child_pass(child, (const char *const[]){"output-kind", NULL});
}

hone_status hn_child_add_model(hn_child *child, const hn_model *model, hone_error *err)
{
    const char *path = model->path, *folder;
    if (!hn_model_is_saved(model)) {
        HN_TRY(hn_temporary_folder(child->arena, &folder, err));
        path = hn_path_join(child->arena, folder, "model.onnx");
        HN_TRY(hn_model_save(model, path, (hn_save_options){0}, NULL, err));
    }
    hn_child_add(child, "model", path);
    /* A build clears them once its model has them. */
    if (child->options->sizes.dims.count || child->options->sizes.shapes.count)
        hn_child_pass(child, (const char *const[]){"dim", "shape", NULL});
    return HONE_OK;
}

void hn_child_add_provider(hn_child *child, hn_provider provider)
{
    hn_child_add(child, "ep", provider.name);
    if (provider.device)
        hn_child_add(child, "device", provider.device);
    for (size_t i = 0; i < provider.settings.count; i++)
        hn_child_add(child, "ep-options", provider.settings.items[i]);
}

/* hone's own last words, which follow whatever a provider printed. */
static const char *complaint(hn_arena *arena, hn_process_end end)
{
    static const char mark[] = "error: ";
    const char *last = NULL;
    for (const char *line = end.errors; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (hn_starts_with(line, mark))
            last = line + strlen(mark);
    }
    if (!last)
        return NULL;
    return hn_string_from(arena, (hn_bytes){(const uint8_t *)last, strcspn(last, "\n")});
}

/* A provider may print to standard output before the document, or after it. */
static json_t *document_in(hn_arena *arena, const char *out)
{
    static const char opening[] = "{\n  \"command\"";
    const char *start = strstr(out, opening);
    const size_t flags = JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL;
    return start ? hn_json_load(arena, hn_bytes_of(start), flags, NULL) : NULL;
}

hn_child_end hn_child_run(hn_child *child, double seconds)
{
    hn_arena *arena = child->arena;
    const hn_options *options = child->options;
    seconds = options->timeout ? (double)options->timeout : seconds;
    if (options->deadline > 0)
        seconds =
            fmin(seconds > 0 ? seconds : INFINITY, fmax(1, options->deadline - hn_wall_time()));
    HN_PUSH(arena, child->words, NULL);
    child->words.count--;
    hn_process_end end;
    hone_error why;
    if (hn_process_run(arena, child->words.items, seconds, &options->logger, &end, &why) != HONE_OK)
        return (hn_child_end){.problem = hn_strdup(arena, why.message)};
    if (end.timed_out)
        return (hn_child_end){
            .problem = hn_format(arena, "no answer in %g s; --%s allows longer", seconds,
                                 hn_time_is_up(options->deadline) ? "time-limit" : "timeout"),
            .died = true,
            .out_of_time = hn_time_is_up(options->deadline)};
    json_t *result = document_in(arena, end.out);
    if (result)
        return (hn_child_end){.result = result};
    const char *problem = end.signal ? NULL : complaint(arena, end);
    if (problem)
        return (hn_child_end){.problem = problem};
    return (hn_child_end){
        .problem = end.signal ? hn_format(arena, "the process crashed: %s", end.signal)
                              : hn_format(arena, "the process crashed: exit status %d", end.status),
        .died = true};
}
