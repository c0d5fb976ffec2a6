#include <stdlib.h>

#include "kernels/tester/tester.h"

extern const hk_variant emulated_avx_vnni, emulated_avx512_vnni;

const hk_variant *variant;
static uint64_t seed;
static void *arrays[64];
static size_t array_count;

void *new_array(size_t bytes)
{
    assert_true(array_count < sizeof arrays / sizeof *arrays);
    return arrays[array_count++] = memset(malloc(bytes ? bytes : 1), 0xFF, bytes); /* NaN */
}

void free_arrays(void)
{
    while (array_count)
        free(arrays[--array_count]);
}

double draw(void)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (double)(seed >> 11) * 0x1p-52 - 1;
}

float *new_floats(size_t count, double mean, double spread)
{
    float *floats = new_array(count * sizeof(float));
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)(mean + spread * draw());
    return floats;
}

/* Backwards, since no task may count on another. */
static void in_parallel(void *user, hk_task *task, size_t count, void *job)
{
    (void)user;
    while (count > 0)
        task(job, --count);
}

static void *scratch(void *user, size_t bytes)
{
    (void)user;
    return new_array(bytes);
}

const hk_host host = {NULL, in_parallel, scratch};

void near(double got, double want, double tolerance, int line)
{
    if (isnan(want) ? !isnan(got) : !(fabs(got - want) <= tolerance))
        fail_msg("%s, line %d: %.9g is not within %g of %.9g", variant->name, line, got, tolerance,
                 want);
}

int main(void)
{
    const hk_variant *all[HK_MOST_VARIANTS + 2];
    size_t usable = hk_usable_variants(all), count = usable;
#ifdef HK_X86
    all[count++] = &emulated_avx_vnni;
    all[count++] = &emulated_avx512_vnni;
#endif
    int failures = 0;
    for (size_t i = 0; i < count; i++) {
        variant = all[i];
        seed = 1;
        print_message("%s%s\n", variant->name, i < usable ? "" : ", emulated");
        failures += test_linear_layers() + test_attention() + test_convolutions() + test_pools();
    }
    return failures + test_blocks();
}
