/* What is particular to paths and files on Windows. */
#include "os/stamp.h"
#include "os/system.h"
#include "os/temporary.h"
#include "os/windows/windows.h"
#include "support/files.h"

static void a_path_splits_at_either_slash_and_not_within_its_root(void **state)
{
    static const char *const cases[][3] = {
        {"a\\b/c", "a\\b", "c"},
        {"a/b\\c", "a/b", "c"},
        {"C:\\m", "C:\\", "m"},
        {"C:\\", "C:\\", ""},
        {"C:m", "C:", "m"},
        {"\\\\host\\share\\m", "\\\\host\\share\\", "m"},
        {"//host/share", "//host/share", ""},
        {"\\\\?\\C:\\m", "\\\\?\\C:\\", "m"},
        {"\\\\?\\UNC\\host\\share\\m", "\\\\?\\UNC\\host\\share\\", "m"},
    };
    for (size_t i = 0; i < HN_COUNT(cases); i++) {
        assert_string_equal(hn_path_folder(*state, cases[i][0]), cases[i][1]);
        assert_string_equal(hn_path_name(cases[i][0]), cases[i][2]);
    }
    assert_string_equal(hn_path_join(*state, "a", "b"), "a\\b");
    assert_string_equal(hn_path_join(*state, "C:/a", "b"), "C:/a/b");
    assert_string_equal(hn_path_join(*state, "C:", "b"), "C:b");
}

static void a_path_turns_verbatim_and_back(void **state)
{
    static const char *const cases[][3] = {
        {"C:/a/../\xC3\xA9.", "\\\\?\\C:\\\xC3\xA9", "C:\\\xC3\xA9"},
        {"//host/share/a/./m", "\\\\?\\UNC\\host\\share\\a\\m", "\\\\host\\share\\a\\m"},
        {"\\\\?\\C:\\m", "\\\\?\\C:\\m", "C:\\m"},
    };
    wchar_t wide[HN_LONGEST_PATH];
    for (size_t i = 0; i < HN_COUNT(cases); i++) {
        assert_string_equal(hn_narrow(*state, hn_verbatim(cases[i][0], wide)), cases[i][1]);
        assert_string_equal(hn_narrow(*state, hn_plain(wide)), cases[i][2]);
    }
}

static void case_and_final_dots_make_no_other_place(void **state)
{
    const char *folder = new_folder(*state);
    const char *small = hn_path_join(*state, folder, "out\\\xC3\xA9.onnx");
    const char *capital = hn_path_join(*state, folder, "OUT/\xC3\x89.ONNX.");
    assert_true(hn_path_same_place(small, capital)); /* before there is a file */
    assert_true(hn_path_is_within(capital, hn_path_join(*state, folder, "Out")));
    assert_false(hn_path_same_place(small, hn_path_join(*state, folder, "out\\e.onnx")));
    new_file(*state, "", small);
    assert_true(hn_path_same_entry(small, capital));
}

static void a_path_may_be_longer_than_260_characters(void **state)
{
    const char *top = new_folder(*state), *folder = top;
    for (int i = 0; i < 6; i++)
        folder = hn_path_join(*state, folder, hn_format(*state, "%070d", i));
    const char *path = new_file(*state, folder, "\xE6\xA8\xA1");
    assert_string_equal(hn_path_resolve(*state, path), path);
    assert_string_equal(hn_path_for_library(*state, path), hn_format(*state, "\\\\?\\%s", path));
    assert_string_equal(hn_path_for_library(*state, top), top);
    hn_strings names;
    assert_int_equal(hn_folder_list(*state, folder, &names, NULL), HONE_OK);
    assert_string_equal(names.items[0], "\xE6\xA8\xA1");
    hn_remove_tree(top);
    assert_false(hn_path_exists(top));
}

