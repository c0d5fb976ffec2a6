/* What the round trips in Python cannot reach: edits between reading and writing. */
#include "support/files.h"

#include <stdio.h>
#include <stdlib.h>

#include "format/fields.h"
#include "format/format.h"
#include "format/wire.h"
#include "os/path.h"

static const char example[] = "<ir_version: 9, opset_import: [\"\" : 17, \"local\" : 1]>"
                              "g (float[N, 2] x) => (float[N, 2] y)"
                              "<float[2] w = {1, 2}, float[N, 2] idle>"
                              "{ y = Add (x, w) idle = Constant <value = int8[3] {1, 2, 3}> () }"
                              "<domain: \"local\", opset_import: [\"\" : 17]>"
                              "F (a) => (b) { b = Neg (a) }";

static void free_model(void *model)
{
    hn_model_free(model);
}

static hn_model *decode(hn_arena *arena, hn_bytes content)
{
    hn_model *model;
    assert_int_equal(hn_model_from_memory(content, NULL, &model, NULL), HONE_OK);
    hn_arena_defer(arena, free_model, model);
    return model;
}

static hn_bytes encode(hn_arena *arena, const hn_model *model)
{
    hn_bytes bytes;
    assert_int_equal(hn_model_encode(arena, model, NULL, NULL, &bytes, NULL), HONE_OK);
    assert_int_equal(bytes.size, hn_model_encoded_size(model));
    return bytes;
}

static hn_model *reread(hn_arena *arena, const hn_model *model)
{
    return decode(arena, encode(arena, model));
}

/* Through protobuf, so that its types and tensors remember their spelling. */
static hn_model *open_example(hn_arena *arena)
{
    return reread(arena, decode(arena, hn_bytes_of(example)));
}

static void assert_prints(hn_arena *arena, const hn_model *model, const char *part)
{
    hn_text text = {.arena = arena};
    assert_true(hn_model_print(&text, model, (hn_print_options){0}));
    if (!strstr(hn_text_string(&text), part))
        fail_msg("'%s' is not in\n%s", part, hn_text_string(&text));
}

static void a_rename_and_a_removal_are_written(void **state)
{
    hn_model *model = open_example(*state);
    hn_value_rename(model->graph->first_initializer, "bias");
    hn_node_remove(model->graph->last);
    assert_prints(*state, reread(*state, model),
                  "<float[2] bias = {1, 2}>\n{\n    y = Add (x, bias)\n}");
}

static void a_changed_copy_drops_the_spelling_of_its_original(void **state)
{
    hn_model *model = open_example(*state);
    hn_value *weight = model->graph->first_initializer;
    hn_tensor tensor = *weight->initializer;
    tensor.data = (const uint8_t *)(const float[]){3, 4};
    hn_value_set_initializer(weight, &tensor);
    hn_type type = *model->graph->inputs.items[0].type;
    type.dtype = HN_DOUBLE;
    model->graph->inputs.items[0].type = &type;
    assert_prints(*state, reread(*state, model), "(double[N,2] x)");
    assert_prints(*state, reread(*state, model), "w = {3, 4}");
}

static void an_edit_wins_over_a_field_that_was_present_and_empty(void **state)
{
    hn_model *model = open_example(*state);
    hn_text empty = {.arena = *state};
    hn_wire_add_bytes(&empty, NODE_NAME, hn_bytes_of(""));
    model->graph->first->extra = hn_text_bytes(&empty);
    model->graph->first->name = "sum";
    assert_string_equal(reread(*state, model)->graph->first->name, "sum");
}

static void computed_dimensions_are_written_as_formulas(void **state)
{
    hn_model *model = open_example(*state);
    hn_dim n = hn_dim_named(model->dims, "N");
    hn_dim dims[] = {hn_dim_mul(model->dims, n, hn_dim_const(12)), n, hn_dim_const(0),
                     hn_dim_add(model->dims, n, hn_dim_unknown(model->dims))};
    model->graph->outputs.items[0]->type =
        hn_tensor_type(*state, HN_FLOAT, (hn_shape){true, HN_COUNT(dims), dims});
    assert_prints(*state, model, "float[\"N*12\",N,0,?] y");
    assert_prints(*state, reread(*state, model), "float[\"N*12\",N,0,?] y");
}

static void an_initializer_in_a_function_becomes_a_node(void **state)
{
    hn_model *model = open_example(*state);
    hn_value_set_initializer(hn_value_new(model->functions.items[0]->body, "k"),
                             hn_tensor_scalar(*state, HN_FLOAT, 5));
    assert_prints(*state, model, "k = Constant <value: tensor = float {5}> ()");
    assert_prints(*state, reread(*state, model), "k = Constant <value: tensor = float {5}> ()");
}

