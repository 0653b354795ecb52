/* Every parser of what the kernel and the JVM show of a process, on the same text. */
#include <string.h>
#include <sys/mman.h>

#include "collectors/jfr/metaspace.h"
#include "collectors/memory/resident_scan.h"
#include "hotspot/java_version.h"
#include "proc/cgroup.h"
#include "proc/descriptors.h"
#include "proc/maps.h"
#include "proc/proc.h"
#include "target/command_line.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int open_copy(void *context, const char *path)
{
	(void)path;
	return dup(*(int *)context);
}

static void read_as_cgroup(const struct buffer *text)
{
	AUTO_FD int file = memfd_create("cgroup", 0);
	if (write(file, buffer_text(text), text->length) < 0)
		abort();
	struct cgroup cgroup = {0};
	cgroup_open(&cgroup, buffer_text(text),
		    &(struct cgroup_view){buffer_text(text), open_copy, &file});
	struct cgroup_reading reading = cgroup_read(&cgroup);
	if (cgroup.millicores < 0 || cgroup.memory_limit_bytes < 0 ||
	    reading.working_set_bytes > reading.memory_bytes)
		abort();
	cgroup_deinit(&cgroup);
}

/* The text is the pagemap too. A mapping may be huge, so the number of steps is limited. */
static void scan_as_maps(const struct buffer *text)
{
	AUTO_FD int file = memfd_create("pagemap", 0);
	if (write(file, buffer_text(text), text->length) < 0)
		abort();
	struct pagemap pagemap = {.fd = file};
	struct buffer copy = {0};
	buffer_append(&copy, text->data, text->length);
	struct resident_scan scan;
	resident_scan_init(&scan, &copy, &pagemap);
	resident_scan_find_file(&scan, "libc.so", true);
	resident_scan_guess_regions(&scan, 1 << 20);
	resident_scan_start(&scan, NULL);
	for (uint64_t steps = 0, before = 0; steps < 1000 && resident_scan_step(&scan); steps++) {
		if (scan.address <= before)
			abort();
		before = scan.address;
	}
	resident_scan_deinit(&scan);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUFFER struct buffer text = {0};
	buffer_append(&text, data, size);
	proc_parse_stat(buffer_text(&text), &(struct proc_stat){0});
	proc_parse_status(buffer_text(&text), &(struct proc_status){0});
	java_version_parse(buffer_text(&text));
	metaspace_check_headroom(metaspace_read_limits(buffer_text(&text)), buffer_text(&text),
				 &(struct error){0});
	read_as_cgroup(&text);
	scan_as_maps(&text);
	descriptors_kind_of_link(buffer_text(&text), &(uint64_t){0});
	descriptors_parse_socket(buffer_text(&text), &(enum metric_id){0});

	struct command_line line = {0};
	command_line_parse(&line, &text);
	command_line_flag(buffer_text(&line.options), line.options.length, "UseG1GC");
	command_line_deinit(&line);

	struct maps maps = {0};
	maps_parse(&maps, &text);
	maps_find_library(&maps, "libjvm.so");
	maps_deinit(&maps);
	return 0;
}
