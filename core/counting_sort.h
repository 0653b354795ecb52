/* Putting numbered things in order by a small key, in linear time. */
#ifndef JDIAG_CORE_COUNTING_SORT_H
#define JDIAG_CORE_COUNTING_SORT_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Sorts the `count` indexes of `order` by keys[index], all of which are below `key_count`. Equal
 * ones keep their order. Returns false, with nothing changed, for lack of memory.
 */
bool counting_sort(uint32_t *order, uint32_t count, const uint32_t *keys, uint32_t key_count);

#endif
