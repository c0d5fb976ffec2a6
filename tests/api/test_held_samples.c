/* Samples from memory, through the stages that take samples. */
#include "hone/run.h"
#include "os/file.h"
#include "os/path.h"
#include "os/temporary.h"
#include "support/library.h"

#define NET                                                                         \
    HEADER "g (float[N,2] x) => (float[N,2] y) <float[2,2] w = {1, 0.25, -0.5, 1}," \
           "float[2,2] v = {1, 0, 0.125, 1}> { h = MatMul(x, w) t = Tanh(h) y = MatMul(t, v) }"

static void expect_in_result(hone_result *result, const char *part)
{
    const char *text;
    OK(hone_result_render(result, HONE_FORMAT_JSON, &text, &err));
    if (!strstr(text, part))
        fail_msg("no %s in %s", part, text);
    hone_result_free(result);
}

/* The first class wins in even samples, and the second in odd ones. They are doubles without a
 * batch axis, and grow so that each shard has other ranges. */
static void add_samples(hone_options *options, size_t first, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        double x[2] = {0};
        x[(first + i) % 2] = 0.1 * (double)(first + i + 1);
        OK(hone_options_add_input(options, i, "x", DOUBLE, DIMS(2), 1, x, sizeof x, &err));
    }
}

static void samples_are_compared_timed_and_scored(void **state)
{
    (void)state;
    hone_model *model = model_of(NET);
    hone_options *options = options_of(NAMES("iterations", "2", "warmup", "0"));
    hone_result *result;
    add_samples(options, 0, 4);
    OK(hone_compare(model, model, options, &result, &err));
    expect_in_result(result, "\"samples\": 4");
    OK(hone_perf(model, NULL, options, &result, &err));
    expect_in_result(result, "float[1,2]");
    FAILS(hone_accuracy(model, NULL, options, NULL, &err), HONE_ERROR_DATA, "'labels'");
    for (size_t i = 0; i < 4; i++)
        OK(hone_options_add_input(options, i, "labels", INT64, NULL, 0, &DIMS(0, 1, 0, 0)[i], 8,
                                  &err));
    OK(hone_accuracy(model, NULL, options, &result, &err));
    expect_in_result(result, "\"correct\": 3");
    hone_options_free(options);
    hone_model_free(model);
}

static void each_sample_is_run_at_its_own_size(void **state)
{
    hone_model *model = model_of(HEADER "g (float[N] x) => (float[N] y) { y = Neg(x) }");
    hone_options *options = options_of(NULL);
    const float x[] = {1, 2, 3}, y[] = {-2, -3};
    OK(hone_options_add_input(options, 0, "x", FLOAT, DIMS(1), 1, x, 4, &err));
    OK(hone_options_add_input(options, 1, "x", FLOAT, DIMS(2), 1, x + 1, 8, &err));
    hone_result *result;
    size_t size;
    OK(hone_run(model, options, &result, &err));
    const void *data =
        hone_datum_tensor(hone_result_output(result, 1, 0, NULL), NULL, NULL, NULL, &size);
    assert_int_equal(size, sizeof y);
    assert_memory_equal(data, y, sizeof y);
    hone_result_free(result);

    const char *folder;
    OK(hn_temporary_folder(*state, &folder, &err));
    OK(hone_model_save(model, hn_path_join(*state, folder, "m.onnx"), NULL, &err));
    OK(hone_options_set(options, "program", "../hone", &err));
    assert_int_equal(hone_run_folder(folder, false, options, &result, &err), HONE_ERROR_ARGUMENT);
    assert_non_null(strstr(err.message, "cannot reach another process"));
    hone_options_free(options);
    hone_model_free(model);
}

static void strings_reach_the_model(void **state)
{
    (void)state;
#define ENCODER(keys)                                                                   \
    "<ir_version: 8, opset_import: [\"\" : 17, \"ai.onnx.ml\" : 2]> g (string[N] s) =>" \
    "(int64[N] y) { y = ai.onnx.ml.LabelEncoder<keys_strings = [" keys                  \
    "], values_int64s = [1]>(s) }"
    hone_model *cat = model_of(ENCODER("\"cat\"")), *dog = model_of(ENCODER("\"dog\""));
    for (int differs = 0; differs < 2; differs++) {
        hone_options *options = options_of(NULL);
        hone_result *result;
        FAILS(hone_options_add_input(options, 0, "s", STRING, DIMS(2), 1, "a\0b", 3, &err),
              HONE_ERROR_ARGUMENT, "end in a NUL");
        OK(hone_options_add_input(options, 0, "s", STRING, DIMS(2), 1, differs ? "\0dog" : "\0cow",
                                  5, &err));
        OK(hone_compare(cat, dog, options, &result, &err));
        assert_int_equal(hone_result_passed(result), !differs);
        hone_result_free(result);
        hone_options_free(options);
    }
    hone_model_free(cat);
    hone_model_free(dog);
}

