/* The registry lock, which protects every change to libraries, events and groups. */
#pragma once

void sdei_registry_lock(void);
void sdei_registry_unlock(void);

/* Call this under the lock, before a change that takes several stores. If another thread forks
 * before the unlock, the child runs `repair(subject)` under the lock, to finish or undo the change.
 * A later call replaces the earlier one. */
void sdei_registry_on_fork(void (*repair)(void *subject), void *subject);
