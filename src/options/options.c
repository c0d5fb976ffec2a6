#include "options/options.h"

#include "options/setting.h"

const hn_options hn_default_options = {
    .optimize.level = HN_LEVEL_ALL, .repeat.warmup = -1, .build.max_optim_iterations = 3};

hone_status hn_options_set_at(hn_options *options, hn_arena *arena, hn_given given,
                              const char *place, hone_error *err)
{
    const hn_option *option = given.option;
    if (!*given.value)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "%s%s needs a value", place ? "" : "--",
                       place ? place : option->name);
    hn_options changed = *options;
    char *fields = (char *)&changed;
    hone_status status = option->type->set(
        &(hn_setting){option, &changed, fields + option->offset, arena, given.value, place, err});
    if (status == HONE_ERROR_ARGUMENT && place) /* only hn_refuse_setting() names the place */
        return hn_fail(err, HONE_ERROR_DATA, "%s: %s", place, hn_message(err));
    HN_TRY(status);
    if (option->stated)
        *(bool *)(fields + option->stated) = true;
    HN_PUSH(arena, changed.given, (hn_given){option, hn_strdup(arena, given.value)});
    *options = changed;
    return HONE_OK;
}

hone_status hn_options_set(hn_options *options, hn_arena *arena, const char *name,
                           const char *value, hone_error *err)
{
    const hn_option *option = hn_option_named(name);
    if (option)
        return hn_options_set_at(options, arena, (hn_given){option, value}, NULL, err);
    hn_strings names = {0};
    while ((option = hn_next_option(option)))
        HN_PUSH(arena, names, option->name);
    const char *nearest = hn_nearest(name, names.items, names.count);
    if (nearest)
        return hn_fail(err, HONE_ERROR_ARGUMENT, "unknown option '%s'; did you mean '%s'?", name,
                       nearest);
    return hn_fail(err, HONE_ERROR_ARGUMENT, "unknown option '%s'", name);
}

hn_strings hn_option_values(hn_arena *arena, const hn_options *options, const hn_option *option)
{
    const char *fields = (const char *)options;
    hn_showing s = {option,
                    options,
                    fields + option->offset,
                    (const char *)&hn_default_options + option->offset,
                    option->stated && *(const bool *)(fields + option->stated),
                    .arena = arena};
    if (option->type->show)
        option->type->show(&s);
    return s.values;
}

const char *hn_option_given(const hn_options *options, const char *name)
{
    for (size_t i = options->given.count; i-- > 0;) {
        if (hn_streq(options->given.items[i].option->name, name))
            return options->given.items[i].value;
    }
    return NULL;
}

bool hn_build_compiles(const hn_options *options)
{
    const hn_known_provider *known = hn_known_provider_named(options->target.provider);
    return !options->build.no_compile &&
           (options->build.compile_asked || !known || known->compiles);
}

/* Without room, the next push moves the items and leaves the original's alone. */
#define BORROW(vec) ((vec).capacity = 0)

hn_options hn_options_copy(const hn_options *options)
{
    hn_options copy = *options;
    for (const hn_option *option = NULL; (option = hn_next_option(option));)
        if (option->type->show == hn_show_texts)
            BORROW(*(hn_strings *)((char *)&copy + option->offset));
    BORROW(copy.given);
    BORROW(copy.target.providers);
    BORROW(copy.inputs.sizes.dims);
    BORROW(copy.inputs.sizes.shapes);
    BORROW(copy.optimize.capabilities);
    BORROW(copy.optimize.left_to_runtime);
    BORROW(copy.budget.kinds);
    BORROW(copy.repeat.batch_sizes);
    return copy;
}
