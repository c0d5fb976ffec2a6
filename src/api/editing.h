/* What the calls of graph.h share. */
#ifndef HN_API_EDITING_H
#define HN_API_EDITING_H

#include "api/handles.h"
#include "edit/editor.h"

static inline hn_editor *hn_editor_of(hone_model *model)
{
    if (!model->editor)
        model->editor = hn_editor_new(model, model->arena, model->current);
    return model->editor;
}

hone_status hn_check_dtype(int type, hone_error *err);

/* Checks and copies a tensor as the public calls take it. */
hone_status hn_tensor_from_caller(hn_arena *arena, const char *name, int type, const int64_t *dims,
                                  size_t rank, hn_bytes data, const hn_tensor **out,
                                  hone_error *err);

/* Requires a result and empties it. */
#define HN_CLEAR(result, err)    \
    do {                         \
        HN_REQUIRE(result, err); \
        *(result) = 0;           \
    } while (0)

/* Fails for a name that is NULL or empty. */
#define HN_REQUIRE_NAME(name, err)                                                            \
    do {                                                                                      \
        HN_REQUIRE(name, err);                                                                \
        if (!*(name))                                                                         \
            return hn_fail((err), HONE_ERROR_ARGUMENT, "%s: `%s` is empty", __func__, #name); \
    } while (0)

/* Fails if a list that is not empty is NULL, or holds a NULL. */
#define HN_REQUIRE_EACH(list, count, err)         \
    for (size_t each = 0; each < (count); each++) \
        if (!(list) || !(list)[each])             \
    return hn_fail((err), HONE_ERROR_ARGUMENT, "%s: `%s[%zu]` is NULL", __func__, #list, each)

/* A list for the caller, who gives it to hone_free(). */
static inline void *hn_gift_list(const void *pointers, size_t count)
{
    void *gift = hn_gift_new((count + 1) * sizeof(void *));
    return count ? memcpy(gift, pointers, count * sizeof(void *)) : gift;
}

#endif
