/* The promises of the public header that the program does not rely on. */
#include <stdio.h>
#include <string.h>

#include "hone/config.h"
#include "hone/hone.h"
#include "support/unit.h"

static hone_model *open_example(void)
{
    static const char path[] = "test_api.onnxtxt";
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs("<ir_version: 8, opset_import: [\"\" : 17]>\n"
          "g (float[2] x) => (float[2] y) { t = Identity(x) y = Relu(t) }",
          file);
    assert_int_equal(fclose(file), 0);
    hone_model *model;
    assert_int_equal(hone_model_open(&model, path, NULL), HONE_OK);
    assert_int_equal(remove(path), 0);
    return model;
}

static bool has_identity(const hone_model *model)
{
    hone_result *result;
    const char *text;
    assert_int_equal(hone_inspect(model, NULL, &result, NULL), HONE_OK);
    assert_int_equal(hone_result_render(result, HONE_FORMAT_JSON, &text, NULL), HONE_OK);
    bool found = strstr(text, "Identity") != NULL;
    hone_result_free(result);
    return found;
}

static void a_stage_changes_the_model_only_when_it_succeeds(void **state)
{
    (void)state;
    hone_model *model = open_example();
    hone_options *options;
    hone_result *result = (hone_result *)model;
    assert_int_equal(hone_options_new(&options, NULL), HONE_OK);
    assert_int_equal(hone_options_set(options, "dim", "absent=1", NULL), HONE_OK);
    assert_int_not_equal(hone_optimize(model, options, &result, NULL), HONE_OK);
    assert_null(result);
    assert_true(has_identity(model));
    hone_options_free(options);

    assert_int_equal(hone_optimize(model, NULL, NULL, NULL), HONE_OK);
    assert_false(has_identity(model));
    hone_model_free(model);
}

static void wrong_arguments_are_explained(void **state)
{
    (void)state;
    hone_error err;
    hone_options *options;
    assert_int_equal(hone_options_new(&options, &err), HONE_OK);
    assert_int_equal(hone_options_set(options, "levle", "all", &err), HONE_ERROR_ARGUMENT);
    assert_string_equal(err.message, "unknown option 'levle'; did you mean 'level'?");
    assert_int_equal(hone_options_set(options, "no-verify", "1", &err), HONE_ERROR_ARGUMENT);
    assert_string_equal(err.message, "--no-verify takes true or false, not '1'");
    assert_int_equal(hone_inspect(NULL, options, NULL, &err), HONE_ERROR_ARGUMENT);
    assert_string_equal(err.message, "hone_inspect: `model` is NULL");
    hone_options_free(options);
    hone_options_free(NULL);
    hone_model_free(NULL);
    hone_result_free(NULL);
}

static void a_plugin_for_the_reference_alone_leaves_the_cpu_as_the_target(void **state)
{
    (void)state;
    hone_options *options;
    hone_result *result;
    const char *text;
    assert_int_equal(hone_options_new(&options, NULL), HONE_OK);
    assert_int_equal(hone_options_set(options, "ep-library", "plugin.so", NULL), HONE_OK);
    assert_int_equal(hone_options_set(options, "reference-ep", "qnn", NULL), HONE_OK);
    assert_int_equal(hone_config(NULL, options, &result, NULL), HONE_OK);
    assert_int_equal(hone_result_render(result, HONE_FORMAT_JSON, &text, NULL), HONE_OK);
    assert_non_null(strstr(text, "\"provider\": \"cpu\""));
    hone_result_free(result);
    hone_options_free(options);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stage_changes_the_model_only_when_it_succeeds),
        cmocka_unit_test(wrong_arguments_are_explained),
        cmocka_unit_test(a_plugin_for_the_reference_alone_leaves_the_cpu_as_the_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
