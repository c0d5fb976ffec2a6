/* One options object serves every stage, and each stage names the options that it takes. */
#include "hone/report.h"
#include "hone/run.h"
#include "support/library.h"

#define NET                                                                                       \
    HEADER "g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 2, 3, 4}> { h = MatMul(x, w) " \
           "y = Identity(h) }"

static void each_stage_ignores_what_is_for_the_others(void **state)
{
    (void)state;
    hone_options *options = options_of(
        NAMES("level", "basic", "precision", "fp16", "min-cosine", "0.99", "iterations", "2",
              "per-layer", "true", "check", "true", "embed", "true", "goal", "size", "static",
              "true", "elements", "true", "dim", "N=1", "labels", "absent.txt"));
    hone_model *model = model_of(NET), *original = model_of(NET);
    hone_result *result;
    OK(hone_inspect(model, options, NULL, &err));
    OK(hone_analyze(model, options, NULL, &err));
    OK(hone_perf(model, original, options, NULL, &err));
    OK(hone_system(options, NULL, &err));
    OK(hone_optimize(model, options, NULL, &err));
    assert_false(same_bytes(model, original));
    OK(hone_compare(model, original, options, &result, &err));
    assert_true(hone_result_passed(result));
    hone_result_free(result);
    hone_model_free(model);
    hone_model_free(original);
    hone_options_free(options);
}

static void what_would_hide_a_mistake_is_refused(void **state)
{
    (void)state;
    hone_options *options =
        options_of(NAMES("max-kl", "0.1", "max-accuracy-drop", "1", "each", "threads=1,2"));
    hone_model *model = model_of(NET);
    FAILS(hone_compare(model, model, options, NULL, &err), HONE_ERROR_ARGUMENT,
          "max-accuracy-drop");
    FAILS(hone_accuracy(model, model, options, NULL, &err), HONE_ERROR_ARGUMENT, "max-kl");
    FAILS(hone_run(model, options, NULL, &err), HONE_ERROR_ARGUMENT, "each");
    hone_model_free(model);
    hone_options_free(options);
}

static const char *type_in(const char *stage, const char *option)
{
    const char *name, *type = "";
    for (size_t i = 0; (name = hone_stage_option(stage, i, &type)) && strcmp(name, option) != 0;
         i++)
        assert_non_null(type);
    return type;
}

static void a_stage_lists_its_options(void **state)
{
    (void)state;
    assert_string_equal(type_in("quantize", "block-size"), "integer");
    assert_string_equal(type_in("perf_folder", "ort-lib"), "paths");
    assert_null(type_in("optimize", "block-size"));
    assert_null(type_in("optimize", "json")); /* that is the program's */
    assert_null(hone_stage_option("dance", 0, NULL));
    assert_null(hone_stage_option(NULL, 0, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_stage_ignores_what_is_for_the_others),
        cmocka_unit_test(what_would_hide_a_mistake_is_refused),
        cmocka_unit_test(a_stage_lists_its_options),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
