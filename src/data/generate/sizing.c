#include "data/generate/sizing.h"

enum {
    MOST_TOUCHED = 6,
    NEAR = 1024,
    FARTHEST = 1 << 16,
    MOST_EVALUATIONS = 1 << 20,
    HEAVY_ITEM = 1 << 15, /* elements */
    CROWDED_RANK = 5,
    CROWDED_SIZE = 32
};

typedef enum { BATCH, LENGTH, PAST, TOTAL, SPATIAL, SIGNAL, AXIS_KINDS } axis_kind;

typedef struct symbol {
    const char *name;
    size_t index;
    struct symbol *leader; /* of those that must be equal; itself at first */
    const hn_type *type;   /* of the first input that has it */
    int axis;
    bool windowed; /* a convolution or pooling slides along it */
    axis_kind kind;
    int64_t ordinal; /* among its kind */
} symbol;

struct hn_sizing {
    HN_VEC(symbol *) symbols;
    hn_map by_name;
    hn_relations relations;
    bool heavy; /* one item of a batch is much work */
};

struct hn_assignment {
    const hn_sizing *sizing;
    int64_t *sizes;  /* by leader */
    bool *locked;    /* by leader */
    int64_t *pinned; /* by symbol; -1 if it follows its leader */
    bool *holds;     /* by relation */
    long evaluations;
    symbol *touched[MOST_TOUCHED]; /* the leaders that evaluations have read */
    int touched_count;
};

static const char unnamed_mark = '\n'; /* starts no real name */

const char *hn_unnamed_axis(hn_arena *arena, size_t input, int axis)
{
    return hn_format(arena, "%c%zu.%d", unnamed_mark, input, axis);
}

static symbol *leader_of(symbol *s)
{
    while (s->leader != s)
        s = s->leader = s->leader->leader;
    return s;
}

static symbol *symbol_of(const hn_sizing *sizing, hn_dim dim)
{
    const char *name = hn_dim_name(dim);
    return name ? hn_map_get(&sizing->by_name, hn_bytes_of(name)) : NULL;
}

static bool size_of(void *user, const char *name, int64_t *size)
{
    hn_assignment *a = user;
    symbol *s = hn_map_get(&a->sizing->by_name, hn_bytes_of(name));
    if (!s)
        return false;
    symbol *leader = leader_of(s);
    *size = a->pinned[s->index] >= 0 ? a->pinned[s->index] : a->sizes[leader->index];
    bool known = a->locked[leader->index];
    for (int i = 0; i < a->touched_count; i++)
        known |= a->touched[i] == leader;
    if (!known && a->touched_count < MOST_TOUCHED)
        a->touched[a->touched_count++] = leader;
    return true;
}

bool hn_assignment_value(hn_assignment *assignment, hn_dim dim, int64_t *out)
{
    return hn_dim_evaluate(dim, size_of, assignment, out);
}

/* One that cannot be judged holds. */
static bool holds(hn_assignment *a, const hn_relation *relation)
{
    int64_t left, right;
    a->evaluations++;
    if (!hn_assignment_value(a, relation->a, &left) || !hn_assignment_value(a, relation->b, &right))
        return true;
    return relation->kind == HN_AT_LEAST || relation->kind == HN_ROOMY ? left >= right
                                                                       : left == right;
}

hn_assignment *hn_assignment_new(hn_arena *arena, const hn_sizing *sizing)
{
    size_t count = sizing->symbols.count;
    hn_assignment *a = HN_NEW(arena, hn_assignment);
    *a = (hn_assignment){.sizing = sizing,
                         .sizes = HN_ARRAY(arena, int64_t, count),
                         .locked = HN_ARRAY(arena, bool, count),
                         .pinned = HN_ARRAY(arena, int64_t, count),
                         .holds = HN_ARRAY(arena, bool, sizing->relations.count)};
    for (size_t i = 0; i < count; i++)
        a->pinned[i] = -1;
    return a;
}

/* Telling the kinds of axes */

static void add_symbols(hn_arena *arena, hn_sizing *sizing, const hn_type *type)
{
    double fixed_elements = 1;
    for (int axis = 0; axis < type->shape.rank; axis++) {
        hn_dim dim = type->shape.dims[axis];
        if (hn_dim_is_const(dim))
            fixed_elements *= (double)dim.constant;
        if (hn_dim_is_const(dim) || symbol_of(sizing, dim))
            continue;
        symbol *s = HN_NEW(arena, symbol);
        *s = (symbol){hn_dim_name(dim), sizing->symbols.count, s, type, .axis = axis};
        HN_PUSH(arena, sizing->symbols, s);
        *hn_map_slot(&sizing->by_name, hn_bytes_of(s->name)) = s;
    }
    sizing->heavy |= fixed_elements >= HEAVY_ITEM;
}

