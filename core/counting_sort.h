/* A stable counting sort of indexes by an integer key, in linear time. */
#ifndef JDIAG_CORE_COUNTING_SORT_H
#define JDIAG_CORE_COUNTING_SORT_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Sorts the `count` indexes in `order` by keys[index]. Every key must be below `key_count`. If
 * memory runs out, returns false and changes nothing.
 */
bool counting_sort(uint32_t *order, uint32_t count, const uint32_t *keys, uint32_t key_count);

#endif
