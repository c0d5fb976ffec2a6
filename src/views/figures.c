#include "views/figures.h"

#include <math.h>

const char *hn_show_whole(const hn_text *out, double value)
{
    return fabs(value) < 0x1p63 ? hn_show_count(out, (int64_t)value) : "-";
}

const char *hn_show_size(const hn_text *out, double value)
{
    return fabs(value) < 0x1p63 ? hn_show_bytes(out, (int64_t)value) : "-";
}

const char *hn_show_large(const hn_text *out, double value)
{
    static const char *const prefixes[] = {"", " k", " M", " G", " T", " P", " E"};
    size_t power = 0;
    for (; value >= 999.5 && power + 1 < HN_COUNT(prefixes); power++)
        value /= 1000;
    return hn_format(out->arena, "%s%s", hn_show_rounded(out, value), prefixes[power]);
}

const char *hn_show_percent(const hn_text *out, double part, double whole)
{
    double share = 100 * part / whole;
    if (!isfinite(share))
        return "-";
    return share > 0 && share < 0.05 ? "<0.1%" : hn_format(out->arena, "%.1f%%", share);
}

const char *hn_show_change(const hn_text *out, double from, double to)
{
    double change = 100 * (to - from) / from;
    if (from == to || !isfinite(change))
        return from == to ? "same" : "";
    if (fabs(change) < 0.05)
        return "about the same";
    if (to >= 10 * from)
        return hn_format(out->arena, "%.0fx", to / from);
    if (change < -99.9)
        return to > 0 ? "-99.9%" : "-100%";
    return hn_format(out->arena, "%+.*f%%", fabs(change) < 9.95 || change < -99 ? 1 : 0, change);
}

const hn_figure hn_model_figures[] = {
    {"Size", NULL, "bytes", hn_show_size, true},
    {"Nodes", NULL, "node_count", hn_show_whole, true},
    {"Parameters", NULL, "parameter_count", hn_show_whole, false},
    {"FLOPs", "work", "flops", hn_show_large, false},
    {0},
};

double hn_figure_value(const hn_figure *figure, const json_t *summary)
{
    const json_t *holder = figure->within ? hn_get(summary, figure->within) : summary;
    double value = hn_get_real(holder, figure->key);
    return value == 0 && hn_get_int(holder, "uncounted_nodes") ? NAN : value;
}

const char *hn_show_figure(const hn_text *out, const hn_figure *figure, const json_t *summary)
{
    return figure->show(out, hn_figure_value(figure, summary));
}

const char *hn_show_precision(const json_t *summary)
{
    return hn_get(summary, "precision") ? hn_get_string(summary, "precision") : "-";
}

const char *hn_show_assumed_sizes(const hn_text *out, const json_t *summary)
{
    hn_text sizes = {.arena = out->arena};
    json_t *assumed = hn_get(hn_get(summary, "work"), "assumed_sizes"), *size;
    const char *name;
    json_object_foreach (assumed, name, size)
        hn_text_printf(&sizes, "%s%s=%lld", sizes.size ? ", " : "", name,
                       (long long)json_integer_value(size));
    return hn_text_string(&sizes);
}
