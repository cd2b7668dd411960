/* A share is a threshold on a created counter whose calls only one thread, its owner, can make.
 *
 * A running share is charged its owner's increments. The earliest running share of a counter, the
 * primary, is also charged those of threads that have no running share. A private share stands
 * apart from that: it is never the primary, and takes nothing from it. Crossings become owed
 * calls, which the owner pays inside its next increment or when asked to.
 */
#pragma once

#include "kinds/event.h"

struct sdei_share;

struct sdei_share_ops {
    /* Makes one call, on the owner. `address` is NULL unless the owner's increment crossed.
     * Returns false if it could not, and the call stays owed. */
    bool (*call)(void *client, void *address);
    /* Whether an increment on the owner may make calls now. If not, they stay owed. */
    bool (*may_call)(void);
    /* Another thread has added to what is owed. It may be in a signal handler. */
    void (*owed_elsewhere)(void *client);
};

/* A threshold and how far it has got. A paused share can be given another. */
struct sdei_progress {
    uint64_t period;
    uint64_t distance; /* to the next mark */
    uint64_t owed;
    uint64_t rank; /* the earliest armed is the lowest */
};

/* Opens a paused share for the calling thread. The event need not be a counter yet. Shares are
 * recycled but never freed, and late notices may still name a closed share's `client`. */
struct sdei_status sdei_share_open(struct sdei_event *event, bool is_private,
                                   const struct sdei_share_ops *ops, void *client,
                                   struct sdei_share **share);

/* Calls still owed are counted as dropped. */
void sdei_share_close(struct sdei_share *share);

/* The share is paused. After an unload, it owes nothing until the next load. */
void sdei_share_load(struct sdei_share *share, struct sdei_progress progress);
struct sdei_progress sdei_share_unload(struct sdei_share *share);

/* Both return the counter's sum at the instant of the change. Progress is kept over a pause. */
uint64_t sdei_share_resume(struct sdei_share *share);
uint64_t sdei_share_pause(struct sdei_share *share);

/* The rest is signal-safe. */
bool sdei_share_is_running(const struct sdei_share *share);

/* Whether the owner is making calls, or is just about to. */
bool sdei_share_is_paying(const struct sdei_share *share);

/* Looks for crossings that no increment has noticed yet. */
void sdei_share_collect(struct sdei_share *share);

void sdei_share_owe(struct sdei_share *share, uint64_t calls);
uint64_t sdei_share_owed(const struct sdei_share *share);

/* Makes up to `most` of the calls that are owed now, and returns how many. Only the owner may call.
 * It does nothing inside one of the share's own calls, while the thread is busy, or unless the
 * share's state is `is_running`. */
uint64_t sdei_share_pay(struct sdei_share *share, uint64_t most, bool is_running);
