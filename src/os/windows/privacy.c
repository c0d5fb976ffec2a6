#include "os/privacy.h"

#include "os/windows/windows.h"

#include <sddl.h>
#include <stdlib.h>

#include "base/map.h"

typedef union {
    TOKEN_USER token;
    BYTE room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} user;

static PSID this_user(user *found)
{
    HANDLE token;
    DWORD size;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return NULL;
    bool known = GetTokenInformation(token, TokenUser, found, sizeof *found, &size);
    CloseHandle(token);
    return known ? found->token.User.Sid : NULL;
}

PSECURITY_DESCRIPTOR hn_private_security(void)
{
    user found;
    PSID own = this_user(&found);
    char *name, rules[320];
    if (!own || !ConvertSidToStringSidA(own, &name))
        return NULL;
    /* All rights for the user and the system, and none inherited. */
    (void)snprintf(rules, sizeof rules, "D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)", name);
    LocalFree(name);
    PSECURITY_DESCRIPTOR made = NULL;
    ConvertStringSecurityDescriptorToSecurityDescriptorA(rules, SDDL_REVISION_1, &made, NULL);
    return made;
}

/* The caller frees it. NULL if the file is not there, or has no permissions. */
static PSECURITY_DESCRIPTOR security_of(HANDLE file)
{
    const SECURITY_INFORMATION parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    DWORD size = 0;
    GetKernelObjectSecurity(file, parts, NULL, 0, &size);
    void *security = size ? calloc(1, size) : NULL;
    if (security && GetKernelObjectSecurity(file, parts, security, size, &size))
        return security;
    free(security);
    return NULL;
}

static PSECURITY_DESCRIPTOR security_at(const char *path)
{
    wchar_t wide[HN_LONGEST_PATH];
    hn_file_kind kind = hn_path_info(path).kind;
    HANDLE file = kind == HN_REGULAR_FILE || kind == HN_FOLDER
                      ? hn_open_existing(hn_verbatim(path, wide), READ_CONTROL, 0)
                      : INVALID_HANDLE_VALUE;
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    PSECURITY_DESCRIPTOR security = security_of(file);
    CloseHandle(file);
    return security;
}

static bool is_everybody(PSID reader)
{
    return IsWellKnownSid(reader, WinWorldSid) || IsWellKnownSid(reader, WinBuiltinUsersSid) ||
           IsWellKnownSid(reader, WinAuthenticatedUserSid);
}

/* Those who can read any file of this user's anyway. */
static bool is_insider(PSID reader, PSID own)
{
    return (own && EqualSid(reader, own)) || IsWellKnownSid(reader, WinLocalSystemSid) ||
           IsWellKnownSid(reader, WinBuiltinAdministratorsSid) ||
           IsWellKnownSid(reader, WinCreatorOwnerRightsSid);
}

/* All other readers together count as the group. It frees `security`. */
static hn_privacy privacy_from(PSECURITY_DESCRIPTOR security)
{
    BOOL present = FALSE, defaulted;
    PACL list = NULL;
    if (security)
        GetSecurityDescriptorDacl(security, &present, &list, &defaulted);
    bool is_open = !present || !list, denies = false;
    uint32_t group = 0;
    user found;
    PSID own = this_user(&found);
    void *entry;
    for (DWORD i = 0; present && list && GetAce(list, i, &entry); i++) {
        ACCESS_ALLOWED_ACE *rule = entry; /* one that denies is laid out alike */
        PSID reader = &rule->SidStart;
        if (rule->Header.AceType > ACCESS_DENIED_ACE_TYPE ||
            rule->Header.AceFlags & INHERIT_ONLY_ACE ||
            !(rule->Mask & (FILE_READ_DATA | GENERIC_READ | GENERIC_ALL)) ||
            is_insider(reader, own))
            continue;
        denies |= rule->Header.AceType == ACCESS_DENIED_ACE_TYPE;
        is_open |= is_everybody(reader);
        group += (uint32_t)hn_hash(reader, GetLengthSid(reader), rule->Header.AceType);
    }
    free(security);
    return is_open && !denies ? (hn_privacy){0}
                              : (hn_privacy){group ? HN_GROUP_READS : HN_OWNER_READS, group};
}

hn_privacy hn_privacy_of(const char *path)
{
    return privacy_from(security_at(path));
}

bool hn_privacy_is_same(const char *a, const char *b)
{
    void *first = security_at(a), *second = security_at(b);
    DWORD size = first ? GetSecurityDescriptorLength(first) : 0;
    bool same = first && second && size == GetSecurityDescriptorLength(second) &&
                memcmp(first, second, size) == 0;
    free(first);
    free(second);
    return same;
}

/* A new file inherits its folder's permissions. They stay unless they let in more readers. */
void hn_privacy_apply(hn_privacy privacy, HANDLE file, const char *replaced)
{
    PSECURITY_DESCRIPTOR earlier = security_at(replaced);
    if (earlier)
        SetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, earlier);
    free(earlier);
    hn_privacy own = privacy_from(security_of(file));
    if (hn_privacy_join(privacy, own).readers == own.readers)
        return;
    PSECURITY_DESCRIPTOR strict = hn_private_security();
    if (strict)
        SetKernelObjectSecurity(
            file, DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION, strict);
    LocalFree(strict);
}

void hn_privacy_apply_to(hn_privacy privacy, const char *path, const char *replaced)
{
    wchar_t wide[HN_LONGEST_PATH];
    HANDLE file = hn_open_existing(hn_verbatim(path, wide), READ_CONTROL | WRITE_DAC,
                                   FILE_FLAG_OPEN_REPARSE_POINT);
    if (file == INVALID_HANDLE_VALUE)
        return;
    hn_privacy_apply(privacy, file, replaced);
    CloseHandle(file);
}
