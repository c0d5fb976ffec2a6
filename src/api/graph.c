/* Finding nodes, and edits of the whole graph. */
#include "api/editing.h"

static hone_status check_owner(const hone_model *model, hone_node *const *nodes, size_t count,
                               hone_error *err)
{
    HN_REQUIRE_EACH(nodes, count, err);
    for (size_t i = 0; i < count; i++)
        if (nodes[i]->owner != model)
            return hn_fail(err, HONE_ERROR_ARGUMENT,
                           "a %s node belongs to another model; copy it through its NodeProto",
                           nodes[i]->node->op_type);
    return HONE_OK;
}

hone_status hone_model_add_nodes(hone_model *model, hone_node *const *nodes, size_t count,
                                 hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_TRY(check_owner(model, nodes, count, err));
    HN_ENTER(err);
    return HN_LEAVE(hn_edit_add_nodes(hn_editor_of(model), nodes, count, err));
}

hone_status hone_model_remove_nodes(hone_model *model, hone_node *const *nodes, size_t count,
                                    hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_TRY(check_owner(model, nodes, count, err));
    HN_ENTER(err);
    return HN_LEAVE(hn_edit_remove_nodes(hn_editor_of(model), nodes, count, err));
}

/* HN_ENTER for a call that lists nodes, which it gathers in `scratch`. */
#define ENTER_LISTING(subject, err) \
    HN_CLEAR(nodes, err);           \
    HN_CLEAR(count, err);           \
    HN_REQUIRE(subject, err);       \
    HN_ENTER(err);                  \
    hn_arena *scratch = hn_arena_new()

static hone_status hand_over(hn_arena *scratch, hn_handles found, hone_node ***nodes, size_t *count)
{
    *nodes = hn_gift_list(found.items, found.count);
    *count = found.count;
    hn_arena_free(scratch);
    return HONE_OK;
}

hone_status hone_model_nodes(hone_model *model, hone_node ***nodes, size_t *count, hone_error *err)
{
    ENTER_LISTING(model, err);
    hn_editor *e = hn_editor_of(model);
    hn_handles all = {0};
    HN_EACH_NODE (node, e->model->graph)
        HN_PUSH(scratch, all, hn_handle_for(e, node));
    return HN_LEAVE(hand_over(scratch, all, nodes, count));
}

hone_status hone_model_find_node(hone_model *model, const char *name, hone_node **node,
                                 hone_error *err)
{
    HN_CLEAR(node, err);
    HN_REQUIRE(model, err);
    HN_REQUIRE(name, err);
    HN_ENTER(err);
    *node = hn_map_get(&hn_editor_of(model)->named, hn_bytes_of(name));
    return HN_LEAVE(HONE_OK);
}

hone_status hone_model_producer(hone_model *model, const char *tensor, hone_node **node,
                                hone_error *err)
{
    HN_CLEAR(node, err);
    HN_REQUIRE(model, err);
    HN_REQUIRE(tensor, err);
    HN_ENTER(err);
    *node = hn_edit_producer(hn_editor_of(model), tensor);
    return HN_LEAVE(HONE_OK);
}

hone_status hone_model_consumers(hone_model *model, const char *tensor, hone_node ***nodes,
                                 size_t *count, hone_error *err)
{
    HN_CLEAR(nodes, err);
    HN_REQUIRE(tensor, err);
    ENTER_LISTING(model, err);
    hn_handles found = hn_edit_consumers(scratch, hn_editor_of(model), tensor);
    return HN_LEAVE(hand_over(scratch, found, nodes, count));
}

hone_status hone_node_parents(hone_node *node, hone_node ***nodes, size_t *count, hone_error *err)
{
    ENTER_LISTING(node, err);
    hn_handles found = hn_edit_parents(scratch, hn_editor_of(node->owner), node);
    return HN_LEAVE(hand_over(scratch, found, nodes, count));
}

hone_status hone_node_children(hone_node *node, hone_node ***nodes, size_t *count, hone_error *err)
{
    ENTER_LISTING(node, err);
    hn_handles found = hn_edit_children(scratch, hn_editor_of(node->owner), node);
    return HN_LEAVE(hand_over(scratch, found, nodes, count));
}

hone_status hone_model_chain(hone_model *model, hone_node *const *starts, size_t start_count,
                             hone_node *const *stops, size_t stop_count, hone_node ***nodes,
                             size_t *count, hone_error *err)
{
    HN_CLEAR(nodes, err);
    HN_REQUIRE(model, err);
    HN_TRY(check_owner(model, starts, start_count, err));
    HN_TRY(check_owner(model, stops, stop_count, err));
    ENTER_LISTING(model, err);
    hn_handles found =
        hn_edit_chain(scratch, hn_editor_of(model), starts, start_count, stops, stop_count);
    return HN_LEAVE(hand_over(scratch, found, nodes, count));
}

hone_status hone_model_scale_zero(hone_model *model, const char *tensor, const char **scale,
                                  const char **zero_point, hone_error *err)
{
    HN_CLEAR(scale, err);
    HN_CLEAR(zero_point, err);
    HN_REQUIRE(model, err);
    HN_REQUIRE(tensor, err);
    HN_ENTER(err);
    hn_scale_names found = hn_edit_scale_zero(hn_editor_of(model), tensor);
    *scale = found.scale;
    *zero_point = found.zero_point;
    return HN_LEAVE(HONE_OK);
}

hone_status hone_model_replace_input(hone_model *model, const char *old_name, const char *new_name,
                                     const char *const *only, const char *const *except,
                                     hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE_NAME(old_name, err);
    HN_REQUIRE_NAME(new_name, err);
    HN_ENTER(err);
    hn_edit_replace_inputs(hn_editor_of(model), old_name, new_name, (hn_op_filter){only, except});
    return HN_LEAVE(HONE_OK);
}

hone_status hone_model_replace_output(hone_model *model, const char *old_name, const char *new_name,
                                      const char *const *only, const char *const *except,
                                      hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE_NAME(old_name, err);
    HN_REQUIRE_NAME(new_name, err);
    HN_ENTER(err);
    hn_edit_replace_outputs(hn_editor_of(model), old_name, new_name, (hn_op_filter){only, except});
    return HN_LEAVE(HONE_OK);
}

hone_status hone_model_rename(hone_model *model, const char *old_name, const char *new_name,
                              hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_REQUIRE_NAME(old_name, err);
    HN_REQUIRE_NAME(new_name, err);
    HN_ENTER(err);
    return HN_LEAVE(hn_edit_rename(hn_editor_of(model), old_name, new_name, err));
}

hone_status hone_model_remove_unused_constants(hone_model *model, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_ENTER(err);
    hn_edit_remove_unused_constants(hn_editor_of(model));
    return HN_LEAVE(HONE_OK);
}

hone_status hone_model_sort(hone_model *model, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_ENTER(err);
    return HN_LEAVE(hn_editor_sort(hn_editor_of(model), err));
}

hone_status hone_model_check(hone_model *model, hone_error *err)
{
    HN_REQUIRE(model, err);
    HN_TRY(hn_model_settle(model, err));
    return hone_model_sort(model, err);
}
