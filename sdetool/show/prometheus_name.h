/* An event's name as that of a Prometheus metric. */
#pragma once

/* "sde_", the name's letters and digits in lower case, and the suffix. It depends on no other
 * event, so several may get the same. It passes `promtool check metrics`, and two that have
 * different suffixes ("", "_total" or "_distribution") never meet. The caller frees it. */
char *prometheus_name(const char *name, const char *suffix);

/* A valid name for the label of a family's key, which is none of those that we or Prometheus use.
 * The caller frees it. */
char *prometheus_label_name(const char *key);
