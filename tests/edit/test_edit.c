/* Each edit, against the model that its outcome is in text. */
#include "support/library.h"

#define NET                                                             \
    HEADER "g (float[N,2] x) => (float[N,2] y) <float[2] w = {1, 2}> {" \
           "[a] t = Add(x, w) [b] u = Relu(t) [c] v = Neg(t) [d] y = Mul(u, v) }"
#define BRANCHES(captured, inner)                                                             \
    "[if] y = If(c) <then_branch = t () => (float[2] " inner ") { " inner " = Relu(" captured \
    ") }, else_branch = e () => (float[2] o) { o = Abs(x) }> }"

static hone_node *named(hone_model *model, const char *name)
{
    hone_node *node;
    OK(hone_model_find_node(model, name, &node, &err));
    assert_non_null(node);
    return node;
}

/* Frees the model. */
static void expect_model(hone_model *model, const char *text)
{
    hone_model *expected = model_of(text);
    assert_true(same_bytes(model, expected));
    hone_model_free(expected);
    hone_model_free(model);
}

/* For a call that lists `nodes`, whose names are one letter each. */
#define EXPECT_NODES(call, letters)                                      \
    do {                                                                 \
        hone_node **nodes;                                               \
        size_t count;                                                    \
        OK(call);                                                        \
        assert_int_equal(count, strlen(letters));                        \
        for (size_t i = 0; i < count; i++)                               \
            assert_int_equal(*hone_node_name(nodes[i]), *&(letters)[i]); \
        hone_free((void *)nodes);                                        \
    } while (0)

static void neighbours_are_found(void **state)
{
    (void)state;
    hone_model *model = model_of(NET);
    hone_node *a = named(model, "a"), *d = named(model, "d"), *found;
    EXPECT_NODES(hone_model_nodes(model, &nodes, &count, &err), "abcd");
    EXPECT_NODES(hone_node_children(a, &nodes, &count, &err), "bc");
    EXPECT_NODES(hone_node_parents(d, &nodes, &count, &err), "bc");
    EXPECT_NODES(hone_model_consumers(model, "w", &nodes, &count, &err), "a");
    EXPECT_NODES(hone_model_consumers(model, "absent", &nodes, &count, &err), "");
    EXPECT_NODES(hone_model_chain(model, &d, 1, &a, 1, &nodes, &count, &err), "dbc");
    OK(hone_model_producer(model, "t", &found, &err));
    assert_ptr_equal(found, a);
    OK(hone_model_producer(model, "x", &found, &err));
    assert_null(found);
    expect_model(model, NET);
}

static void a_node_is_removed_and_its_readers_rewired(void **state)
{
    (void)state;
    hone_model *model = model_of(NET);
    hone_node *a = named(model, "a");
    OK(hone_model_remove_nodes(model, &a, 1, &err));
    FAILS(hone_model_remove_nodes(model, &a, 1, &err), HONE_ERROR_ARGUMENT, "is not in the graph");
    OK(hone_model_replace_input(model, "t", "x", NULL, NAMES("Neg"), &err));
    FAILS(hone_model_check(model, &err), HONE_ERROR_MODEL, "'t'");
    OK(hone_model_replace_input(model, "t", "u", NAMES("Neg"), NULL, &err));
    OK(hone_model_remove_unused_constants(model, &err));
    assert_string_equal(hone_node_input(a, 1), "w");
    expect_model(model, HEADER "g (float[N,2] x) => (float[N,2] y)"
                               "{ [b] u = Relu(x) [c] v = Neg(u) [d] y = Mul(u, v) }");
}

static void added_nodes_are_sorted_into_place(void **state)
{
    (void)state;
    hone_model *model = model_of(NET);
    hone_node *e = new_node(model, "Softmax", "e", NAMES("s"), "t");
    OK(hone_node_set_int(e, "axis", 0, &err));
    OK(hone_model_replace_output(model, "t", "s", NAMES("Add"), NULL, &err));
    OK(hone_model_add_nodes(model, &e, 1, &err));
    EXPECT_NODES(hone_model_nodes(model, &nodes, &count, &err), "abcde");
    OK(hone_model_sort(model, &err));
    EXPECT_NODES(hone_model_nodes(model, &nodes, &count, &err), "aebcd");
    assert_int_equal(*hone_node_ints(e, "axis", NULL), 0);
    expect_model(model, HEADER "g (float[N,2] x) => (float[N,2] y) <float[2] w = {1, 2}> {"
                               "[a] s = Add(x, w) [e] t = Softmax<axis = 0>(s) [b] u = Relu(t)"
                               "[c] v = Neg(t) [d] y = Mul(u, v) }");
}

