/* What the table's rows promise: each is whole, and a field's value survives being shown. */
#include "options/config/keys.h"
#include "support/unit.h"

static void every_offered_flag_can_be_told_apart(void **state)
{
    (void)state;
    for (unsigned stage = 1; stage & HN_EVERY_STAGE; stage <<= 1) {
        hn_option flags[HN_MOST_FLAGS];
        size_t count = hn_options_offered(stage, flags);
        assert_true(count > 0);
        for (size_t i = 0; i < count; i++) {
            assert_non_null(flags[i].heading);
            assert_true(flags[i].type || flags[i].flag_only);
            if (flags[i].type)
                assert_int_equal(flags[i].type->form == HN_AS_SWITCH, !flags[i].value);
            for (size_t k = 0; k < i; k++) {
                assert_string_not_equal(flags[i].name, flags[k].name);
                assert_true(!flags[i].letter || flags[i].letter != flags[k].letter);
            }
        }
    }
}

static void every_config_key_stands_once_in_a_known_section(void **state)
{
    (void)state;
    hn_arena *arena = hn_arena_new();
    hn_config_keys keys = hn_list_config_keys(arena);
    for (const hn_config_key *key = keys.items; key < keys.items + keys.count; key++) {
        assert_ptr_equal(hn_config_key_find(keys, key->section, key->name), key);
        assert_int_equal(key->option != NULL, key->role <= HN_KEY_BLOCK_LIST);
        if (*key->section && !hn_streq(key->section, "ep_config"))
            assert_int_equal(hn_config_key_find(keys, "", key->section)->role, HN_KEY_SECTION);
    }
    hn_arena_free(arena);
}

/* As a child's request does it. */
static hn_options shown_and_set_again(hn_arena *arena, const hn_options *options)
{
    hn_options again = hn_default_options;
    for (const hn_option *option = NULL; (option = hn_next_option(option));) {
        hn_strings values = hn_option_values(arena, options, option);
        for (size_t i = 0; i < values.count; i++)
            assert_int_equal(hn_options_set(&again, arena, option->name, values.items[i], NULL),
                             HONE_OK);
    }
    return again;
}

static hn_options options_of(hn_arena *arena, const char *const *words)
{
    hn_options options = hn_default_options;
    for (; *words; words += 2)
        assert_int_equal(hn_options_set(&options, arena, words[0], words[1], NULL), HONE_OK);
    return shown_and_set_again(arena, &options);
}

#define OPTIONS(...) options_of(arena, (const char *const[]){__VA_ARGS__, NULL})

static void the_defaults_show_nothing(void **state)
{
    (void)state;
    hn_arena *arena = hn_arena_new();
    assert_int_equal(shown_and_set_again(arena, &hn_default_options).given.count, 0);
    hn_arena_free(arena);
}

static void values_survive_being_shown(void **state)
{
    (void)state;
    hn_arena *arena = hn_arena_new();
    hn_options o =
        OPTIONS("scale", "1/255", "mean", "[-1, 0.5, 2]", "dim", "a=b=3", "shape", "x=2x0x7",
                "warmup", "0", "stretch", "linear", "max-kl", "0", "per-channel", "false",
                "batch-size", "4,1,4", "output-kind", "y=z=state", "color", "BGR");
    assert_true(o.inputs.image.scale.count == 1 && o.inputs.image.scale.items[0] == 1.0 / 255);
    assert_true(o.inputs.image.mean.count == 3 && o.inputs.image.mean.items[0] == -1);
    assert_string_equal(o.inputs.sizes.dims.items[0].name, "a=b");
    assert_int_equal(o.inputs.sizes.dims.items[0].size, 3);
    assert_memory_equal(o.inputs.sizes.shapes.items[0].dims, ((int64_t[]){2, 0, 7}),
                        3 * sizeof(int64_t));
    assert_int_equal(o.repeat.warmup, 0);
    assert_true(o.inputs.image.stretch && o.inputs.image.color == HN_BGR);
    assert_true(o.budget.stated[HN_MEASURE_KL] && !o.budget.stated[HN_MEASURE_COSINE]);
    assert_int_equal(o.recipe.per_channel, HN_OFF);
    assert_true(o.repeat.batch_sizes.count == 2 && o.repeat.batch_sizes.items[0] == 4);
    assert_int_equal(hn_budget_kind(&o.budget, "y=z"), HN_KIND_STATE);
    hn_arena_free(arena);
}

static void providers_survive_being_shown(void **state)
{
    (void)state;
    hn_arena *arena = hn_arena_new();
    hn_target_options t = OPTIONS("ep", "cuda", "ep", "dml", "ep", "cuda").target;
    assert_true(t.providers.count == 2 && !t.several && !t.all);
    assert_string_equal(t.provider, "CUDAExecutionProvider");
    t = OPTIONS("ep", "all,OwnExecutionProvider").target;
    assert_true(t.providers.count == 1 && t.several && t.all);
    t = OPTIONS("device", "npu").target; /* which leaves the provider open */
    assert_true(t.providers.count == 0 && t.provider && hn_streq(t.device, "npu"));
    hn_arena_free(arena);
}

static void a_copy_grows_apart_from_its_original(void **state)
{
    (void)state;
    hn_arena *arena = hn_arena_new();
    hn_options original = OPTIONS("op-types", "Conv"), copy = hn_options_copy(&original);
    assert_int_equal(hn_options_set(&copy, arena, "op-types", "Gemm", NULL), HONE_OK);
    assert_int_equal(hn_options_set(&original, arena, "op-types", "Add", NULL), HONE_OK);
    assert_string_equal(copy.recipe.op_types.items[1], "Gemm");
    assert_string_equal(hn_option_given(&copy, "op-types"), "Gemm");
    hn_arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_offered_flag_can_be_told_apart),
        cmocka_unit_test(every_config_key_stands_once_in_a_known_section),
        cmocka_unit_test(the_defaults_show_nothing),
        cmocka_unit_test(values_survive_being_shown),
        cmocka_unit_test(providers_survive_being_shown),
        cmocka_unit_test(a_copy_grows_apart_from_its_original),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
