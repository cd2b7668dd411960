/* The way in for sdetool, which finds this through an ELF note and needs no symbol. */
#pragma once

#include "layout/format.h"

extern struct sdei_root sdei_root;
