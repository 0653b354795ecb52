#include "hotspot/perfdata.h"

#include <fnmatch.h>
#include <string.h>

#include "core/cursor.h"

/* The layout of perfMemory.hpp, version 2. */
#define MAGIC 0xc0c0fecaU /* 0xcafec0c0, stored with its most significant byte first */
#define LITTLE_ENDIAN_ORDER 1
#define MAJOR_VERSION 2

struct prologue {
	uint32_t magic;
	uint8_t byte_order, major_version, minor_version, accessible;
	uint32_t used, overflow;
	uint64_t modified;
	uint32_t entry_offset, entry_count;
};

struct entry {
	uint32_t bytes, name_offset, vector_length;
	uint8_t type, flags, units, variability;
	uint32_t data_offset;
};

/* A string that ends inside the entry, or NULL. */
static const char *text_at(struct cursor entry, uint32_t offset)
{
	cursor_bytes(&entry, offset);
	return !entry.failed && memchr(entry.at, 0, entry.left) ? (const char *)entry.at : NULL;
}

static bool parse_entry(struct perfdata *perfdata, struct cursor *rest)
{
	struct entry entry;
	struct cursor header = *rest;
	if (!cursor_copy(&header, &entry, sizeof entry) || entry.bytes < sizeof entry)
		return false;
	uint32_t position = (uint32_t)(rest->at - perfdata->bytes.data);
	struct cursor whole = cursor_split(rest, entry.bytes), value = whole;
	struct counter counter = {.name = text_at(whole, entry.name_offset),
				  .offset = position + entry.data_offset};
	cursor_bytes(&value, entry.data_offset);

	bool is_number = entry.type == 'J' && !entry.vector_length;
	if (is_number)
		counter.number = (int64_t)cursor_le(&value, sizeof counter.number);
	else if (entry.type == 'B')
		counter.text = text_at(whole, entry.data_offset);
	if (counter.name && (is_number ? !value.failed : counter.text != NULL))
		table_append(&perfdata->counters, &counter);
	return !rest->failed;
}

bool perfdata_parse(struct perfdata *perfdata)
{
	table_deinit(&perfdata->counters);
	perfdata->counters = table_of(sizeof(struct counter), 0, PERFDATA_MAX_COUNTERS);
	struct prologue prologue;
	struct cursor rest = cursor_over(perfdata->bytes.data, perfdata->bytes.length),
		      start = rest;
	if (!cursor_copy(&start, &prologue, sizeof prologue) || prologue.magic != MAGIC ||
	    prologue.byte_order != LITTLE_ENDIAN_ORDER || prologue.major_version != MAJOR_VERSION)
		return false;
	perfdata->complete = prologue.accessible;
	cursor_bytes(&rest, prologue.entry_offset);
	for (uint32_t i = 0; i < prologue.entry_count && parse_entry(perfdata, &rest);)
		i++;
	return true;
}

static bool read_at(const struct perfdata *perfdata, size_t offset, void *out, size_t count)
{
	return perfdata->is_open &&
	       pread(perfdata->fd, out, count, (off_t)(perfdata->start + offset)) == (ssize_t)count;
}

bool perfdata_refresh(struct perfdata *perfdata)
{
	struct prologue prologue;
	if (!read_at(perfdata, 0, &prologue, sizeof prologue) || prologue.used > PERFDATA_MAX_BYTES)
		return false;
	buffer_truncate(&perfdata->bytes, 0);
	uint8_t *bytes = buffer_extend(&perfdata->bytes, prologue.used);
	if (!bytes || !read_at(perfdata, 0, bytes, prologue.used))
		buffer_truncate(&perfdata->bytes, 0);
	return perfdata_parse(perfdata);
}

bool perfdata_open(struct perfdata *perfdata, int fd, uint64_t start)
{
	perfdata_deinit(perfdata);
	*perfdata = (struct perfdata){.is_open = fd >= 0, .fd = fd, .start = start};
	if (perfdata_refresh(perfdata))
		return true;
	perfdata_deinit(perfdata);
	return false;
}

void perfdata_deinit(struct perfdata *perfdata)
{
	if (perfdata->is_open)
		fd_close(&perfdata->fd);
	buffer_deinit(&perfdata->bytes);
	table_deinit(&perfdata->counters);
	*perfdata = (struct perfdata){0};
}

static const struct counter *find(const struct perfdata *perfdata, const char *name, bool is_text)
{
	const struct counter *counter;
	for (uint32_t i = 0; (counter = table_row(&perfdata->counters, i)); i++)
		if ((counter->text != NULL) == is_text && strcmp(counter->name, name) == 0)
			break;
	return counter;
}

int64_t perfdata_number(const struct perfdata *perfdata, const char *name)
{
	const struct counter *counter = find(perfdata, name, false);
	return counter ? counter->number : -1;
}

const char *perfdata_text(const struct perfdata *perfdata, const char *name)
{
	const struct counter *counter = find(perfdata, name, true);
	return counter ? counter->text : "";
}

int64_t perfdata_sum(const struct perfdata *perfdata, const char *pattern)
{
	int64_t sum = 0;
	bool any = false;
	const struct counter *counter;
	for (uint32_t i = 0; (counter = table_row(&perfdata->counters, i)); i++) {
		if (counter->text || fnmatch(pattern, counter->name, 0) != 0)
			continue;
		if (counter->number < 0 || __builtin_add_overflow(sum, counter->number, &sum))
			return -1;
		any = true;
	}
	return any ? sum : -1;
}

int64_t perfdata_read_number(const struct perfdata *perfdata, const char *name)
{
	const struct counter *counter = find(perfdata, name, false);
	int64_t number;
	return counter && read_at(perfdata, counter->offset, &number, sizeof number) ? number : -1;
}