static void a_device_is_neither_read_nor_replaced(void **state)
{
    const hn_mapping *file;
    hone_error err;
    assert_int_equal(hn_file_map(*state, "CON", &file, &err), HONE_ERROR_IO);
    assert_string_equal(err.message, "cannot read 'CON': it is not a regular file");
    assert_int_equal(hn_file_write("nul", hn_bytes_of("x"), (hn_privacy){0}, &err), HONE_ERROR_IO);
    assert_string_equal(err.message, "cannot write 'nul': it is not a regular file");
}

static void a_file_that_another_program_holds_stays(void **state)
{
    const char *folder = new_folder(*state), *path = new_file(*state, folder, "table.csv");
    HANDLE held = CreateFileW(hn_wide(*state, path), GENERIC_READ, FILE_SHARE_READ, NULL,
                              OPEN_EXISTING, 0, NULL);
    hone_error err;
    assert_int_equal(hn_file_write(path, hn_bytes_of("x"), (hn_privacy){0}, &err), HONE_ERROR_IO);
    assert_non_null(strstr(err.message, "another program has it open"));
    assert_true(CloseHandle(held));
    assert_int_equal(hn_path_info(path).size, strlen("table.csv"));
    hn_strings names;
    assert_int_equal(hn_folder_list(*state, folder, &names, NULL), HONE_OK);
    assert_int_equal(names.count, 1);
}

static void a_stamp_ends_with_a_write_a_rename_or_a_copy(void **state)
{
    const char *folder = new_folder(*state), *other = hn_path_join(*state, new_folder(*state), "a");
    const char *path = new_file(*state, folder, "a"), *moved = hn_path_join(*state, folder, "b");
    assert_true(hn_is_as_stamped(path));
    assert_true(CopyFileW(hn_wide(*state, path), hn_wide(*state, other), TRUE));
    assert_false(hn_is_as_stamped(other));
    assert_int_equal(hn_file_move(path, moved, NULL), HONE_OK);
    assert_false(hn_is_as_stamped(moved));
    FILE *file;
    assert_int_equal(hn_open_to_append(new_file(*state, folder, "a"), &file, NULL), HONE_OK);
    assert_true(fputs("\n", file) >= 0 && fclose(file) == 0);
    assert_int_equal(hn_path_info(path).size, 2); /* with no carriage return */
    assert_false(hn_is_as_stamped(path));
}

static void what_is_made_from_a_private_file_is_private(void **state)
{
    const char *folder = new_folder(*state), *path = hn_path_join(*state, folder, "secret");
    assert_int_equal(hn_privacy_of(folder).readers, HN_OWNER_READS);
    assert_int_not_equal(hn_privacy_of(hn_program_path(*state)).readers, HN_OWNER_READS);
    const char *open = hn_format(*state, "%s-%ld", hn_program_path(*state), hn_process_id());
    assert_int_equal(hn_file_write(path, hn_bytes_of("x"), hn_privacy_of(folder), NULL), HONE_OK);
    assert_int_equal(hn_file_write(open, hn_bytes_of("x"), hn_privacy_of(path), NULL), HONE_OK);
    int made = (int)hn_privacy_of(open).readers;
    new_file(*state, "", open);
    int replaced = (int)hn_privacy_of(open).readers;
    assert_int_equal(hn_file_remove(open, NULL), HONE_OK);
    assert_int_equal(made, HN_OWNER_READS);
    assert_int_equal(replaced, HN_OWNER_READS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_path_splits_at_either_slash_and_not_within_its_root),
        ARENA_TEST(a_path_turns_verbatim_and_back),
        ARENA_TEST(case_and_final_dots_make_no_other_place),
        ARENA_TEST(a_path_may_be_longer_than_260_characters),
        ARENA_TEST(a_device_is_neither_read_nor_replaced),
        ARENA_TEST(a_file_that_another_program_holds_stays),
        ARENA_TEST(a_stamp_ends_with_a_write_a_rename_or_a_copy),
        ARENA_TEST(what_is_made_from_a_private_file_is_private),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
