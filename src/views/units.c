#include "views/units.h"

#include <math.h>

const char *hn_show_count(const hn_text *out, int64_t count)
{
    if (count < 1000)
        return hn_format(out->arena, "%lld", (long long)count);
    return hn_format(out->arena, "%s,%03d", hn_show_count(out, count / 1000), (int)(count % 1000));
}

const char *hn_show_plural(const hn_text *out, int64_t n, const char *noun)
{
    return hn_format(out->arena, "%s %s%s", hn_show_count(out, n), noun, n == 1 ? "" : "s");
}

const char *hn_show_percent(const hn_text *out, double part, double whole)
{
    double share = 100 * part / whole;
    if (!isfinite(share))
        return "-";
    return share > 0 && share < 0.05 ? "<0.1%" : hn_format(out->arena, "%.1f%%", share);
}

const char *hn_show_whole(const hn_text *out, double value)
{
    return fabs(value) < 0x1p63 ? hn_show_count(out, (int64_t)value) : "-";
}

const char *hn_show_large(const hn_text *out, double value)
{
    static const char *const prefixes[] = {"", " k", " M", " G", " T", " P", " E"};
    size_t power = 0;
    for (; value >= 999.5 && power + 1 < HN_COUNT(prefixes); power++)
        value /= 1000;
    return hn_format(out->arena, "%s%s", hn_show_rounded(out, value), prefixes[power]);
}

const char *hn_show_bytes(const hn_text *out, double value)
{
    return fabs(value) < 0x1p63 ? hn_format_bytes(out->arena, (uint64_t)fmax(value, 0)) : "-";
}

const char *hn_show_milliseconds(const hn_text *out, double time)
{
    if (isnan(time))
        return "-";
    if (time >= 999.5)
        return hn_format(out->arena, "%.2f s", time / 1000);
    if (time < 0.9995)
        return hn_format(out->arena, "%.*f us", time < 0.09995 ? 1 : 0, time * 1000);
    return hn_format(out->arena, "%.*f ms", time < 9.995 ? 2 : time < 99.95 ? 1 : 0, time);
}

const char *hn_show_rounded(const hn_text *out, double value)
{
    return isnan(value) ? "-" : hn_format(out->arena, "%.3g", value);
}

const char *hn_show_cosine(const hn_text *out, double cosine)
{
    /* The allowance keeps the last bits of a sum from showing equal outputs as 0.99999. */
    return isnan(cosine) ? "-" : hn_format(out->arena, "%.5f", floor(cosine * 1e5 + 1e-6) / 1e5);
}

const char *hn_show_decibels(const hn_text *out, double value)
{
    return isnan(value) ? "-" : hn_format(out->arena, "%.1f dB", value);
}

const char *hn_show_share(const hn_text *out, double value)
{
    return hn_show_percent(out, value, 1);
}
