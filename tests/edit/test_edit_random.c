/* Seeded random edits, made in step on a model and on a plain list of names. The two must agree on
 * every link, and on whether the graph is whole. */
#include "support/library.h"

enum { SEEDS = 300, STEPS = 60, NAME_COUNT = 10, MOST_NODES = 6 + STEPS, NO_NAME = -1 };

static const char *const names[NAME_COUNT] = {"x", "c", "w", "y", "t", "u", "v", "p", "q", "r"};

/* Each node reads two names and makes one. An If reads a bool, and captures the second. */
typedef struct {
    hone_node *handle;
    bool inside, branches;
    int reads[2], makes;
} twin_node;

typedef struct {
    hone_model *model;
    uint64_t random;
    twin_node nodes[MOST_NODES];
    int count, input, condition, output;
    bool stored[NAME_COUNT];
} twin;

static int pick(twin *t, int count)
{
    t->random = t->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((t->random >> 33) % (uint64_t)count);
}

static int float_name(twin *t)
{
    int name = pick(t, NAME_COUNT);
    return name == t->condition ? t->input : name;
}

static void open_twin(twin *t)
{
    t->model = model_of(HEADER "g (float[2] x, bool c) => (float[2] y) <float[2] w = {1, 2}> {"
                               "t = Add(x, w) u = If(c) <then_branch = a () => (float[2] p) {"
                               "p = Neg(t) }, else_branch = b () => (float[2] q) { q = Abs(t) }>"
                               "y = Add(u, t) }");
    const twin_node start[] = {{NULL, true, false, {0, 2}, 4},
                               {NULL, true, true, {1, 4}, 5},
                               {NULL, true, false, {5, 4}, 3}};
    for (; t->count < 3; t->count++) {
        t->nodes[t->count] = start[t->count];
        OK(hone_model_producer(t->model, names[start[t->count].makes], &t->nodes[t->count].handle,
                               &err));
    }
    t->condition = 1;
    t->output = 3;
    t->stored[2] = true;
}

static int sources_of(const twin *t, int name)
{
    int count = (name == t->input || name == t->condition || t->stored[name]);
    for (int i = 0; i < t->count; i++)
        count += t->nodes[i].inside && t->nodes[i].makes == name;
    return count;
}

static size_t readers_of(const twin *t, int name)
{
    size_t count = 0;
    for (const twin_node *n = t->nodes; n < t->nodes + t->count; n++)
        count += n->inside && (n->reads[0] == name || n->reads[1] == name);
    return count;
}

static bool is_taken(const twin *t, int name)
{
    return sources_of(t, name) || readers_of(t, name) || name == t->output;
}

static bool is_whole(const twin *t)
{
    bool ready[NAME_COUNT];
    for (int name = 0; name < NAME_COUNT; name++) {
        if (sources_of(t, name) > 1)
            return false;
        ready[name] = name == t->input || name == t->condition || t->stored[name];
    }
    for (int round = 0; round < NAME_COUNT; round++)
        for (const twin_node *n = t->nodes; n < t->nodes + t->count; n++)
            ready[n->makes] |= n->inside && ready[n->reads[0]] && ready[n->reads[1]];
    for (int name = 0; name < NAME_COUNT; name++)
        if (is_taken(t, name) && !ready[name])
            return false;
    return true;
}

static void swap(int *name, int old, int now)
{
    *name = *name == old ? now : *name;
}

static void swap_in_nodes(twin *t, int old, int read, int made)
{
    for (twin_node *n = t->nodes; n < t->nodes + t->count; n++) {
        swap(&n->reads[0], n->inside ? old : NO_NAME, read);
        swap(&n->reads[1], n->inside ? old : NO_NAME, read);
        swap(&n->makes, n->inside ? old : NO_NAME, made);
    }
}

static void rename_tensor(twin *t, int old, int now)
{
    bool allowed = is_taken(t, old) && (old == now || !is_taken(t, now));
    assert_int_equal(hone_model_rename(t->model, names[old], names[now], NULL) == HONE_OK, allowed);
    if (!allowed || old == now)
        return;
    swap_in_nodes(t, old, now, now);
    swap(&t->input, old, now);
    swap(&t->output, old, now);
    t->stored[now] = t->stored[old];
    t->stored[old] = false;
}

static void toggle_node(twin *t, twin_node *n)
{
    OK((n->inside ? hone_model_remove_nodes : hone_model_add_nodes)(t->model, &n->handle, 1, &err));
    n->inside = !n->inside;
}

