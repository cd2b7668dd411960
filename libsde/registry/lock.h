/* The registry lock, which guards every change to libraries, events and groups. */
#pragma once

void sdei_registry_lock(void);
void sdei_registry_unlock(void);

/* A change that takes several stores calls this first. If the process forks before the unlock, the
 * child runs `repair(subject)` under the lock. */
void sdei_registry_on_fork(void (*repair)(void *subject), void *subject);
