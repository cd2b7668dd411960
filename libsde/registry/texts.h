/* What producers say about an event. Old texts are never freed, since tools borrow them. */
#pragma once

#include "kinds/event.h"

/* Sets a description or a unit. */
struct sdei_status sdei_text_set(_Atomic(const char *) *field, const char *text);

struct sdei_status sdei_label_set(struct sdei_event *event, int64_t value, const char *text);
