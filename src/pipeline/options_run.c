#include "pipeline/setting.h"

static hone_status set_bind(const hn_setting *s)
{
    static const char *const names[] = {"cpu", "device"};
    int index;
    HN_TRY(hn_choose_word(s, names, HN_COUNT(names), &index));
    s->options->run.bind_on_device = index == 1;
    return HONE_OK;
}

const hn_option hn_run_options[] = {
    {"resize", hn_set_integer, HN_FIELD(image.resize), 1, 16384},
    {"scale", hn_set_channel_numbers, HN_FIELD(image.scale), .least = 1},
    {"mean", hn_set_channel_numbers, HN_FIELD(image.mean)},
    {"std", hn_set_channel_numbers, HN_FIELD(image.std), .least = 1},
    {"top", hn_set_integer, HN_FIELD(run.top), 1, 1000000},
    {"bind", .set = set_bind},
    {0},
};
