#include "collectors/thread_dump/reply.h"

#include "formats/threaddump/threaddump.h"

#define MAX_RANGES (1U << 22)

struct range {
	uint64_t start;
	uint64_t end;
};

struct mappings {
	struct thread_check check;
	struct target *target;
	bool is_read;
	struct table writable; /* struct range, by address; empty if they are not known */
};

static void read_mappings(struct mappings *mappings)
{
	AUTO_BUFFER struct buffer text = {0};
	mappings->is_read = true;
	if (!target_read_proc(mappings->target, "maps", &text))
		return;
	for (struct span rest = span_of(buffer_text(&text)); !span_is_empty(rest);) {
		struct span line = span_take_line(&rest);
		struct range range;
		if (span_take_number(&line, 16, &range.start) && span_take(&line, "-") &&
		    span_take_number(&line, 16, &range.end) && span_take(&line, " rw"))
			table_append(&mappings->writable, &range);
	}
	if (mappings->writable.overflow)
		table_deinit(&mappings->writable);
}

static int compare_to_range(const void *key, const void *row)
{
	uint64_t address = *(const uint64_t *)key;
	const struct range *range = row;
	return address < range->start ? -1 : address >= range->end;
}

static bool may_be_thread(struct thread_check *check, uint64_t address)
{
	struct mappings *mappings = (struct mappings *)check;
	if (!mappings->is_read)
		read_mappings(mappings);
	return !mappings->writable.count ||
	       bsearch(&address, mappings->writable.rows, mappings->writable.count,
		       sizeof(struct range), compare_to_range);
}

int reply_parse(struct target *target, const char *text, size_t length, int64_t time_ns,
		struct raw_capture *raw, struct error *err)
{
	struct mappings mappings = {
		{may_be_thread}, target, .writable = table_of(sizeof(struct range), 0, MAX_RANGES)};
	int result = threaddump_parse_checked(text, length, time_ns, &mappings.check, raw, err);
	table_deinit(&mappings.writable);
	return result;
}
