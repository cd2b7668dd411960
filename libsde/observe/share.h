/* A share is a threshold on a created counter whose calls only one thread, its owner, can make.
 *
 * A running share is charged its owner's increments. The earliest running share of a counter, the
 * primary, is also charged those of threads that have no running share. Crossings become owed
 * calls, which the owner pays inside its next increment or when asked to.
 */
#pragma once

#include "kinds/event.h"

struct sdei_share;

struct sdei_share_ops {
    /* Makes one call, on the owner. `address` is NULL unless the owner's increment crossed. */
    void (*call)(void *client, void *address);
    /* Whether an increment on the owner may make calls now. If not, they stay owed. */
    bool (*may_call)(void);
    /* Another thread has added to what is owed. It may be in a signal handler. */
    void (*owed_elsewhere)(void *client);
};

/* Opens a paused share for the calling thread. The event need not be a counter yet. Shares are
 * recycled but never freed, and late notices may still name a closed share's `client`. */
struct sdei_status sdei_share_open(struct sdei_event *event, const struct sdei_share_ops *ops,
                                   void *client, struct sdei_share **share);

/* Calls still owed are counted as dropped. */
void sdei_share_close(struct sdei_share *share);

/* Starts a paused share's progress afresh. */
void sdei_share_set_period(struct sdei_share *share, uint64_t period);

/* Both return the counter's sum at the instant of the change. Progress is kept over a pause. */
uint64_t sdei_share_resume(struct sdei_share *share);
uint64_t sdei_share_pause(struct sdei_share *share);

/* The rest is signal-safe. */
bool sdei_share_is_running(const struct sdei_share *share);

/* Looks for crossings that no increment has noticed yet. */
void sdei_share_collect(struct sdei_share *share);

void sdei_share_owe(struct sdei_share *share, uint64_t calls);
uint64_t sdei_share_owed(const struct sdei_share *share);

/* Makes up to `most` of the calls that are owed now, and returns how many. Only the owner may call.
 * It does nothing inside one of the share's own calls, or while the thread is busy. */
uint64_t sdei_share_pay(struct sdei_share *share, uint64_t most);