static void wrong_samples_are_explained(void **state)
{
    (void)state;
    const float x[3] = {0};
    hone_model *model = model_of(NET);
    hone_options *options = options_of(NULL);
    FAILS(hone_options_add_input(options, 1, "x", FLOAT, DIMS(2), 1, x, 8, &err),
          HONE_ERROR_ARGUMENT, "cannot come before sample 0");
    OK(hone_options_add_input(options, 0, "X", FLOAT, DIMS(2), 1, x, 8, &err));
    FAILS(hone_options_set(options, "input-data", "a.npz", &err), HONE_ERROR_ARGUMENT,
          "not from both");
    FAILS(hone_compare(model, model, options, NULL, &err), HONE_ERROR_DATA, "did you mean 'x'?");
    add_samples(options, 0, 1);
    FAILS(hone_options_add_input(options, 0, "x", FLOAT, DIMS(2), 1, x, 8, &err),
          HONE_ERROR_ARGUMENT, "has 'x' already");
    OK(hone_options_add_input(options, 1, "other", FLOAT, DIMS(2), 1, x, 8, &err));
    FAILS(hone_quantize(model, options, NULL, &err), HONE_ERROR_DATA,
          "sample 1 lacks the input 'x'");
    OK(hone_options_add_input(options, 1, "x", FLOAT, DIMS(1, 3), 2, x, 12, &err));
    FAILS(hone_optimize(model, options, NULL, &err), HONE_ERROR_DATA,
          "input 'x' of sample 1: it is float[1,3], and the model takes float[N,2]");
    hone_options_free(options);
    hone_model_free(model);
}

static hone_model *quantized(const char *const *settings, size_t first, size_t count)
{
    hone_model *model = model_of(NET);
    hone_options *options = options_of(settings);
    OK(hone_options_set(options, "no-verify", "true", &err));
    OK(hone_options_set(options, "method", "minmax", &err));
    add_samples(options, first, count);
    OK(hone_quantize(model, options, NULL, &err));
    hone_options_free(options);
    return model;
}

static void shards_merge_into_the_model_of_one_pass(void **state)
{
    (void)state;
    const char *a = "test_held_a.calibration", *b = "test_held_b.calibration";
    hone_model *models[] = {quantized(NULL, 0, 12), quantized(NAMES("calibration-save", a), 0, 5),
                            quantized(NAMES("calibration-save", b), 5, 7), NULL};
    models[3] = quantized(NAMES("calibration-load", b, "calibration-load", a), 0, 0);
    assert_false(same_bytes(models[0], models[1]));
    assert_true(same_bytes(models[0], models[3]));
    for (size_t i = 0; i < 4; i++)
        hone_model_free(models[i]);
    assert_int_equal(remove(a) | remove(b), 0);
}

static hone_model *built(const char *folder, const char *config, size_t first)
{
    char path[4096];
    hone_model *model = model_of(NET);
    hone_options *options =
        options_of(NAMES("precision", "int8", "iterations", "1", "warmup", "0"));
    if (config)
        OK(hone_options_set(options, "config", config, &err));
    add_samples(options, first, 4);
    OK(hone_build(model, folder, options, NULL, &err));
    hone_options_free(options);
    hone_model_free(model);
    snprintf(path, sizeof path, "%s/model.onnx", folder);
    OK(hone_model_open(&model, path, &err));
    return model;
}

static void a_build_is_reused_only_for_the_same_samples(void **state)
{
    const char *folder;
    OK(hn_temporary_folder(*state, &folder, &err));
    const char *config = hn_path_join(*state, folder, "config.json");
    OK(hn_file_write(config, hn_bytes_of("{\"inputs\": {\"data\": \"absent.npz\"}}"),
                     (hn_privacy){0}, &err));
    folder = hn_path_join(*state, folder, "out");
    hone_model *models[] = {built(folder, NULL, 0), NULL, NULL};
    models[1] = built(folder, NULL, 20);
    models[2] = built(folder, config, 0);
    assert_false(same_bytes(models[0], models[1]));
    assert_true(same_bytes(models[0], models[2]));
    for (size_t i = 0; i < 3; i++)
        hone_model_free(models[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_are_compared_timed_and_scored),
        ARENA_TEST(each_sample_is_run_at_its_own_size),
        cmocka_unit_test(strings_reach_the_model),
        cmocka_unit_test(wrong_samples_are_explained),
        cmocka_unit_test(shards_merge_into_the_model_of_one_pass),
        ARENA_TEST(a_build_is_reused_only_for_the_same_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
