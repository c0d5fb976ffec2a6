/* What a host of the library gets of the guard for writes, and of a folder's lock. */
#include "hone/files.h"

#include "os/file.h"
#include "os/lock.h"
#include "support/files.h"

static void a_path_is_told_from_a_folder(void **state)
{
    static const char *const cases[][3] = {
        {"s.npz", "out", "../s.npz"},
        {"out/s.npz", "out/", "s.npz"},
        {"outer/s", "out", "../outer/s"},
        {"a/./b/../s", "a/x/y", "../../s"},
        {"images/", "out", "../images"},
        {"out", "out", "."},
        {".", "out", "../"},
    };
    const char *home = new_folder(*state);
    for (size_t i = 0; i < HN_COUNT(cases); i++)
        assert_string_equal(hn_path_relative(*state, hn_path_join(*state, home, cases[i][0]),
                                             hn_path_join(*state, home, cases[i][1])),
                            cases[i][2]);
    const char *far = HN_ON_WINDOWS ? "Q:/absent/s.npz" : "/absent/s.npz";
    assert_string_equal(hn_path_relative(*state, far, home), far);
}

static void a_result_does_not_replace_what_it_was_made_from(void **state)
{
    static const char text[] = "<ir_version: 8, opset_import: [\"\" : 17]>"
                               "g (float[2] x) => (float[2] y) { y = Relu(x) }";
    const char *folder = new_folder(*state), *path = hn_path_join(*state, folder, "m.onnxtxt");
    const char *labels = hn_path_join(*state, folder, "labels.txt");
    assert_int_equal(hn_file_write(path, hn_bytes_of(text), (hn_privacy){0}, NULL), HONE_OK);
    assert_int_equal(hn_file_write(labels, hn_bytes_of("cat"), (hn_privacy){0}, NULL), HONE_OK);
    hone_model *model;
    hone_options *options;
    hone_result *result;
    hone_error err;
    assert_int_equal(hone_model_open(&model, path, NULL), HONE_OK);
    assert_int_equal(hone_options_new(&options, NULL), HONE_OK);
    assert_int_equal(hone_options_set(options, "labels", labels, NULL), HONE_OK);
    assert_int_equal(hone_inspect(model, options, &result, NULL), HONE_OK);
    assert_int_equal(hone_model_save(model, labels, options, NULL), HONE_ERROR_ARGUMENT);
    hone_options_free(options);
    hone_model_free(model);
    assert_int_equal(hone_result_save(result, HONE_FORMAT_JSON, path, &err), HONE_ERROR_ARGUMENT);
    assert_non_null(strstr(err.message, "would overwrite an input, the model"));
    assert_int_equal(hone_result_save(result, HONE_FORMAT_JSON, labels, &err), HONE_ERROR_ARGUMENT);
    assert_non_null(strstr(err.message, "would overwrite an input, the labels"));
    hone_result_free(result);

    const hone_file twice[] = {{hn_path_join(*state, folder, "new/r"), HONE_FILE_WRITE, false},
                               {hn_path_join(*state, folder, "new/./r"), HONE_FILE_APPEND, false}};
    assert_int_equal(hone_prepare_files(twice, 2, NULL, &err), HONE_ERROR_ARGUMENT);
    assert_false(hn_path_exists(twice[0].path));
    assert_int_equal(hone_prepare_files(twice + 1, 1, NULL, &err), HONE_OK);
    assert_true(hn_path_exists(twice[0].path));
}

static void a_folder_is_locked_under_any_name_for_as_long_as_the_arena(void **state)
{
    const char *folder = hn_path_join(*state, new_folder(*state), "out");
    for (int round = 0; round < 2; round++) {
        hn_arena *first = hn_arena_new();
        bool busy = true;
        assert_int_equal(hn_folder_lock(first, folder, &busy, NULL), HONE_OK);
        assert_false(busy);
        assert_int_equal(
            hn_folder_lock(*state, hn_path_join(*state, folder, "../out/"), &busy, NULL), HONE_OK);
        assert_true(busy);
        hn_arena_free(first);
        assert_false(hn_path_exists(folder)); /* the lock made it, and it is empty */
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_path_is_told_from_a_folder),
        ARENA_TEST(a_result_does_not_replace_what_it_was_made_from),
        ARENA_TEST(a_folder_is_locked_under_any_name_for_as_long_as_the_arena),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
