#include "base/lock.h"

SDEI_TLS _Atomic uint32_t sdei_busy_depth;

bool
sdei_lock(struct sdei_lock *lock, enum sdei_lock_rank rank)
{
    sdei_check_rank(rank);
    for (unsigned attempt = 0;; attempt++) {
        uint32_t holder = SDEI_LOAD(&lock->held_in);

        if (holder != sdei_fork_epoch() && sdei_lock_take_from(lock, rank, holder))
            return holder != 0;
        sdei_back_off(attempt);
    }
}

bool
sdei_lock_is_in_reach(const struct sdei_lock *lock)
{
    for (unsigned attempt = 0; attempt < SDEI_BRIEF_WAIT; attempt++) {
        if (!sdei_is_busy() || SDEI_LOAD(&lock->held_in) != sdei_fork_epoch())
            return true;
        sdei_back_off(attempt);
    }
    return false;
}
