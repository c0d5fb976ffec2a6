#include "ir/context.h"

/* By name, since providers add attributes that its schema lacks, and it then stays unbound. */
bool hn_is_context(const hn_node *node)
{
    return hn_streq(node->op_type, "EPContext") && hn_streq(node->domain, "com.microsoft");
}

const char *hn_compiled_for(const hn_model *model)
{
    HN_EACH_NODE_DEEP (node, model->graph)
        if (hn_is_context(node))
            return hn_attr_string(node, "source");
    return NULL;
}

hn_strings hn_context_files(hn_arena *arena, const hn_model *model, const char *model_path)
{
    hn_strings files = {0};
    hn_map seen = {.arena = arena};
    HN_EACH_NODE_DEEP (node, model->graph) {
        if (!hn_is_context(node) || hn_attr_int_or(node, "embed_mode", 1) != 0 ||
            hn_attr_int_or(node, "main_context", 1) == 0)
            continue;
        const char *name = hn_attr_string(node, "ep_cache_context");
        void **known = hn_map_slot(&seen, hn_bytes_of(name));
        if (*name && !*known)
            HN_PUSH(arena, files, hn_path_join(arena, hn_path_folder(arena, model_path), name));
        *known = node;
    }
    return files;
}

const char *hn_model_location(hn_arena *arena, const hn_model *model)
{
    const char *path = *model->path         ? model->path
                       : model->files.count ? model->files.items[0]->path
                                            : "model.onnx";
    return hn_path_absolute(arena, path);
}

const char *hn_missing_context_file(hn_arena *arena, const hn_model *model, const char *model_path)
{
    hn_strings files = hn_context_files(arena, model, model_path);
    for (size_t i = 0; i < files.count; i++)
        if (!hn_path_exists(files.items[i]))
            return files.items[i];
    return NULL;
}
