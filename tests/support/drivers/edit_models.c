/* Edits one model for each line of standard input, and answers each with "ok COUNT" or the error.
 *
 * A line is tab-separated: ACTION, INPUT, OUTPUT, then the action's arguments.
 *   fold                               every node that has a kernel; COUNT is the undefined ones
 *   upgrade     OPSET
 *   inline                             COUNT is the calls
 *   specialize  NAME=N, INPUT:AxBxC... */
#include <stdio.h>
#include <stdlib.h>

#include "format/format.h"
#include "infer/infer.h"
#include "infer/kernels.h"
#include "ir/check.h"
#include "ir/order.h"
#include "passes/inline.h"
#include "passes/specialize.h"
#include "passes/upgrade.h"

static const char *next_word(void)
{
    const char *word = strtok(NULL, "\t\n");
    return word ? word : "";
}

static size_t fold(hn_model *model)
{
    size_t undefined = 0;
    HN_EACH_NODE (node, model->graph) {
        const hn_tensor **results = HN_ARRAY(model->arena, const hn_tensor *, node->output_count);
        (void)hn_infer_node(node, NULL);
        hn_evaluation outcome = hn_evaluate(node, results);
        undefined += outcome == HN_UNDEFINED_RESULT;
        if (outcome != HN_EVALUATED)
            continue;
        for (int i = 0; i < node->output_count; i++) {
            hn_value *value = node->outputs[i];
            hn_node_set_output(node, i, NULL);
            hn_value_set_initializer(value, results[i]);
            hn_infer_initializer(value);
        }
        hn_node_remove(node);
    }
    return undefined;
}

static hn_sizes read_sizes(hn_arena *arena)
{
    hn_sizes sizes = {0};
    for (const char *word = next_word(); *word; word = next_word()) {
        char *name = hn_strdup(arena, word), *rest = name + strcspn(name, "=:");
        bool is_dim = *rest == '=';
        HN_VEC(int64_t) dims = {0};
        *rest = '\0';
        do {
            int64_t size = strtoll(rest + 1, &rest, 10);
            HN_PUSH(arena, dims, size);
        } while (*rest);
        if (is_dim)
            HN_PUSH(arena, sizes.dims, (hn_fixed_dim){name, dims.items[0]});
        else
            HN_PUSH(arena, sizes.shapes, (hn_fixed_shape){name, (int)dims.count, dims.items});
    }
    return sizes;
}

/* The order is the model's own after an edit, so the oracle sees whether that kept it sorted. */
static hone_status edit(const char *action, hn_model *model, size_t *count, hone_error *err)
{
    const char *output = next_word();
    HN_TRY(hn_graph_sort(model->graph, err));
    (void)hn_infer_model(model, NULL);
    if (hn_streq(action, "fold")) {
        *count = fold(model);
    } else if (hn_streq(action, "upgrade")) {
        HN_TRY(hn_upgrade_opset(model, (int)strtol(next_word(), NULL, 10), err));
    } else if (hn_streq(action, "inline")) {
        HN_TRY(hn_inline_functions(model, HN_INLINE_ALL, count, err));
    } else {
        hn_sizes sizes = read_sizes(model->arena);
        HN_TRY(hn_specialize(model, &sizes, err));
    }
    HN_TRY(hn_model_check(model, err));
    return hn_model_save(model, output, (hn_save_options){0}, NULL, err);
}

int main(void)
{
    char line[8192];
    while (fgets(line, sizeof line, stdin)) {
        const char *action = strtok(line, "\t\n");
        hn_model *model;
        hone_error err;
        size_t count = 0;
        hone_status status = hn_model_open(next_word(), &model, &err);
        if (status == HONE_OK)
            status = edit(action, model, &count, &err);
        if (status == HONE_OK)
            printf("ok %zu\n", count);
        else
            puts(err.message);
        hn_model_free(model);
    }
    return 0;
}
