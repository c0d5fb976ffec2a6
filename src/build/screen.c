#include "build/screen.h"

#include "commands/common/child.h"
#include "commands/perf/setups.h"
#include "format/format.h"
#include "os/temporary.h"

/* Some providers compile for minutes. */
static const double patience = 1800;

/* A Cast to float16 stands for all the float16 kernels behind it. */
static const char *kind_of(hn_arena *arena, const hn_node *node)
{
    bool halves = node->op == HN_OP_Cast && hn_attr_int_or(node, "to", 0) == HN_FLOAT16;
    return hn_format(arena, "%d %s%s", (int)node->op, node->op_type, halves ? " to float16" : "");
}

static bool is_harmless(const hn_screen *s, hn_arena *scratch, const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (!hn_map_get(&s->harmless, hn_bytes_of(kind_of(scratch, node))))
            return false;
    return true;
}

static void note_harmless(hn_screen *s, const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        *hn_map_slot(&s->harmless, hn_bytes_of(kind_of(s->harmless.arena, node))) = s;
}

static const char *run_apart(hn_screen *s, hn_arena *scratch, const hn_model *model)
{
    hn_bench *bench = hn_bench_copy(scratch, s->bench);
    const char *folder;
    if (!hn_can_start_child(bench) || hn_temporary_folder(scratch, &folder, NULL) != HONE_OK)
        return NULL;
    const char *path = hn_path_join(scratch, folder, "candidate.onnx");
    if (hn_model_save(model, path, (hn_save_options){.external_data = true}, NULL, NULL) != HONE_OK)
        return NULL;
    bench->deadline = s->bed->schedule.confirm;
    /* Once the optimizer has fixed the sizes, the child would refuse their names. */
    if (hn_sizes_check(&bench->inputs.sizes, model, NULL) != HONE_OK)
        bench->inputs.sizes = (hn_sizes){0};
    return hn_crash_in_child(bench, (hn_repeat_options){0}, path, patience);
}

const char *hn_screen_model(hn_screen *s, hn_arena *arena, const hn_model *model)
{
    /* Off its target a model runs on the CPU as it is written, which a child would not do. */
    if (!s->bed->phases.count || s->bench->children.in_process)
        return NULL;
    bool on_cpu = !s->bed->candidates.provider.name;
    if (on_cpu && s->harmless.count == 0)
        note_harmless(s, s->original); /* the judge has run it */
    hn_arena *scratch = hn_arena_new();
    bool known = on_cpu && is_harmless(s, scratch, model);
    const char *crash = known ? NULL : run_apart(s, scratch, model);
    crash = crash ? hn_strdup(arena, crash) : NULL;
    hn_arena_free(scratch);
    if (!known && !crash)
        note_harmless(s, model);
    return crash;
}
