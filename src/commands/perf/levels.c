#include "commands/perf/levels.h"

#include "analysis/costs.h"
#include "format/format.h"
#include "os/stamp.h"
#include "os/temporary.h"
#include "runtime/compiler.h"

static const char *path_of(hn_arena *arena, const hn_model *model, const hn_setup *setup,
                           const char *folder)
{
    char *name = hn_format(arena, "%s_%s.onnx",
                           *model->path ? hn_path_stem(arena, model->path) : "model", setup->label);
    for (char *at = name + strlen(name) - strlen(".onnx") - strlen(setup->label); *at; at++)
        if (strchr(" #/\\", *at))
            *at = '_';
    return hn_path_join(arena, folder, name);
}

hone_status hn_levels_check(const hn_model *model, const hn_write_guard *guard, hn_setups setups,
                            const char *folder, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hone_status status = HONE_OK;
    for (size_t i = 0; i < setups.count && status == HONE_OK; i++) {
        const char *path = path_of(scratch, model, &setups.items[i], folder);
        status = hn_check_write(guard, path, hn_is_as_stamped(path), err);
        if (status == HONE_OK && model->had_external_data)
            status = hn_check_write_part(guard, hn_format(scratch, "%s.data", path), path, err);
    }
    hn_arena_free(scratch);
    return status == HONE_OK ? hn_folder_create(folder, err) : status;
}

/* The weights get a file of their own, without which the runtime would leave references to the
 * original's, and could not write more than 2 GB. */
static hone_status optimize(hn_arena *arena, const hn_model *model, const hn_setup *setup,
                            hn_model **out, hone_error *err)
{
    if (setup->problem)
        return hn_fail(err, HONE_ERROR_NO_RUNTIME, "%s", setup->problem);
    static const char *const entries[] = {
        "session.optimized_model_external_initializers_file_name", "level.data",
        "session.optimized_model_external_initializers_min_size_in_bytes", "1024", NULL};
    const char *folder;
    HN_TRY(hn_temporary_folder(arena, &folder, err));
    hn_session_options options = setup->session;
    options.save_as = hn_path_join(arena, folder, "level.onnx");
    options.entries = entries;
    options.prepack = options.fixed_seeds = false;

    hn_arena *own = hn_arena_new();
    hn_session *session;
    hone_status status = hn_open_as_saved(own, setup->runtime, model, options, &session, err);
    hn_arena_free(own);
    HN_TRY(status);
    return hn_model_open_in(arena, options.save_as, out, err);
}

hone_status hn_level_graph_of(const hn_bench *bench, const hn_model *model, const hn_setup *setup,
                              const char *folder, hn_level_graph *out, hone_error *err)
{
    *out = (hn_level_graph){0};
    hn_arena *arena = bench->arena, *scratch = hn_arena_new();
    hn_model *optimized = NULL;
    hone_error why;
    hone_status status = HONE_OK;
    if (optimize(scratch, model, setup, &optimized, &why) == HONE_OK) {
        HN_EACH_NODE_DEEP (node, optimized->graph)
            HN_PUSH(arena, out->operators, hn_strdup(arena, hn_operator_name(scratch, node)));
    } else {
        out->problem = hn_cannot_save_compiled_nodes(&why)
                           ? "the provider compiles nodes, and the runtime cannot write such a "
                             "graph; see `hone compile`"
                           : hn_strdup(arena, why.message);
    }
    if (optimized && folder) {
        out->path = path_of(arena, model, setup, folder);
        optimized->had_external_data = model->had_external_data;
        status = hn_model_save(optimized, out->path, (hn_save_options){.guard = bench->guard}, NULL,
                               err);
    }
    hn_arena_free(scratch);
    return status;
}
