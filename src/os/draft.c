#include "os/native.h"

enum { NAME_ATTEMPTS = 1000 };

static void discard(void *resource)
{
    hn_draft *draft = resource;
    if (draft->file != -1)
        hn_draft_abandon(draft);
    if (draft->temporary)
        (void)hn_file_remove(draft->temporary, NULL);
}

hone_status hn_draft_take_name(hn_draft *draft, const char *source, hone_error *err)
{
    const char *folder = hn_path_folder(draft->arena, draft->path);
    for (int attempt = 0; !draft->temporary; attempt++) {
        const char *name = hn_path_join(
            draft->arena, folder,
            hn_format(draft->arena, HN_DRAFT_PREFIX "%ld-%d.tmp", hn_process_id(), attempt));
        int failure = source ? hn_file_link(source, name) : hn_draft_create_at(draft, name);
        if (!failure)
            draft->temporary = name;
        else if (!hn_failure_is_taken_name(failure) || attempt == NAME_ATTEMPTS)
            return hn_cannot_write(draft->path, hn_failure_reason(failure), err);
    }
    return HONE_OK;
}

static hn_draft *new_draft(hn_arena *arena, const char *path)
{
    hn_draft *draft = HN_NEW(arena, hn_draft);
    draft->path = hn_strdup(arena, path);
    draft->arena = arena;
    draft->file = -1;
    hn_arena_defer(arena, discard, draft);
    return draft;
}

hone_status hn_draft_open(hn_arena *arena, const char *path, hn_privacy privacy, hn_draft **out,
                          hone_error *err)
{
    *out = NULL;
    HN_TRY(hn_check_writable(path, err));
    HN_TRY(hn_folder_create(hn_path_folder(arena, path), err));
    hn_draft *draft = new_draft(arena, path);
    draft->privacy = privacy;
    HN_TRY(hn_draft_begin(draft, err));
    *out = draft;
    return HONE_OK;
}

static void flush(hn_draft *draft)
{
    hn_draft_append(draft, draft->buffer, draft->buffered);
    draft->buffered = 0;
}

void hn_draft_write(hn_draft *draft, const void *data, size_t size)
{
    draft->size += size;
    if (size > HN_DRAFT_BUFFER_SIZE - draft->buffered)
        flush(draft);
    if (size >= HN_DRAFT_BUFFER_SIZE) {
        hn_draft_append(draft, data, size);
    } else if (size > 0) {
        memcpy(draft->buffer + draft->buffered, data, size);
        draft->buffered += size;
    }
}

uint64_t hn_draft_size(const hn_draft *draft)
{
    return draft->size;
}

static hone_status complete(hn_draft *draft, hone_error *err)
{
    if (draft->file != -1) {
        flush(draft);
        if (!draft->failure)
            HN_TRY(hn_draft_end(draft, err));
    }
    return draft->failure ? hn_cannot_write(draft->path, hn_failure_reason(draft->failure), err)
                          : HONE_OK;
}

static hone_status move_into_place(hn_draft *draft, hone_error *err)
{
    HN_TRY(hn_file_move(draft->temporary, draft->path, err));
    draft->temporary = NULL;
    return HONE_OK;
}

hone_status hn_draft_link(hn_draft *draft, const char *path, hn_draft **out, hone_error *err)
{
    HN_TRY(complete(draft, err));
    hn_draft *linked = new_draft(draft->arena, path);
    *out = hn_draft_take_name(linked, draft->temporary, NULL) == HONE_OK ? linked : NULL;
    return HONE_OK;
}

/* Gives the file that a draft will replace a second name. Some file systems have no links. */
static bool keep_earlier(const hn_draft *draft, const char *name)
{
    (void)hn_file_remove(name, NULL);
    return !hn_file_link(draft->path, name) ||
           (!hn_path_is_folder(draft->path) && hn_file_move(draft->path, name, NULL) == HONE_OK);
}

hone_status hn_draft_publish_all(hn_draft *const *drafts, size_t count, hone_error *err)
{
    const char **earlier = HN_ARRAY(drafts[0]->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        HN_TRY(complete(drafts[i], err));
        earlier[i] = hn_format(drafts[0]->arena, "%s.old", drafts[i]->temporary);
    }
    hone_status status = HONE_OK;
    size_t tried = 0;
    for (; tried < count && status == HONE_OK; tried++) {
        if (tried + 1 == count || !keep_earlier(drafts[tried], earlier[tried]))
            earlier[tried] = NULL;
        status = move_into_place(drafts[tried], err);
    }
    /* A failure undoes the steps, the last one first. */
    while (tried-- > 0) {
        const hn_draft *draft = drafts[tried];
        if (status != HONE_OK && earlier[tried] &&
            hn_file_move(earlier[tried], draft->path, NULL) != HONE_OK)
            break;
        if (earlier[tried]) /* a rename between two links to one file leaves both */
            (void)hn_file_remove(earlier[tried], NULL);
        else if (status != HONE_OK && !draft->temporary)
            (void)hn_file_remove(draft->path, NULL);
    }
    return status;
}

hone_status hn_draft_publish(hn_draft *draft, hone_error *err)
{
    return hn_draft_publish_all(&draft, 1, err);
}

hone_status hn_file_write(const char *path, hn_bytes content, hn_privacy privacy, hone_error *err)
{
    hn_arena *scratch = hn_arena_new();
    hn_draft *draft;
    hone_status status = hn_draft_open(scratch, path, privacy, &draft, err);
    if (status == HONE_OK) {
        hn_draft_write(draft, content.data, content.size);
        status = hn_draft_publish(draft, err);
    }
    hn_arena_free(scratch);
    return status;
}

static bool same_bytes(const char *a, const char *b)
{
    hn_arena *scratch = hn_arena_new();
    const hn_mapping *first, *second;
    bool same = hn_file_map(scratch, a, &first, NULL) == HONE_OK &&
                hn_file_map(scratch, b, &second, NULL) == HONE_OK &&
                hn_bytes_equal(first->bytes, second->bytes);
    hn_arena_free(scratch);
    return same;
}

bool hn_file_share(const char *path, const char *source, bool may_link)
{
    hn_file_info own = hn_path_info(path), other = hn_path_info(source);
    if (own.kind == HN_NO_FILE || other.kind != HN_REGULAR_FILE || own.size != other.size)
        return false;
    if (hn_path_same_file(path, source))
        return true;
    hn_arena *scratch = hn_arena_new();
    hn_draft *clone, *linked = new_draft(scratch, path);
    const char *real = hn_path_resolve(scratch, source);
    bool shares;
    if (hn_draft_open(scratch, path, (hn_privacy){0}, &clone, NULL) == HONE_OK &&
        hn_draft_clone(clone, source))
        shares = same_bytes(path, source) && hn_draft_publish(clone, NULL) == HONE_OK;
    else
        shares = may_link && real && hn_privacy_is_same(path, source) && same_bytes(path, source) &&
                 hn_draft_take_name(linked, real, NULL) == HONE_OK &&
                 move_into_place(linked, NULL) == HONE_OK;
    hn_arena_free(scratch);
    return shares;
}
