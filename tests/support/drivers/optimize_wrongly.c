/* optimize_wrongly MODEL OUTPUT: optimizes with some faulty rules among the real ones, for
 * verification to find, and prints the result document. */
#include <stdio.h>

#include "commands/optimize/optimize.h"
#include "format/format.h"
#include "passes/rules.h"

static const hn_rule faulty_rules[] = {
    {.name = "wrong-if-negative", .from = "Sqrt(Mul(x, x))", .to = "x"},
    {.name = "always-wrong", .from = "Sin(x)", .to = "Cos(x)"},
    /* The standard allows a Cosh of doubles, but ONNX Runtime has none. */
    {.name = "does-not-load",
     .from = "Sinh(x)",
     .to = "Cast<to = 1>(Cosh(Cast<to = 11>(x))) * Tanh(x)"},
    {0},
};

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    hn_arena *arena = hn_arena_new();
    json_t *result = hn_document_new(arena);
    hn_optimize_request request = {.options = {HN_LEVEL_ALL, .extra_rules = faulty_rules}};
    hn_model *model;
    hn_optimized optimized;
    hone_error err;
    hone_status status = hn_model_open_in(arena, argv[1], &model, &err);
    request.model = model;
    if (status == HONE_OK)
        status =
            hn_optimize(hn_bench_new(arena, &hn_default_options, NULL), request, &optimized, &err);
    if (status == HONE_OK) {
        hn_put_optimized(result, &optimized);
        status = hn_model_save(optimized.model, argv[2], (hn_save_options){0}, NULL, &err);
    }
    fputs(status == HONE_OK ? hn_document_print(arena, result) : err.message, stdout);
    hn_arena_free(arena);
    return status != HONE_OK;
}
