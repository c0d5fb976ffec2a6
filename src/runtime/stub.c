#include "runtime/stub.h"

#include "format/format.h"
#include "ir/clone.h"
#include "ir/order.h"
#include "ops/traits.h"

/* Smaller tensors are cheaper inline. Integer ones may be shapes or bounds, which the runtime's
 * shape inference cannot read from elsewhere. */
enum { SMALLEST_IN_FILE = 4 << 10, SMALLEST_SUPPLIED = 64 << 10, SMALLEST_INDICES = 64 << 10 };

typedef struct {
    hn_arena *arena;
    hn_stub *stub;
    hn_map constants; /* the tensors of Constant nodes: no other attribute may be external */
    hn_map current;   /* each file met, to itself if it is still at its path, else to the placer */
} placer;

static bool is_in_current_file(placer *p, const hn_tensor *tensor)
{
    const hn_mapping *file = tensor->file;
    if (!file)
        return false;
    void **known = hn_map_slot(&p->current, HN_KEY(file));
    if (!*known)
        *known = hn_mapping_is_current(file) ? (void *)file : p;
    return *known == file;
}

/* A location may not be absolute or leave the folder, and the files can be anywhere, so the folder
 * is the root of the first file. They were checked when the model was read. NULL for a file on
 * another drive, or with a path too long for that root. */
static const char *location_of(placer *p, const char *path)
{
    if (hn_path_for_library(p->arena, path) != path)
        return NULL;
    if (!p->stub->folder)
        p->stub->folder = hn_format(p->arena, "%.*s", (int)hn_path_root_size(path), path);
    return hn_starts_with(path, p->stub->folder) ? path + strlen(p->stub->folder) : NULL;
}

/* The runtime replaces only initializers of the main graph, and drops unused ones first. */
static bool can_be_supplied(const hn_value *owner, const hn_tensor *tensor)
{
    return owner && owner->initializer == tensor && owner->graph == owner->graph->model->graph &&
           owner->use_count > 0 && tensor->size >= SMALLEST_SUPPLIED;
}

static bool place_tensor(void *user, const hn_value *owner, const hn_tensor *tensor,
                         hn_external_place *place)
{
    placer *p = user;
    bool indices = tensor->dtype == HN_INT64 || tensor->dtype == HN_INT32;
    if (tensor->size < (indices ? SMALLEST_INDICES : SMALLEST_IN_FILE))
        return false;
    if (owner ? owner->initializer != tensor : !hn_map_get(&p->constants, HN_KEY(tensor)))
        return false;
    const char *location =
        is_in_current_file(p, tensor) ? location_of(p, tensor->file->path) : NULL;
    if (location) {
        place->location = location;
        place->offset = (uint64_t)(tensor->data - tensor->file->bytes.data);
        return true;
    }
    if (!can_be_supplied(owner, tensor))
        return false;
    HN_PUSH(p->arena, p->stub->supplied, owner);
    *place = (hn_external_place){.location = "supplied"};
    return true;
}

/* One seed for all, since a rewrite may rename or reorder the nodes. */
static void fix_seed(hn_node *node)
{
    const hn_attr_spec *seed = hn_schema_attr(node->schema, "seed");
    if (!seed || hn_attr_find(node, "seed"))
        return;
    if (seed->kind == HN_ATTR_INT)
        hn_attr_set_int(node, "seed", 1);
    else
        hn_attr_set_float(node, "seed", 1);
}

/* Clears away what the runtime would refuse although it has no bearing on the results. */
static hone_status prepare_graph(placer *p, hn_graph *root, bool fixed_seeds, hone_error *err)
{
    HN_TRY(hn_graph_sort(root, err));
    hn_map names = {.arena = p->arena};
    HN_EACH_NODE_DEEP (node, root) {
        void **earlier = hn_map_slot(&names, hn_bytes_of(node->name));
        if (*earlier)
            node->name = "";
        *earlier = node;
        if (fixed_seeds && hn_op_has(node->op, HN_TRAIT_RANDOM))
            fix_seed(node);
        const hn_tensor *value = node->op == HN_OP_Constant ? hn_attr_tensor(node, "value") : NULL;
        if (value && !root->function)
            *hn_map_slot(&p->constants, HN_KEY(value)) = node;
    }
    return HONE_OK;
}

hone_status hn_stub_make(hn_arena *arena, const hn_model *model, hn_stub_options options,
                         hn_stub *out, hone_error *err)
{
    hn_model *copy = hn_model_clone_in(arena, model);
    if (options.ir_version)
        copy->ir_version = options.ir_version;

    *out = (hn_stub){0};
    placer p = {arena, out, .constants = {.arena = arena}, .current = {.arena = arena}};
    HN_TRY(prepare_graph(&p, copy->graph, options.fixed_seeds, err));
    for (size_t i = 0; i < copy->functions.count; i++)
        HN_TRY(prepare_graph(&p, copy->functions.items[i]->body, options.fixed_seeds, err));
    HN_TRY(hn_model_encode(arena, copy, place_tensor, &p, &out->encoded, err));
    out->folder = out->folder ? out->folder : "/";
    return HONE_OK;
}
