/* The stated limits. docs/safety.md lists them for users. */
#pragma once

enum {
    SDEI_MAX_NAME = 4095,       /* bytes in "Library::event" */
    SDEI_MAX_TEXT = 65535,      /* bytes in a description, unit or label */
    SDEI_MAX_EVENTS = 1 << 22,  /* distinct names, modifiers and placeholders included */
    SDEI_MAX_GROUP_DEPTH = 32,  /* groups inside groups */
    SDEI_MAX_ELEMENT = 1 << 24, /* bytes in a recorder's or a set's element */
    SDEI_MAX_LABELS = 1 << 14,  /* labels of one event */
    SDEI_MAX_KEY = 255,         /* bytes in a family's key */
    SDEI_MAX_NESTING = 256,     /* open region entries on one thread */
    SDEI_MAX_CALLS_PER_INCREMENT = 1 << 16,
    /* PAPI handler calls from one check of a polled event. Increments of 1 cannot earn this many
     * between two checks, so more means that the value has jumped wildly. */
    SDEI_MAX_CALLS_PER_POLL = 1 << 24,
};
