#include "options/setting.h"

static hone_status set_bind(const hn_setting *s)
{
    static const char *const names[] = {"cpu", "device"};
    int index;
    HN_TRY(hn_choose_word(s, names, HN_COUNT(names), &index));
    s->options->run.bind_on_device = index == 1;
    return HONE_OK;
}

static hone_status set_color(const hn_setting *s)
{
    static const char *const names[] = {"rgb", "bgr", "gray", "yuv"};
    int index;
    HN_TRY(hn_choose_word(s, names, HN_COUNT(names), &index));
    s->options->image.color = (hn_color)(HN_RGB + index);
    return HONE_OK;
}

static hone_status set_layout(const hn_setting *s)
{
    static const char *const names[] = {"nchw", "nhwc"};
    int index;
    HN_TRY(hn_choose_word(s, names, HN_COUNT(names), &index));
    s->options->image.layout = (hn_layout)(HN_CHANNELS_FIRST + index);
    return HONE_OK;
}

static hone_status set_stretch(const hn_setting *s)
{
    static const char *const names[] = {"linear", "nearest", "cubic", "fant"};
    int index;
    HN_TRY(hn_choose_word(s, names, HN_COUNT(names), &index));
    s->options->image.stretch = true;
    s->options->image.filter = (hn_filter)index;
    return HONE_OK;
}

bool hn_is_gpu_choice(const char *name, const char *value)
{
    return hn_streq(name, "device") &&
           (hn_streq(value, HN_ANY_GPU) || hn_streq(value, HN_FAST_GPU) ||
            hn_streq(value, HN_FRUGAL_GPU));
}

static hone_status add_variation(const hn_setting *s)
{
    static const char *const names[] = {"device", "ep", "bind", "color", "layout", "threads"};
    const char *equals = strchr(s->value, '=');
    if (!equals)
        return hn_refuse_setting(s, "a flag and its values, such as color=rgb,bgr");
    hn_setting part = *s;
    part.value = hn_format(s->arena, "%.*s", (int)(equals - s->value), s->value);
    int index;
    HN_TRY(hn_choose_word(&part, names, HN_COUNT(names), &index));
    hn_variation *variation = HN_NEW(s->arena, hn_variation);
    *variation = (hn_variation){names[index], .earlier = s->options->run.variations};
    for (const hn_variation *other = variation->earlier; other; other = other->earlier)
        if (other->name == variation->name)
            return hn_fail(s->err, HONE_ERROR_ARGUMENT,
                           "--each %s is given twice; put its values in one list", other->name);
    part.value = equals + 1;
    part.field = &variation->values;
    HN_TRY(hn_add_names(&part));
    if (variation->values.count == 0)
        return hn_refuse_setting(s, "a flag and its values, such as color=rgb,bgr");
    for (size_t i = 0; i < variation->values.count; i++) {
        const char *value = variation->values.items[i];
        hn_options tried = hn_default_options;
        if (!hn_streq(value, HN_UNVARIED) && !hn_is_gpu_choice(variation->name, value))
            HN_TRY(hn_options_set(&tried, s->arena, variation->name, value, s->err));
    }
    s->options->run.variations = variation;
    return HONE_OK;
}

const hn_option hn_run_options[] = {
    {"each", .set = add_variation},
    {"resize", hn_set_integer, HN_FIELD(image.resize), 1, 16384},
    {"scale", hn_set_channel_numbers, HN_FIELD(image.scale), .least = 1},
    {"mean", hn_set_channel_numbers, HN_FIELD(image.mean)},
    {"std", hn_set_channel_numbers, HN_FIELD(image.std), .least = 1},
    {"top", hn_set_integer, HN_FIELD(run.top), 1, 1000000},
    {"bind", .set = set_bind},
    {"color", .set = set_color},
    {"stretch", .set = set_stretch},
    {"keep-levels", hn_set_switch, HN_FIELD(image.keep_levels)},
    {"layout", .set = set_layout},
    {"elements", hn_set_switch, HN_FIELD(run.elements)},
    {"every-iteration", hn_set_switch, HN_FIELD(run.every_iteration)},
    {"all-figures", hn_set_switch, HN_FIELD(run.all_figures)},
    {0},
};