static void a_model_is_rebuilt_from_the_protos_of_another(void **state)
{
    (void)state;
    hone_model *source = model_of(NET), *model = model_of(HEADER "g () => () {}");
    void *proto;
    size_t size;
    for (const char *const *name = NAMES("d", "b", "c", "a"); *name; name++) {
        hone_node *node = named(source, *name);
        FAILS(hone_model_add_nodes(model, &node, 1, &err), HONE_ERROR_ARGUMENT, "another model");
        OK(hone_node_to_proto(node, &proto, &size, &err));
        FAILS(hone_node_from_proto(&node, model, proto, size - 1, &err), HONE_ERROR_ARGUMENT,
              "NodeProto");
        OK(hone_node_from_proto(&node, model, proto, size, &err));
        OK(hone_model_add_nodes(model, &node, 1, &err));
        hone_free(proto);
    }
    const hone_part parts[] = {HONE_PART_INPUT, HONE_PART_OUTPUT, HONE_PART_INITIALIZER};
    for (size_t i = 0; i < 3; i++) {
        OK(hone_model_get_part(source, parts[i], NAMES("x", "y", "w")[i], &proto, &size, &err));
        OK(hone_model_set_parts(model, parts[i], &(const void *){proto}, &size, 1, &err));
        hone_free(proto);
    }
    hone_model_free(source);
    expect_model(model, NET);
}

static void what_was_borrowed_outlives_edits_and_stages(void **state)
{
    (void)state;
    hone_model *model = model_of(NET);
    hone_node *b = named(model, "b");
    const void *old, *now;
    const float before[] = {1, 2}, after[] = {0, 0};
    OK(hone_model_view_constant(model, "w", NULL, NULL, NULL, &old, NULL, &err));
    FAILS(hone_model_set_initializer(model, "w", FLOAT, DIMS(3), 1, after, 8, &err),
          HONE_ERROR_ARGUMENT, "need 12");
    OK(hone_model_set_initializer(model, "w", FLOAT, DIMS(2), 1, after, 8, &err));
    OK(hone_model_view_constant(model, "w", NULL, NULL, NULL, &now, NULL, &err));
    hone_options *options = options_of(NAMES("no-verify", "true"));
    OK(hone_optimize(model, options, NULL, &err));
    hone_options_free(options);
    assert_memory_equal(old, before, 8);
    assert_memory_equal(now, after, 8);
    assert_false(hone_node_in_graph(b));
    assert_string_equal(hone_node_op_type(b), "Relu");

    OK(hone_node_set_name(b, "again", &err));
    OK(hone_node_set_inputs(b, NAMES("y"), 1, &err));
    OK(hone_node_set_outputs(b, NAMES("z"), 1, &err));
    OK(hone_model_add_nodes(model, &b, 1, &err));
    OK(hone_model_declare(model, HONE_PART_OUTPUT, "z", FLOAT, "N, 2", &err));
    OK(hone_model_remove_parts(model, HONE_PART_OUTPUT, NAMES("y"), 1, &err));
    hone_model *copy;
    OK(hone_model_copy(&copy, model, &err));
    hone_model_free(model);
    expect_model(copy, HEADER "g (float[N,2] x) => (float[N,2] z) { [b] u = Relu(x) [c] v = Neg(x)"
                              "[d] y = Mul(u, v) [again] z = Relu(y) }");
}

/* Frees the model. */
static void expect_refusal(hone_model *model, const char *cause)
{
    hone_model *sound = model_of(NET);
    FAILS(hone_model_save(model, "test_edit.onnx", NULL, &err), HONE_ERROR_MODEL, cause);
    assert_int_not_equal(remove("test_edit.onnx"), 0);
    FAILS(hone_inspect(model, NULL, NULL, &err), HONE_ERROR_MODEL, cause);
    FAILS(hone_optimize(model, NULL, NULL, &err), HONE_ERROR_MODEL, cause);
    FAILS(hone_quantize(model, NULL, NULL, &err), HONE_ERROR_MODEL, cause);
    FAILS(hone_compare(sound, model, NULL, NULL, &err), HONE_ERROR_MODEL, cause);
    FAILS(hone_accuracy(sound, model, NULL, NULL, &err), HONE_ERROR_MODEL, cause);
    FAILS(hone_perf(sound, model, NULL, NULL, &err), HONE_ERROR_MODEL, cause);
    hone_model_free(sound);
    hone_model_free(model);
}

static void a_broken_graph_is_refused_with_the_cause(void **state)
{
    (void)state;
    hone_model *model = model_of(NET);
    OK(hone_model_remove_parts(model, HONE_PART_INITIALIZER, NAMES("w"), 1, &err));
    expect_refusal(model, "'w'");
    model = model_of(NET);
    OK(hone_node_replace_input(named(model, "a"), "x", "y", &err));
    expect_refusal(model, "cycle");
    model = model_of(NET);
    OK(hone_node_replace_output(named(model, "c"), "v", "u", &err));
    expect_refusal(model, "'u' comes from both node 'b' (Relu) and node 'c' (Neg)");
    model = model_of(NET);
    OK(hone_node_set_name(named(model, "c"), "b", &err));
    expect_refusal(model, "two nodes are named 'b'");
    model = model_of(NET);
    OK(hone_node_set_operator(named(model, "b"), "", "Add", &err));
    expect_refusal(model, "node 'b' (Add)");
    model = model_of(NET);
    OK(hone_model_set_initializer(model, "w", FLOAT, DIMS(3), 1, (float[3]){0}, 12, &err));
    expect_refusal(model, "node 'a' (Add)");
    model = model_of(NET);
    OK(hone_model_set_initializer(model, "w", INT64, DIMS(2), 1, DIMS(1, 2), 16, &err));
    expect_refusal(model, "int64");
    model = model_of(NET);
    OK(hone_model_declare(model, HONE_PART_OUTPUT, "y", INT64, "N,2", &err));
    expect_refusal(model, "the output 'y' is declared int64[N,2], but is float[N,2]");
}

