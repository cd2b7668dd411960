/* Feeding PAPI_profil.
 *
 * Only the handler of libpapi's polling timer reaches a profile. That timer's signal may land on
 * any thread, which crashes, and its deadlines go stale over a restart. So we have libpapi install
 * the handler once, take its address, ignore the signal, and call the handler ourselves for each
 * crossing. It then reads the set, and we answer with a value that is just past its deadline.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* True once per process: the caller must then ask libpapi for its timer. */
bool sdei_profile_needs_timer(void);

/* Call before libpapi starts that timer. */
void sdei_profile_silence_timer(void);

/* Adds one sample: at `address` if there is one, else at `context`, else inside libsde. */
void sdei_profile_sample(uint32_t id, long long latest, void *address, ucontext_t *context);

/* Whether this thread is inside sdei_profile_sample(). If so, the first answers the read. */
bool sdei_profile_answer_read(uint32_t id, long long *output);
bool sdei_profile_is_sampling(uint32_t id);