static void toggle_initializer(twin *t, int name)
{
    if (name == t->input)
        return;
    OK(t->stored[name]
           ? hone_model_remove_parts(t->model, HONE_PART_INITIALIZER, &names[name], 1, &err)
           : hone_model_set_initializer(t->model, names[name], FLOAT, DIMS(2), 1, (float[2]){3, 4},
                                        8, &err));
    t->stored[name] = !t->stored[name];
}

static void edit(twin *t)
{
    twin_node *n = &t->nodes[pick(t, t->count)];
    int a = float_name(t), b = float_name(t), c = float_name(t);
    switch (pick(t, 10)) {
    case 0:
        n = &t->nodes[t->count++];
        *n = (twin_node){new_node(t->model, "Add", NULL, NAMES(names[a], names[b]), names[c]),
                         .reads = {a, b}, .makes = c};
        toggle_node(t, n);
        break;
    case 1:
        toggle_node(t, n);
        break;
    case 2:
        OK(hone_node_replace_input(n->handle, names[n->reads[1]], names[a], &err));
        swap(&n->reads[0], n->reads[1], a);
        n->reads[1] = a;
        break;
    case 3:
        OK(hone_node_set_outputs(n->handle, &names[a], 1, &err));
        n->makes = a;
        break;
    case 4:
        OK(hone_model_replace_input(t->model, names[a], names[b], NULL, NULL, &err));
        swap_in_nodes(t, a, b, a);
        break;
    case 5:
        OK(hone_model_replace_output(t->model, names[a], names[b], NULL, NULL, &err));
        swap_in_nodes(t, a, a, b);
        break;
    case 6:
        rename_tensor(t, a, b);
        break;
    case 7:
        toggle_initializer(t, a);
        break;
    case 8:
        OK(hone_model_remove_parts(t->model, HONE_PART_OUTPUT, &names[t->output], 1, &err));
        OK(hone_model_declare(t->model, HONE_PART_OUTPUT, names[a], FLOAT, "2", &err));
        t->output = a;
        break;
    default:
        OK(hone_model_remove_unused_constants(t->model, &err));
        for (int name = 0; name < NAME_COUNT; name++)
            t->stored[name] &= readers_of(t, name) || name == t->output;
    }
}

/* Random edits alone would leave nearly every graph broken. */
static void mend(twin *t)
{
    for (twin_node *n = t->nodes; n < t->nodes + t->count; n++)
        if (n->inside && sources_of(t, n->makes) > 1)
            toggle_node(t, n);
    for (int name = 0; name < NAME_COUNT; name++)
        if (is_taken(t, name) && !sources_of(t, name))
            toggle_initializer(t, name);
}

static void compare_links(const twin *t, hone_model *model)
{
    for (int name = 0; name < NAME_COUNT; name++) {
        hone_node **readers, *producer;
        size_t count;
        OK(hone_model_consumers(model, names[name], &readers, &count, &err));
        assert_int_equal(count, readers_of(t, name));
        hone_free((void *)readers);
        OK(hone_model_producer(model, names[name], &producer, &err));
        bool given = name == t->input || name == t->condition || t->stored[name];
        assert_int_equal(producer != NULL, sources_of(t, name) > given);
        int type;
        OK(hone_model_view_constant(model, names[name], &type, NULL, NULL, NULL, NULL, &err));
        assert_int_equal(type, t->stored[name] ? FLOAT : 0);
    }
}

static void compare_nodes(const twin *t)
{
    for (const twin_node *n = t->nodes; n < t->nodes + t->count; n++) {
        assert_int_equal(hone_node_in_graph(n->handle), n->inside);
        assert_string_equal(hone_node_output(n->handle, 0), names[n->makes]);
        assert_string_equal(hone_node_input(n->handle, 0), names[n->reads[0]]);
        assert_string_equal(hone_node_input(n->handle, 1), n->branches ? "" : names[n->reads[1]]);
    }
}

static void random_edits_never_corrupt_a_graph(void **state)
{
    (void)state;
    int whole = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        twin t = {.random = seed};
        open_twin(&t);
        for (int step = 0; step < STEPS; step++) {
            edit(&t);
            if (pick(&t, 3) == 0)
                mend(&t);
            compare_nodes(&t);
            compare_links(&t, t.model);
            if (pick(&t, 2))
                continue;
            if (!is_whole(&t)) {
                FAILS(hone_model_check(t.model, &err), HONE_ERROR_MODEL, "broken");
                continue;
            }
            hone_model *again = reopened(t.model);
            compare_links(&t, again);
            assert_true(same_bytes(again, t.model));
            hone_model_free(again);
            whole++;
        }
        hone_model_free(t.model);
    }
    assert_in_range(whole, SEEDS * STEPS / 20, SEEDS * STEPS * 2 / 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(random_edits_never_corrupt_a_graph)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
