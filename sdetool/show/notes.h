/* What there is to say beside a number. The caller frees each text. */
#pragma once

#include "model/states.h"

/* A label, the states, a set's top keys, a doubt. */
char *notes_of(struct extent extent, struct total total);

/* Only the label, or how many ranks are in each state if they differ. */
char *notes_of_label(struct extent extent, struct total total);

/* A set's key as quoted text or an integer if it looks like one, or else as bytes in hex. */
char *notes_of_key(const struct sdei_top_key *key);
char *notes_of_key_bytes(const struct sdei_top_key *key);
