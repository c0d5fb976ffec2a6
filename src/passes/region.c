#include "passes/region.h"

/* The bounds keep the cost of a walk constant. */
enum { MOST_NODES = 128, MOST_PORTS = 64 };

typedef struct {
    bool visited, inside;  /* of a node */
    int carriers;          /* of a node inside */
    bool listed;           /* of a leaf */
    hn_value *counterpart; /* of a value */
} place;

static place *place_of(hn_region *region, const void *thing)
{
    void **slot = hn_map_slot(&region->places, HN_KEY(thing));
    if (!*slot)
        *slot = HN_NEW(region->places.arena, place);
    return *slot;
}

static const place *inside(const hn_region *region, const void *node)
{
    const place *found = hn_map_get(&region->places, HN_KEY(node));
    return found && found->inside ? found : NULL;
}

static void list_leaves(hn_region *region, const hn_node *node, int carriers)
{
    for (int i = 0; i < carriers; i++) {
        hn_value *input = hn_input(node, i);
        place *leaf = inside(region, input->producer) ? NULL : place_of(region, input);
        if (leaf && !leaf->listed) {
            leaf->listed = true;
            HN_PUSH(region->places.arena, region->leaves, input);
        }
    }
}

static bool leads_to_source(hn_region *region, const hn_value *value)
{
    hn_node *node = value->producer;
    if (!node || node->graph != region->patch->root->graph)
        return false;
    if (region->is_source(node))
        return true;
    bool small = node->input_count <= MOST_PORTS && node->output_count <= MOST_PORTS;
    int carriers = small ? region->carriers(region->patch, node) : 0;
    if (carriers == 0)
        return false;
    place *here = place_of(region, node);
    if (here->visited || region->budget == 0)
        return here->inside;
    here->visited = true;
    region->budget--;
    for (int i = 0; i < carriers; i++)
        if (!hn_input(node, i))
            return false;
    bool leads = false;
    for (int i = 0; i < carriers; i++)
        leads |= leads_to_source(region, hn_input(node, i));
    if (leads) {
        *here = (place){.visited = true, .inside = true, .carriers = carriers};
        HN_PUSH(region->places.arena, region->nodes, node);
        list_leaves(region, node, carriers);
    }
    return leads;
}

bool hn_region_gather(hn_region *region, hn_value *value)
{
    if (!value->producer || !region->carriers(region->patch, value->producer))
        return false;
    region->places = (hn_map){.arena = hn_scratch(region->patch)};
    region->budget = MOST_NODES;
    return leads_to_source(region, value) && region->nodes.count > 0;
}

bool hn_region_holds(const hn_region *region, const hn_node *node)
{
    return inside(region, node) != NULL;
}

bool hn_region_carries(const hn_region *region, const hn_use *use)
{
    const place *reader = inside(region, use->node);
    return reader && use - use->node->inputs < reader->carriers;
}

bool hn_region_owns(const hn_region *region, const hn_value *value)
{
    HN_EACH_USE (use, value)
        if (!hn_region_carries(region, use))
            return false;
    return true;
}

hn_value **hn_region_counterpart(hn_region *region, const hn_value *value)
{
    return &place_of(region, value)->counterpart;
}

hn_node *hn_region_begin_copy(hn_region *region, hn_node *node)
{
    hn_absorb(region->patch, node);
    hn_node *copy = hn_begin_copy(region->patch, node);
    for (int i = 0; i < place_of(region, node)->carriers; i++)
        hn_node_set_input(copy, i, *hn_region_counterpart(region, hn_input(node, i)));
    return copy;
}

bool hn_region_finish_copy(hn_region *region, const hn_node *node, hn_node *copy)
{
    hn_value *first = hn_finish_node(region->patch, copy);
    for (int i = 0; first && i < node->output_count; i++)
        if (node->outputs[i])
            *hn_region_counterpart(region, node->outputs[i]) = i ? copy->outputs[i] : first;
    return first != NULL;
}

int hn_elementwise_carriers(const hn_node *node)
{
    return hn_broadcasts(node) ? node->input_count : hn_op_has(node->op, HN_TRAIT_UNARY);
}
