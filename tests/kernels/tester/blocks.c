#include "compute/blocks.h"

#include "kernels/tester/tester.h"

enum { BLOCKS = 2, PARTS = 5 };

/* A second worker arrives while the first is in the middle of a part. */
static struct {
    hk_task *task;
    void *job;
    int preparations, done[BLOCKS][PARTS];
} seen;

static void start_first_worker(void *user, hk_task *task, size_t count, void *job)
{
    (void)user;
    assert_true(count > 1);
    seen.task = task;
    seen.job = job;
    task(job, 0);
}

static void prepare(const void *job, size_t block, uint8_t *memory)
{
    (void)job;
    seen.preparations++;
    *memory = (uint8_t)block;
}

static void work(const void *job, size_t block, size_t part, uint8_t *memory)
{
    (void)job;
    if (seen.done[block][part]++ == 0 && block == 0 && part == 1)
        seen.task(seen.job, 1);
    assert_int_equal(*memory, block);
    *memory = block == 0 && part == PARTS - 1 ? UINT8_MAX : *memory; /* only the helper's */
}

static void a_free_worker_helps_with_the_parts_that_are_left(void **state)
{
    (void)state;
    hk_host two = {NULL, start_first_worker, host.scratch};
    assert_true(hk_run_blocks(&two, (hk_blocks){BLOCKS, PARTS, 1, 1e9, NULL, prepare, work}));
    assert_int_equal(seen.preparations, BLOCKS + 1);
    for (size_t block = 0; block < BLOCKS; block++)
        for (size_t part = 0; part < PARTS; part++)
            assert_int_equal(seen.done[block][part], 1);
    free_arrays();
}

int test_blocks(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_free_worker_helps_with_the_parts_that_are_left)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
