#include "runtime/load_error.h"

#include "base/number.h"

#define TAG "hone_node_"

const char *hn_node_tag(hn_arena *arena, size_t index)
{
    return hn_format(arena, TAG "%zu_", index);
}

size_t hn_tagged_node(const char *text, size_t count)
{
    const char *tag = strstr(text, TAG);
    int64_t index;
    const char *end = tag ? hn_read_int(tag + strlen(TAG), &index) : NULL;
    return end && *end == '_' && (uint64_t)index < count ? (size_t)index : SIZE_MAX;
}

static const char *untagged(hn_arena *arena, const char *message, hn_node *const *nodes,
                            size_t count)
{
    hn_text text = {.arena = arena};
    for (size_t index; (index = hn_tagged_node(message, count)) != SIZE_MAX;) {
        const char *tag = strstr(message, TAG);
        hn_text_append(&text, message, (size_t)(tag - message));
        hn_text_add(&text, *nodes[index]->name ? nodes[index]->name : nodes[index]->op_type);
        message = strchr(tag + strlen(TAG), '_') + 1;
    }
    hn_text_add(&text, message);
    return hn_text_string(&text);
}

hn_load_error hn_load_error_read(hn_arena *arena, const char *message, hn_node *const *nodes,
                                 size_t count)
{
    size_t index = hn_tagged_node(message, count);
    /* For an operator that it does not know, the runtime may give only "domain:Name(-1)". */
    for (size_t i = 0; index == SIZE_MAX && i < count; i++) {
        if (!nodes[i]->schema &&
            strstr(message, hn_format(arena, "%s:%s(-1)", nodes[i]->domain, nodes[i]->op_type)))
            index = i;
    }
    bool lacks_kernel = strstr(message, "Could not find an implementation") ||
                        strstr(message, "is not a registered") ||
                        strstr(message, "No Op registered");
    return (hn_load_error){untagged(arena, message, nodes, count), index, lacks_kernel};
}
