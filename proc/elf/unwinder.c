#include "proc/elf/unwinder.h"

#include <libunwind.h>

#include "arch/arch.h"

/* Exported by libunwind for its own remote accessors, but in no header. */
extern int UNW_OBJ(dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
					      unw_proc_info_t *, int, void *);

/* The header of .eh_frame_hdr as all linkers write it. A sorted table of 32-bit offsets follows. */
#define SEARCH_TABLE_ENCODINGS 0x3b031b01U
struct search_table_header {
	uint32_t encodings;
	int32_t eh_frame;
	uint32_t entry_count;
};

/* The default of 128 is too few for the collector's and the compilers' code. */
#define CACHED_ADDRESSES 2048

struct unwinder {
	unw_addr_space_t space;
	struct libraries *libraries;
	uint32_t generation;

	/* Valid during one unwinder_run. */
	const struct snapshot *snapshot;
	struct frame_regs from;
	bool table_missing;
};

static int search_table(struct unwinder *unwinder, unw_word_t ip, unw_proc_info_t *info,
			int need_unwind_info)
{
	const struct library *library = libraries_at(unwinder->libraries, ip);
	uint64_t address = library ? library->image.eh_frame_header : 0;
	struct search_table_header header;
	if (!memory_read_constant(unwinder->libraries->memory, address, &header, sizeof header) ||
	    !library || header.encodings != SEARCH_TABLE_ENCODINGS)
		return -UNW_ENOINFO;

	unw_dyn_info_t table = {.format = UNW_INFO_FORMAT_REMOTE_TABLE,
				.start_ip = library->start,
				.end_ip = library->end};
	table.u.rti.segbase = address;
	table.u.rti.table_data = address + sizeof header;
	table.u.rti.table_len = header.entry_count; /* in words; an entry is one word */
	return UNW_OBJ(dwarf_search_unwind_table)(unwinder->space, ip, &table, info,
						  need_unwind_info, unwinder);
}

static int find_proc_info(unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info,
			  int need_unwind_info, void *argument)
{
	(void)space;
	struct unwinder *unwinder = argument;
	int result = search_table(unwinder, ip, info, need_unwind_info);
	unwinder->table_missing |= result < 0;
	return result;
}

static void put_unwind_info(unw_addr_space_t space, unw_proc_info_t *info, void *argument)
{
	(void)space, (void)info, (void)argument;
}

static int get_dyn_info_list_addr(unw_addr_space_t space, unw_word_t *address, void *argument)
{
	(void)space, (void)argument;
	*address = 0;
	return -UNW_ENOINFO;
}

/* Reads only the snapshot and the libraries, because the live stack has changed since. */
static int access_mem(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
		      void *argument)
{
	(void)space;
	struct unwinder *unwinder = argument;
	if (write)
		return -UNW_EINVAL;
	if (snapshot_word(unwinder->snapshot, address, value))
		return 0;
	return libraries_at(unwinder->libraries, address) &&
			       memory_read_constant(unwinder->libraries->memory, address, value,
						    sizeof *value)
		       ? 0
		       : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value, int write,
		      void *argument)
{
	(void)space;
	const struct unwinder *unwinder = argument;
	const struct frame_regs *from = &unwinder->from;
	if (write)
		return -UNW_EREADONLYREG;
	if (number == arch_register_numbers.unwind_pc)
		*value = from->pc;
	else if (number == arch_register_numbers.unwind_sp)
		*value = from->sp;
	else if (number == arch_register_numbers.unwind_fp)
		*value = from->fp;
	else if (number == arch_register_numbers.unwind_lr &&
		 from->sp == unwinder->snapshot->top.sp)
		*value = unwinder->snapshot->lr;
	else
		*value = 0;
	return 0;
}

struct unwinder *unwinder_create(struct libraries *libraries)
{
	unw_accessors_t accessors = {
		.find_proc_info = find_proc_info,
		.put_unwind_info = put_unwind_info,
		.get_dyn_info_list_addr = get_dyn_info_list_addr,
		.access_mem = access_mem,
		.access_reg = access_reg,
	};
	struct unwinder *unwinder = calloc(1, sizeof *unwinder);
	if (unwinder)
		unwinder->space = unw_create_addr_space(&accessors, 0);
	if (!unwinder || !unwinder->space) {
		free(unwinder);
		return NULL;
	}
	unwinder->libraries = libraries;
	unw_set_caching_policy(unwinder->space, UNW_CACHE_GLOBAL);
	unw_set_cache_size(unwinder->space, CACHED_ADDRESSES, 0);
	return unwinder;
}

void unwinder_destroy(struct unwinder *unwinder)
{
	if (unwinder)
		unw_destroy_addr_space(unwinder->space);
	free(unwinder);
}

static struct frame_regs frame_regs_of(unw_cursor_t *cursor)
{
	struct frame_regs frame = {0};
	unw_get_reg(cursor, arch_register_numbers.unwind_pc, &frame.pc);
	unw_get_reg(cursor, arch_register_numbers.unwind_sp, &frame.sp);
	unw_get_reg(cursor, arch_register_numbers.unwind_fp, &frame.fp);
	return frame;
}

void unwinder_run(struct unwinder *unwinder, const struct snapshot *snapshot,
		  struct frame_regs from, struct unwind_result *result)
{
	if (unwinder->generation != unwinder->libraries->generation)
		unw_flush_cache(unwinder->space, 0, 0);
	unwinder->generation = unwinder->libraries->generation;
	unwinder->snapshot = snapshot;
	unwinder->from = from;
	result->count = 0;
	result->end = UNWIND_FAILED;

	unw_cursor_t cursor;
	bool can_step = unw_init_remote(&cursor, unwinder->space, unwinder) == 0;
	for (struct frame_regs at = from; result->count < UNWIND_MAX_FRAMES;) {
		if (!libraries_at(unwinder->libraries, at.pc)) {
			result->end = UNWIND_LEFT_LIBRARIES;
			result->generated_caller = at;
			return;
		}
		bool is_leaf = !result->count && from.sp == snapshot->top.sp;
		result->addresses[result->count++] = is_leaf ? at.pc : at.pc - 1;

		/*
		 * Without a table, libunwind follows the frame pointer and mistakes a zero for the
		 * base of the stack.
		 */
		unwinder->table_missing = false;
		int stepped = can_step ? unw_step(&cursor) : -1;
		if (stepped == 0 && !unwinder->table_missing)
			result->end = UNWIND_AT_BASE;
		uint64_t callee_sp = at.sp;
		if (stepped <= 0 || (at = frame_regs_of(&cursor)).sp <= callee_sp)
			return;
	}
}
