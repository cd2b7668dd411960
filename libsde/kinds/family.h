/* Families. A family is a SUM group of counters that it makes itself, one for each value of a key.
 * The details of its definition are the key, of at most SDEI_MAX_KEY bytes. */
#pragma once

#include "kinds/group.h"

#define SDEI_SHARED_VALUE "..." /* in the name of the member that has all the other values */
#define SDEI_SHARED_SUFFIX "{" SDEI_SHARED_VALUE "}"

/* One value that has had a member. It is never freed. */
struct sdei_family_entry {
    _Atomic(struct sdei_membership *) link; /* set under the registry lock; NULL until it joins */
    const char *value;                      /* constant */
};

/* Written under the registry lock, but for `limit`. Any thread reads it with no lock. */
struct sdei_family {
    struct sdei_group group;
    struct sdei_table by_value;
    struct sdei_family_entry shared;
    _Atomic size_t limit;
    bool has_new_key; /* the latest registration changed it */
    char key[SDEI_MAX_KEY + 1];
};

extern const struct sdei_kind sdei_family_kind;

/* A tool has asked for a placeholder that is named like a member of `sum`, which need not be
 * registered yet. The caller holds the registry lock. */
void sdei_family_await(struct sdei_event *sum, struct sdei_event *member);

/* Whether the event is such a placeholder, and its value is known not to have been counted: the
 * family is there, and has shared no values. */
bool sdei_family_lacks(const struct sdei_event *member);

/* In all the rest, a NULL value stands for the shared member. */

/* Returns the value's member, or NULL if one has to be made first. A new value in a full family
 * gets the shared one, and `*value` is then set to NULL. Lock-free and signal-safe. */
struct sdei_event *sdei_family_find(const struct sdei_family *family, const char **value);

/* Writes the member's name into SDEI_MAX_NAME + 1 bytes. Returns its length, or 0 if it would be
 * too long. */
size_t sdei_family_name_member(const struct sdei_family *family, const char *value, char *name);

/* The caller of these two holds the registry lock. The second returns NULL if memory is out. */
bool sdei_family_is_full(const struct sdei_family *family);
struct sdei_family_entry *sdei_family_obtain_entry(struct sdei_family *family, const char *value);
