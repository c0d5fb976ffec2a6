/* Outputs, as a host of the library reads them. */
#include "hone/run.h"
#include "os/file.h"
#include "os/path.h"
#include "os/temporary.h"
#include "support/library.h"

#define KINDS                                                                            \
    "<ir_version: 8, opset_import: [\"\" : 17, \"ai.onnx.ml\" : 3]>"                     \
    "g (float[1,2] x) => (float[1,2] y, seq(map(string, float)) p, optional(float) o) {" \
    "y = Neg(x) p = ai.onnx.ml.ZipMap<classlabels_strings = [\"cat\", \"dog\"]>(x)"      \
    "o = Optional<type: type_proto = float>() }"

static void outputs_outlive_the_model_and_the_inputs(void **state)
{
    (void)state;
    hone_model *model = model_of(KINDS);
    hone_options *options = options_of(NULL);
    const float x[] = {1, 2}, negated[] = {-1, -2};
    hone_result *result;
    OK(hone_options_add_input(options, 0, "x", FLOAT, DIMS(1, 2), 2, x, sizeof x, &err));
    OK(hone_run(model, options, &result, &err));
    hone_options_free(options);
    hone_model_free(model);

    const char *name;
    const int64_t *dims;
    size_t rank, size;
    int type;
    const hone_datum *y = hone_result_output(result, 0, 0, &name);
    assert_memory_equal(hone_datum_tensor(y, &type, &rank, &dims, &size), negated, sizeof x);
    assert_true(!strcmp(name, "y") && type == FLOAT && rank == 2 && dims[1] == 2 && size == 8);

    const hone_datum *list = hone_result_output(result, 0, 1, NULL),
                     *map = hone_datum_item(list, 0);
    assert_int_equal(hone_datum_kind_of(list), HONE_DATUM_SEQUENCE);
    assert_int_equal(hone_datum_kind_of(map), HONE_DATUM_MAP);
    assert_memory_equal(hone_datum_string(hone_datum_item(map, 0), 1, &size), "dog", 3);
    assert_int_equal(size, 3);
    assert_memory_equal(hone_datum_tensor(hone_datum_item(map, 1), NULL, NULL, NULL, NULL), x, 8);

    const hone_datum *none = hone_result_output(result, 0, 2, NULL);
    assert_true(none && hone_datum_kind_of(none) == HONE_DATUM_NONE);
    assert_true(!hone_datum_tensor(none, &type, NULL, NULL, NULL) && type == 0);
    assert_true(!hone_datum_item(list, 1) && !hone_datum_item(map, 2) && !hone_datum_item(y, 0));
    assert_true(!hone_result_output(result, 0, 3, NULL) && !hone_result_output(result, 1, 0, NULL));
    hone_result_free(result);
}

static void a_folder_runs_without_the_program_too(void **state)
{
    (void)state;
    hn_arena *arena = hn_arena_new();
    const char *folder, *rows;
    OK(hn_temporary_folder(arena, &folder, &err));
    OK(hn_file_write(hn_path_join(arena, folder, "good.onnxtxt"), hn_bytes_of(KINDS),
                     (hn_privacy){0}, &err));
    OK(hn_file_write(hn_path_join(arena, folder, "bad.onnx"), hn_bytes_of("\b"), (hn_privacy){0},
                     &err));
    hone_options *options = options_of(NAMES("iterations", "2", "labels", "for_another_stage.txt"));
    hone_result *result;
    for (int timed = 0; timed < 2; timed++) {
        OK(hone_run_folder(folder, timed, options, &result, &err));
        OK(hone_result_render(result, HONE_FORMAT_CSV, &rows, &err));
        assert_true(strstr(rows, "bad.onnx,,FAILED") && strstr(rows, "good.onnxtxt,,PASSED"));
        assert_false(hone_result_passed(result));
        FAILS(hone_result_save_outputs(result, folder, &err), HONE_ERROR_ARGUMENT, "hone_run()");
        hone_result_free(result);
    }
    OK(hone_options_set(options, "program",
                        HN_ON_WINDOWS ? "C:/Windows/System32/where.exe" : "/bin/false", &err));
    OK(hone_run_folder(folder, false, options, &result, &err));
    OK(hone_result_render(result, HONE_FORMAT_CSV, &rows, &err));
    assert_non_null(strstr(rows, "it must be the program of hone"));
    hone_result_free(result);
    hone_options_free(options);
    hn_arena_free(arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(outputs_outlive_the_model_and_the_inputs),
        cmocka_unit_test(a_folder_runs_without_the_program_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