static void an_unstated_kind_is_stated_once_the_ir_version_rises(void **state)
{
    hn_model *model = open_example(*state);
    hn_text note = {.arena = *state};
    size_t stated_size = encode(*state, model).size;
    hn_wire_add_int(&note, ATTR_UNSTATED_KIND, model->ir_version);
    model->graph->last->attrs[0].extra = hn_text_bytes(&note);
    assert_true(encode(*state, model).size < stated_size);
    hn_model_require_ir(model, 10);
    assert_int_equal(encode(*state, model).size, stated_size);
}

static bool place_initializers(void *user, const hn_value *owner, const hn_tensor *tensor,
                               hn_external_place *place)
{
    hn_text_printf(user, "%s:%zu ", owner ? owner->name : "attribute", tensor->size);
    *place = (hn_external_place){"elsewhere", 8};
    return owner != NULL;
}

static void each_tensor_is_placed_once(void **state)
{
    hn_text calls = {.arena = *state};
    hn_bytes bytes;
    hn_model *unreadable;
    hone_error err;
    assert_int_equal(
        hn_model_encode(*state, open_example(*state), place_initializers, &calls, &bytes, NULL),
        HONE_OK);
    assert_string_equal(hn_text_string(&calls), "attribute:3 w:8 ");
    assert_int_equal(hn_model_from_memory(bytes, NULL, &unreadable, &err), HONE_ERROR_MODEL);
    assert_non_null(strstr(err.message, "'w' has external data"));
}

static void long_tensors_can_be_left_out(void **state)
{
    hn_text text = {.arena = *state};
    assert_false(hn_model_print(&text, open_example(*state), (hn_print_options){2}));
    assert_non_null(strstr(hn_text_string(&text), "w = {1, 2}"));
    assert_non_null(strstr(hn_text_string(&text), "int8[3] {...}"));
}

/* The weight has no bytes behind it, as measuring must not read them. */
static void a_model_over_2_gb_is_not_encoded_inline(void **state)
{
    hn_model *model = open_example(*state);
    hn_tensor huge = {.dtype = HN_UINT8, .rank = 1, .dims = (int64_t[]){1LL << 31}};
    huge.count = huge.size = (size_t)huge.dims[0];
    hn_value_set_initializer(model->graph->first_initializer, &huge);
    hn_text calls = {.arena = *state};
    hn_bytes bytes;
    assert_true(hn_model_encoded_size(model) > huge.size);
    assert_int_equal(hn_model_encode(*state, model, NULL, NULL, &bytes, NULL), HONE_ERROR_MODEL);
    assert_int_equal(hn_model_encode(*state, model, place_initializers, &calls, &bytes, NULL),
                     HONE_OK);
}

static void a_pair_of_files_is_published_whole_or_not_at_all(void **state)
{
    const char *folder = new_folder(*state);
    const char *first = hn_path_join(*state, folder, "a"),
               *second = hn_path_join(*state, folder, "b");
    assert_int_equal(hn_file_write(first, hn_bytes_of("earlier"), (hn_privacy){0}, NULL), HONE_OK);

    hn_arena *arena = hn_arena_new();
    hn_draft *drafts[2];
    assert_int_equal(hn_draft_open(arena, first, (hn_privacy){0}, &drafts[0], NULL), HONE_OK);
    assert_int_equal(hn_draft_open(arena, second, (hn_privacy){0}, &drafts[1], NULL), HONE_OK);
    assert_int_equal(hn_folder_create(second, NULL), HONE_OK); /* in the way of the last step */
    assert_int_equal(hn_draft_publish_all(drafts, 2, NULL), HONE_ERROR_IO);
    hn_arena_free(arena);

    hn_strings names;
    assert_int_equal(hn_folder_list(*state, folder, &names, NULL), HONE_OK);
    assert_int_equal(names.count, 2);
    const hn_mapping *file;
    assert_int_equal(hn_file_map(*state, first, &file, NULL), HONE_OK);
    assert_true(hn_bytes_equal(file->bytes, hn_bytes_of("earlier")));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_rename_and_a_removal_are_written),
        ARENA_TEST(a_changed_copy_drops_the_spelling_of_its_original),
        ARENA_TEST(an_edit_wins_over_a_field_that_was_present_and_empty),
        ARENA_TEST(computed_dimensions_are_written_as_formulas),
        ARENA_TEST(an_initializer_in_a_function_becomes_a_node),
        ARENA_TEST(an_unstated_kind_is_stated_once_the_ir_version_rises),
        ARENA_TEST(each_tensor_is_placed_once),
        ARENA_TEST(long_tensors_can_be_left_out),
        ARENA_TEST(a_model_over_2_gb_is_not_encoded_inline),
        ARENA_TEST(a_pair_of_files_is_published_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
