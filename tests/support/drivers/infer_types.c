/* Infers each model named in a list file, and prints one JSON line for it: what is known of every
 * value of its graphs, the failure if there is one, and whether a second sweep changed anything. */
#include <stdio.h>

#include "format/format.h"
#include "infer/infer.h"
#include "ir/order.h"
#include "os/file.h"

static void add_string(hn_text *out, const char *string)
{
    hn_text_add(out, "\"");
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\' || (unsigned char)*c < ' ')
            hn_text_printf(out, "\\u%04x", (unsigned)*c);
        else
            hn_text_append(out, c, 1);
    }
    hn_text_add(out, "\"");
}

static void add_dims(hn_text *out, const char *key, const hn_dim *dims, int64_t count)
{
    hn_text_printf(out, ", \"%s\": [", key);
    for (int64_t i = 0; i < count; i++) {
        hn_text dim = {.arena = out->arena};
        hn_dim_print(&dim, dims[i]);
        hn_text_add(out, i ? ", " : "");
        add_string(out, hn_text_string(&dim));
    }
    hn_text_add(out, "]");
}

static void add_type(hn_text *out, const hn_type *type, const hn_dim *elements)
{
    hn_text_printf(out, "{\"kind\": %d, \"dtype\": %d, \"text\": ", type->kind, type->dtype);
    add_string(out, hn_type_string(out->arena, type));
    if (type->shape.ranked)
        add_dims(out, "dims", type->shape.dims, type->shape.rank);
    if (elements)
        add_dims(out, "elements", elements, hn_shape_count(type->shape));
    if (type->inner) {
        hn_text_add(out, ", \"inner\": ");
        add_type(out, type->inner, NULL);
    }
    hn_text_add(out, "}");
}

static void add_value(hn_text *out, const hn_value *value)
{
    if (!value)
        return;
    hn_text_add(out, out->data[out->size - 1] == '{' ? "" : ", ");
    add_string(out, value->name);
    hn_text_add(out, ": ");
    add_type(out, value->type, value->elements);
}

/* Infers each node anew, as if it had been edited. */
static bool is_stable(hn_model *model)
{
    uint64_t settled = model->clock;
    bool stable = true;
    HN_EACH_NODE (node, model->graph) {
        node->inferred_at = 0;
        (void)hn_infer_node(node, NULL);
        for (int i = 0; i < node->output_count; i++)
            stable &= !node->outputs[i] || node->outputs[i]->changed_at <= settled;
    }
    return stable;
}

static void report(hn_text *out, const char *path)
{
    hone_error err = {0};
    hn_model *model;
    hn_text_add(out, "{\"values\": {");
    if (hn_model_open(path, &model, &err) == HONE_OK &&
        hn_graph_sort(model->graph, &err) == HONE_OK) {
        (void)hn_infer_model(model, &err);
        HN_EACH_GRAPH (graph, model->graph) {
            for (size_t i = 0; i < graph->inputs.count; i++)
                add_value(out, graph->inputs.items[i].value);
            HN_EACH_NODE (node, graph)
                for (int i = 0; i < node->output_count; i++)
                    add_value(out, node->outputs[i]);
        }
    }
    hn_text_printf(out,
                   "}, \"stable\": %s, \"error\": ", model && is_stable(model) ? "true" : "false");
    add_string(out, err.message);
    hn_text_add(out, "}");
    hn_model_free(model);
}

int main(int argc, char **argv)
{
    hn_arena *arena = hn_arena_new();
    const hn_mapping *list;
    bool readable = argc == 2 && hn_file_map(arena, argv[1], &list, NULL) == HONE_OK;
    char *paths = readable ? hn_string_from(arena, list->bytes) : NULL;
    for (char *end; paths && (end = strchr(paths, '\n')); paths = end + 1) {
        *end = '\0';
        hn_text out = {.arena = hn_arena_new()};
        report(&out, paths);
        puts(hn_text_string(&out));
        hn_arena_free(out.arena);
    }
    hn_arena_free(arena);
    return !readable;
}
