/* The calls that each thread has made and not returned from. Each distinct path gets a number, from 1, and is
 * written to a file as the number of the path before it and a return address. */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum link {
    LINK_NONE,
    LINK_CALL,
    LINK_RETURN,
};

void calls_start(FILE *out);
/* Before each instruction. */
void calls_arrive(unsigned thread, uint64_t pc, enum link link);
uint64_t calls_innermost(unsigned thread);
