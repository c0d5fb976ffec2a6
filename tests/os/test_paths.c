#include "os/native.h"
#include "os/temporary.h"
#include "support/files.h"

static void paths_split(void **state)
{
    assert_string_equal(hn_path_stem(*state, "a.b/c.d.onnx"), "c.d");
    assert_string_equal(hn_path_stem(*state, ".hidden"), ".hidden");
    assert_string_equal(hn_path_folder(*state, "/c"), "/");
    assert_string_equal(hn_path_folder(*state, "c"), ".");
    assert_string_equal(hn_path_join(*state, "a/", "c"), "a/c");
}

static void names_that_windows_reserves_are_known(void **state)
{
    (void)state;
    const char *reserved[] = {"CON",     "w/nul.bin", "aux .a.b", "Com1/w",
                              "w\\LPT9", "conout$",   "m:w"};
    const char *ordinary[] = {"config", "w.con", "com10", "comb", "con_1.bin", "./w", ""};
    for (size_t i = 0; i < HN_COUNT(reserved); i++) {
        assert_true(hn_path_is_reserved(reserved[i]));
        assert_false(hn_path_is_reserved(ordinary[i]));
    }
}

static size_t count_names(hn_arena *arena, const char *folder)
{
    hn_strings names;
    assert_int_equal(hn_folder_list(arena, folder, &names, NULL), HONE_OK);
    return names.count;
}

static void assert_file_holds(const char *path, const char *content)
{
    hn_arena *arena = hn_arena_new();
    const hn_mapping *file;
    assert_int_equal(hn_file_map(arena, path, &file, NULL), HONE_OK);
    assert_string_equal(hn_string_from(arena, file->bytes), content);
    hn_arena_free(arena);
}

static void a_draft_replaces_a_file_only_when_published(void **state)
{
    const char *folder = new_folder(*state);
    const char *path = hn_path_join(*state, folder, "file");
    assert_int_equal(hn_file_write(path, hn_bytes_of("old"), (hn_privacy){0}, NULL), HONE_OK);
    for (int publish = 0; publish <= 1; publish++) {
        hn_arena *scratch = hn_arena_new();
        hn_draft *draft;
        assert_int_equal(hn_draft_open(scratch, path, (hn_privacy){0}, &draft, NULL), HONE_OK);
        hn_draft_write(draft, "new", 3);
        if (publish)
            assert_int_equal(hn_draft_publish(draft, NULL), HONE_OK);
        hn_arena_free(scratch);
        assert_file_holds(path, publish ? "new" : "old");
        assert_int_equal(count_names(*state, folder), 1);
    }
}

static void a_mapped_file_keeps_its_bytes_while_it_is_replaced_or_removed(void **state)
{
    const char *folder = new_folder(*state);
    const char *inner = hn_path_join(*state, folder, "inner");
    const char *paths[] = {new_file(*state, folder, "a"), new_file(*state, folder, "b"),
                           new_file(*state, inner, "c")};
    hn_arena *mapped = hn_arena_new();
    const hn_mapping *files[3];
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(hn_file_map(mapped, paths[i], &files[i], NULL), HONE_OK);

    assert_int_equal(hn_file_write(paths[0], hn_bytes_of("new"), (hn_privacy){0}, NULL), HONE_OK);
    assert_int_equal(hn_file_remove(paths[1], NULL), HONE_OK);
    hn_remove_tree(inner);
    assert_file_holds(paths[0], "new");
    assert_false(hn_path_exists(paths[1]) || hn_path_exists(inner));
    for (size_t i = 0; i < 3; i++) {
        assert_false(hn_mapping_is_current(files[i]));
        assert_int_equal(files[i]->bytes.data[0], 'a' + i);
    }
    hn_arena_free(mapped);
    assert_int_equal(count_names(*state, folder), 1);
}

static void a_file_a_place_and_an_entry_differ(void **state)
{
    const char *folder = new_folder(*state);
    const char *file = new_file(*state, folder, "file");
    const char *other = hn_path_join(*state, folder, "other");
    const char *other_again = hn_path_join(*state, folder, "./other");
    assert_false(hn_path_same_file(other, other_again)); /* there is none yet */
    assert_true(hn_path_same_place(other, other_again));
    assert_false(hn_path_same_place(other, file));

    assert_int_equal(hn_file_link(file, other), 0);
    assert_true(hn_path_same_file(other, file));
    assert_false(hn_path_same_entry(other, file));
    assert_true(hn_path_same_entry(other, other_again));
}

static void a_folder_is_searched_by_prefix(void **state)
{
    const char *folder = new_folder(*state);
    const char *second = new_file(*state, folder, "lib2"),
               *first = new_file(*state, folder, "lib1");
    const char *file = new_file(*state, folder, "zlib");
    hn_strings found = {0};
    hn_folder_find(*state, folder, "lib", &found);
    hn_folder_find(*state, file, "", &found); /* which is no folder */
    assert_int_equal(found.count, 2);
    assert_string_equal(found.items[0], first);
    assert_string_equal(found.items[1], second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(paths_split),
        ARENA_TEST(a_draft_replaces_a_file_only_when_published),
        ARENA_TEST(names_that_windows_reserves_are_known),
        ARENA_TEST(a_mapped_file_keeps_its_bytes_while_it_is_replaced_or_removed),
        ARENA_TEST(a_file_a_place_and_an_entry_differ),
        ARENA_TEST(a_folder_is_searched_by_prefix),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