static void learn_from(hn_assignment *probe, const hn_relation *relation)
{
    symbol *a = symbol_of(probe->sizing, relation->a), *b = symbol_of(probe->sizing, relation->b);
    if (relation->kind == HN_EQUALS && a && b) {
        a = leader_of(a);
        b = leader_of(b);
        a->leader = b->leader = a->index < b->index ? a : b;
    }
    probe->touched_count = 0;
    holds(probe, relation);
    for (int i = 0; i < probe->touched_count; i++)
        probe->touched[i]->windowed |= relation->kind == HN_ROOMY;
}

static bool is_waveform(const symbol *s)
{
    hn_shape shape = s->type->shape;
    return s->windowed && hn_dtype_is_real(s->type->dtype) && s->axis == shape.rank - 1 &&
           (shape.rank < 3 || hn_dim_is(shape.dims[1], 1));
}

/* Nothing in a graph marks a cache, and inference often cannot follow a mask as far as the sum of
 * past and present, so for these the names help out. */
static axis_kind kind_of(const symbol *s)
{
    hn_shape shape = s->type->shape;
    if (s->axis == 0 && (shape.rank > 1 || !s->windowed))
        return BATCH;
    if (hn_contains_nocase(s->name, "total") || strchr(s->name, '+'))
        return TOTAL;
    if (hn_contains_nocase(s->name, "past") || hn_contains_nocase(s->name, "cache"))
        return PAST;
    if (shape.rank >= 4)
        return s->windowed || hn_dim_is(shape.dims[1], 3) || hn_dim_is(shape.dims[3], 3) ? SPATIAL
                                                                                         : LENGTH;
    return is_waveform(s) ? SIGNAL : LENGTH;
}

const hn_sizing *hn_sizing_new(hn_arena *arena, const hn_model_inputs *inputs,
                               hn_relations relations)
{
    hn_sizing *sizing = HN_NEW(arena, hn_sizing);
    *sizing = (hn_sizing){.by_name = {.arena = arena}, .relations = relations};
    for (size_t i = 0; i < inputs->count; i++)
        if (inputs->items[i].required)
            add_symbols(arena, sizing, hn_type_leaf(inputs->items[i].type));
    hn_assignment *probe = hn_assignment_new(arena, sizing);
    for (size_t i = 0; i < relations.count; i++)
        learn_from(probe, &relations.items[i]);

    int64_t named[AXIS_KINDS] = {0};
    for (size_t i = 0; i < sizing->symbols.count; i++) {
        symbol *s = sizing->symbols.items[i];
        if (leader_of(s) != s)
            continue;
        s->kind = kind_of(s);
        s->ordinal = s->name[0] == unnamed_mark ? s->axis : named[s->kind]++;
        sizing->heavy |= s->kind == SPATIAL;
    }
    return sizing;
}

/* Choosing sizes */

void hn_assignment_pin(hn_assignment *assignment, hn_shape shape, const hn_tensor *tensor)
{
    for (int axis = 0; axis < shape.rank && shape.rank == tensor->rank; axis++) {
        symbol *s = symbol_of(assignment->sizing, shape.dims[axis]);
        if (!s)
            continue;
        size_t leader = leader_of(s)->index;
        assignment->pinned[s->index] = tensor->dims[axis];
        assignment->locked[leader] = true;
        if (assignment->sizes[leader] < tensor->dims[axis])
            assignment->sizes[leader] = tensor->dims[axis];
    }
}

static int64_t wished_size(const hn_sizing *sizing, const symbol *s, hn_size_wish wish,
                           bool distinct)
{
    const int64_t variants = 5, stride_of_images = 32;
    int64_t step = distinct ? s->ordinal % variants : 0, size;
    switch (s->kind) {
    case BATCH:
        return wish.batch - (sizing->heavy && wish.batch > 1) + 2 * step;
    case PAST:
        return wish.past;
    case SIGNAL:
        return wish.signal;
    case SPATIAL:
        size = wish.spatial + step % 2 * (wish.spatial % stride_of_images ? 6 : stride_of_images);
        break;
    default:
        size = wish.length + 2 * step + (distinct && s->kind == TOTAL);
    }
    return s->type->shape.rank >= CROWDED_RANK && size > CROWDED_SIZE ? size / 4 : size;
}