static void a_fault_that_came_with_the_model_stops_no_edit(void **state)
{
    (void)state;
    hone_model *model = model_of(HEADER "g (float[2] x) => (float[3] y) { [a] y = Relu(x) }");
    OK(hone_node_set_operator(named(model, "a"), "", "Abs", &err));
    expect_model(model, HEADER "g (float[2] x) => (float[3] y) { [a] y = Abs(x) }");
}

static void recorded_shapes_that_an_edit_made_wrong_are_dropped(void **state)
{
    (void)state;
    hone_model *model =
        model_of(HEADER "g (float[2] x) => (float[?] y) <float[2] t> { t = Relu(x) y = Abs(t) }");
    OK(hone_model_declare(model, HONE_PART_INPUT, "x", FLOAT, "5", &err));
    expect_model(model, HEADER "g (float[5] x) => (float[?] y) { t = Relu(x) y = Abs(t) }");
}

static void renaming_reaches_into_subgraphs_and_avoids_their_names(void **state)
{
    (void)state;
#define START HEADER "g (bool c, float[2] x) => (float[2] y) {"
    hone_model *model = model_of(START "[a] n = Neg(x)" BRANCHES("n", "r"));
    EXPECT_NODES(hone_model_consumers(model, "n", &nodes, &count, &err), "i");
    FAILS(hone_model_rename(model, "n", "x", &err), HONE_ERROR_ARGUMENT, "already");
    OK(hone_model_rename(model, "n", "r", &err));
    expect_model(model, START "[a] r = Neg(x)" BRANCHES("r", "r_1"));
}

static void versions_are_read_and_set(void **state)
{
    (void)state;
    hone_model *model = model_of(NET);
    FAILS(hone_model_set_ir_version(model, 4, &err), HONE_ERROR_ARGUMENT, "needs IR version 8");
    OK(hone_model_set_opset(model, "", 21, &err));
    hone_model *again = reopened(model);
    assert_int_equal(hone_model_opset(again, ""), 21);
    assert_int_equal(hone_model_opset(again, "ai.onnx.ml"), 0);
    assert_int_equal(hone_model_ir_version(again), 10);
    hone_model_free(again);
    hone_model_free(model);
}

static void qlinear_operators_have_scales_and_become_qdq(void **state)
{
    (void)state;
    hone_model *model = model_of(
        HEADER "g (uint8[1,2] x) => (uint8[2,1] y) <float sx = {0.5}, uint8 zx = {3},"
               "uint8[2,2] w = {1,2,3,4}, float sw = {0.25}, uint8 zw = {1}, float sy = {0.5},"
               "uint8 zy = {9}> { q = QLinearMatMul(x, sx, zx, w, sw, zw, sy, zy)"
               "y = Transpose(q) }");
    const char *scale, *zero;
    OK(hone_model_scale_zero(model, "w", &scale, &zero, &err));
    assert_string_equal(scale, "sw");
    OK(hone_model_scale_zero(model, "y", &scale, &zero, &err));
    assert_string_equal(zero, "zy");
    hone_model *original = reopened(model);
    OK(hone_qlinear_to_qdq(model, &err));
    hone_node *node;
    OK(hone_model_producer(model, "q", &node, &err));
    assert_string_equal(hone_node_op_type(node), "QuantizeLinear");
    OK(hone_model_producer(model, hone_node_input(node, 0), &node, &err));
    assert_string_equal(hone_node_op_type(node), "MatMul");
    hone_result *result;
    OK(hone_compare(model, original, NULL, &result, &err));
    assert_true(hone_result_passed(result));
    hone_result_free(result);
    hone_model_free(original);
    hone_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neighbours_are_found),
        cmocka_unit_test(a_node_is_removed_and_its_readers_rewired),
        cmocka_unit_test(added_nodes_are_sorted_into_place),
        cmocka_unit_test(a_model_is_rebuilt_from_the_protos_of_another),
        cmocka_unit_test(what_was_borrowed_outlives_edits_and_stages),
        cmocka_unit_test(a_broken_graph_is_refused_with_the_cause),
        cmocka_unit_test(a_fault_that_came_with_the_model_stops_no_edit),
        cmocka_unit_test(recorded_shapes_that_an_edit_made_wrong_are_dropped),
        cmocka_unit_test(renaming_reaches_into_subgraphs_and_avoids_their_names),
        cmocka_unit_test(versions_are_read_and_set),
        cmocka_unit_test(qlinear_operators_have_scales_and_become_qdq),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
