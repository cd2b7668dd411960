#include "stores.h"

static bool
is_in(unsigned byte, unsigned first, unsigned last)
{
    return byte >= first && byte <= last;
}

/* The byte after an opcode says whether its operand is a register or memory. */
static bool
names_memory(unsigned mod_rm)
{
    return mod_rm >> 6 != 3;
}

/* For the opcodes that follow 0x0f. */
static bool
extended_may_store(unsigned opcode, unsigned mod_rm)
{
    if (is_in(opcode, 0x90, 0x9f)) /* set on a condition */
        return names_memory(mod_rm);
    return !(is_in(opcode, 0x1e, 0x1f) ||                              /* endbr, nop */
             is_in(opcode, 0x40, 0x4f) ||                              /* conditional move */
             is_in(opcode, 0x80, 0x8f) ||                              /* conditional jump */
             is_in(opcode, 0xb6, 0xb7) || is_in(opcode, 0xbc, 0xbf) || /* widen, scan bits */
             opcode == 0xaf);                                          /* multiply */
}

bool
may_store(const unsigned char *instruction)
{
    while (*instruction == 0x66 || *instruction == 0x64 || *instruction == 0xf3 ||
           is_in(*instruction, 0x40, 0x4f))
        instruction++; /* prefixes */

    unsigned opcode = instruction[0];

    if (opcode == 0x0f)
        return extended_may_store(instruction[1], instruction[2]);
    if (opcode < 0x40 && opcode % 8 < 6) /* arithmetic, where 0x38 and up only compare */
        return opcode % 8 < 2 && opcode < 0x38 && names_memory(instruction[1]);
    if (is_in(opcode, 0x80, 0x83)) /* the same with a constant, where operation 7 compares */
        return names_memory(instruction[1]) && instruction[1] / 8 % 8 != 7;
    if (is_in(opcode, 0xf6, 0xf7)) /* of this group, only "not" and "neg" write their operand */
        return names_memory(instruction[1]) && is_in(instruction[1] / 8 % 8, 2, 3);
    if (opcode == 0xff) /* and of this one, only "inc" and "dec" */
        return names_memory(instruction[1]) && instruction[1] / 8 % 8 < 2;
    if (is_in(opcode, 0x88, 0x89) || is_in(opcode, 0xc6, 0xc7) || /* move */
        is_in(opcode, 0xc0, 0xc1) || is_in(opcode, 0xd0, 0xd3))   /* shift */
        return names_memory(instruction[1]);
    return !(is_in(opcode, 0x50, 0x5f) || /* push, pop */
             is_in(opcode, 0x70, 0x7f) || is_in(opcode, 0xe8, 0xeb) || opcode == 0xc3 || /* jump */
             is_in(opcode, 0x84, 0x85) || is_in(opcode, 0xa8, 0xa9) ||                   /* test */
             is_in(opcode, 0x8a, 0x8b) || is_in(opcode, 0xb0, 0xbf) || opcode == 0x63 || /* load */
             opcode == 0x8d); /* compute an address */
}
