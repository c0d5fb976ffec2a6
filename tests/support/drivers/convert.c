/* convert [--external] [--clone] LIST: opens and saves the models of a list, each line of which is
 * an input and an output with a tab between. Prints "ok" or the refusal for each. */
#include <stdio.h>

#include "format/format.h"
#include "format/write_guard.h"
#include "ir/clone.h"

static hone_status convert(const char *input, const char *output, hn_save_options options,
                           bool clone, hone_error *err)
{
    hn_model *model;
    HN_TRY(hn_model_open(input, &model, err));
    hn_write_guard guard = {hn_arena_new(), .replacing = HN_REPLACE_ANY};
    hn_guard_model(&guard, model);
    options.guard = hn_guard_for_saving(guard.arena, &guard, output);
    if (clone) {
        hn_model *original = model;
        model = hn_model_clone(original);
        hn_model_free(original);
    }
    hone_status status = hn_model_save(model, output, options, NULL, err);
    hn_model_free(model);
    hn_arena_free(guard.arena);
    return status;
}

int main(int argc, char **argv)
{
    hn_save_options options = {0};
    bool clone = false;
    for (int i = 1; i < argc - 1; i++) {
        options.external_data |= hn_streq(argv[i], "--external");
        clone |= hn_streq(argv[i], "--clone");
    }
    FILE *list = fopen(argv[argc - 1], "r");
    if (!list)
        return 2;
    for (char input[4096], output[4096];
         fscanf(list, " %4095[^\t]\t%4095[^\n]", input, output) == 2;) {
        hone_error err;
        puts(convert(input, output, options, clone, &err) == HONE_OK ? "ok" : err.message);
    }
    return fclose(list) == 0 ? 0 : 2;
}