/* The size of the first symbol of a kind, or `fallback`. */
static int64_t first_size(const hn_assignment *a, axis_kind kind, int64_t fallback)
{
    for (size_t i = 0; i < a->sizing->symbols.count; i++) {
        const symbol *s = a->sizing->symbols.items[i];
        if (s->leader == s && s->kind == kind)
            return a->sizes[i];
    }
    return fallback;
}

static void grant_wish(hn_assignment *a, hn_size_wish wish, bool distinct)
{
    const hn_sizing *sizing = a->sizing;
    for (size_t i = 0; i < sizing->symbols.count; i++) {
        if (a->locked[i])
            continue;
        a->sizes[i] = wished_size(sizing, sizing->symbols.items[i], wish, distinct);
        a->locked[i] = a->sizes[i] == 0; /* an empty cache is meant to stay so */
    }
    int64_t past = first_size(a, PAST, -1), present = first_size(a, LENGTH, 1);
    for (size_t i = 0; i < sizing->symbols.count && past >= 0; i++)
        if (!a->locked[i] && sizing->symbols.items[i]->kind == TOTAL)
            a->sizes[i] = past + present;
}

/* Whether the relation now holds, and all that held before it still do. */
static bool is_mended(hn_assignment *a, size_t index)
{
    const hn_relation *relations = a->sizing->relations.items;
    if (!holds(a, &relations[index]))
        return false;
    for (size_t i = 0; i < index; i++)
        if (a->holds[i] && !holds(a, &relations[i]))
            return false;
    return true;
}

typedef enum { UP, DOWN, FAR_UP } direction;

/* Moves some symbols together, away from the first one's size, until the relation is mended. */
static bool search(hn_assignment *a, size_t index, symbol *const *moved, int count, direction way)
{
    int64_t before[MOST_TOUCHED], start = a->sizes[moved[0]->index], step = way == DOWN ? -1 : 1;
    int64_t size = way == FAR_UP ? start + NEAR : start;
    int64_t last = way == FAR_UP ? FARTHEST : start + NEAR;
    for (int i = 0; i < count; i++)
        before[i] = a->sizes[moved[i]->index];
    for (; size >= 1 && size <= last && a->evaluations < MOST_EVALUATIONS; size += step) {
        for (int i = 0; i < count; i++)
            a->sizes[moved[i]->index] = size;
        if (is_mended(a, index))
            return true;
    }
    for (int i = 0; i < count; i++)
        a->sizes[moved[i]->index] = before[i];
    return false;
}

static bool search_each(hn_assignment *a, size_t index, symbol *const *free_symbols, int count,
                        bool batches, direction way)
{
    for (int i = 0; i < count; i++)
        if ((free_symbols[i]->kind == BATCH) == batches &&
            search(a, index, &free_symbols[i], 1, way))
            return true;
    return false;
}

/* Growing comes before shrinking, so that a sum follows its terms; the batch changes last. */
static bool mend(hn_assignment *a, size_t index)
{
    symbol *found[MOST_TOUCHED], *sides[MOST_TOUCHED];
    int count = a->touched_count, side_count = 0;
    for (int i = 0; i < count; i++) {
        found[i] = a->touched[i];
        if (found[i]->kind == SPATIAL)
            sides[side_count++] = found[i];
    }
    if (side_count > 1 &&
        (search(a, index, sides, side_count, UP) || search(a, index, sides, side_count, DOWN)))
        return true;
    return search_each(a, index, found, count, false, UP) ||
           search_each(a, index, found, count, false, DOWN) ||
           search_each(a, index, found, count, true, UP) ||
           search_each(a, index, found, count, true, DOWN) ||
           (a->sizing->relations.items[index].kind != HN_EQUALS_IF_TAKEN &&
            search_each(a, index, found, count, false, FAR_UP));
}

void hn_assignment_solve(hn_assignment *assignment, hn_size_wish wish, bool distinct)
{
    grant_wish(assignment, wish, distinct);
    const hn_relations *relations = &assignment->sizing->relations;
    for (size_t i = 0; i < relations->count; i++) {
        assignment->touched_count = 0;
        assignment->holds[i] = holds(assignment, &relations->items[i]) || mend(assignment, i);
    }
}
