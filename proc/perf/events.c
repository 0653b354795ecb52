#include "proc/perf/events.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>

#include "arch/arch.h"
#include "core/clock.h"
#include "core/secret.h"
#include "proc/perf/process_filter.h"

#define RING_MIN_BYTES ((size_t)256 << 10)
#define RING_MAX_BYTES ((size_t)4 << 20)
#define STACK_BYTES (PERF_RECORD_MAX_BYTES - 8)
#define SPARE_DESCRIPTORS 256
#define SMALL_RECORDS_BYTES 128 /* a context switch, after a report of lost records */

/* PERF_FORMAT_LOST, which the headers have only from Linux 6.0. */
#define READ_FORMAT_LOST (1U << 4)

struct ring {
	int cpu;
	int fd;
	struct perf_event_mmap_page *control; /* the records begin one page later */
};

static size_t page_bytes(void)
{
	return (size_t)sysconf(_SC_PAGESIZE);
}

static struct perf_event_attr attributes_of(const struct perf_request *request)
{
	struct perf_event_attr attributes = {
		.size = sizeof attributes,
		.type = PERF_TYPE_SOFTWARE,
		.sample_period = (uint64_t)request->period,
		.sample_type = PERF_SAMPLE_FIELDS,
		.read_format = READ_FORMAT_LOST,
		.sample_regs_user = arch_perf_register_mask,
		.sample_stack_user = STACK_BYTES,
		.disabled = true,
		.exclude_idle = true,
		.exclude_callchain_user = true,
		.sample_id_all = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,

		/* jdiag reads on a timer, so the kernel need not interrupt a CPU to wake it. */
		.watermark = true,
		.wakeup_watermark = UINT32_MAX,
	};
	static const uint64_t configs[] = {
		[PERF_SOURCE_CPU_CLOCK] = PERF_COUNT_SW_CPU_CLOCK,
		[PERF_SOURCE_SWITCH_SAMPLES] = PERF_COUNT_SW_CONTEXT_SWITCHES,
		[PERF_SOURCE_SWITCHES] = PERF_COUNT_SW_DUMMY,
	};
	attributes.config = configs[request->source];
	attributes.comm = request->source == PERF_SOURCE_CPU_CLOCK;
	attributes.freq = request->source == PERF_SOURCE_SWITCH_SAMPLES;
	attributes.inherit = request->scope != PERF_SCOPE_CPUS;
	attributes.context_switch = attributes.inherit || request->source == PERF_SOURCE_SWITCHES;
	attributes.exclude_kernel = request->scope == PERF_SCOPE_THREADS_IN_USER_MODE;
	attributes.exclude_callchain_kernel = attributes.exclude_kernel;
	return attributes;
}

/* Removes what an older kernel does not know from `attributes`. */
static int open_event(struct perf_event_attr *attributes, int tid, int cpu)
{
	for (;; attributes->read_format = 0) {
		int fd = (int)syscall(SYS_perf_event_open, attributes, tid, cpu, -1,
				      PERF_FLAG_FD_CLOEXEC);
		if (fd >= 0 || errno != EINVAL || !attributes->read_format)
			return fd;
	}
}

static int cpu_count(void)
{
	return (int)MAX(1, MIN(sysconf(_SC_NPROCESSORS_CONF), PERF_MAX_CPUS));
}

/* Records have the ids of jdiag's PID namespace, and jdiag knows the process by that in /proc. */
static bool proc_is_of_own_namespace(void)
{
	struct proc_status own;
	return proc_read_status(AT_FDCWD, "/proc/self/status", &own) && own.tgid == getpid();
}

static void explain_refusal(int number, struct error *why_none)
{
	char text[16];
	long paranoid = proc_read_small(AT_FDCWD, "/proc/sys/kernel/perf_event_paranoid", text,
					sizeof text) > 0
				? strtol(text, NULL, 10)
				: 0;
	if (number == EACCES && paranoid > 2)
		error_set(why_none, ERROR_PERMISSION,
			  "run jdiag as root, with CAP_SYS_ADMIN in a container",
			  "kernel.perf_event_paranoid is %ld, which forbids perf events", paranoid);
	else if (number == EACCES)
		error_set(why_none, ERROR_PERMISSION, "run jdiag as root, or with CAP_PERFMON",
			  "the kernel does not let this user open perf events for the JVM");
	else if (number == EPERM)
		error_set(why_none, ERROR_PERMISSION,
			  "in a container, add CAP_PERFMON, or else use a seccomp profile that "
			  "allows perf_event_open",
			  "a seccomp filter or a security module forbids perf events");
	else
		error_set(why_none, ERROR_UNSUPPORTED, NULL,
			  "this kernel lacks the perf events that jdiag needs (%s)",
			  strerror(number));
}

enum perf_scope perf_events_probe(int pid, struct error *why_none)
{
	if (!proc_is_of_own_namespace()) {
		error_set(why_none, ERROR_UNSUPPORTED,
			  "run jdiag in the PID namespace of its /proc",
			  "perf events cannot be used, because /proc is of another PID namespace");
		return PERF_SCOPE_NONE;
	}
	unsigned cpu = 0;
	syscall(SYS_getcpu, &cpu, NULL, NULL);
	struct perf_request request = {PERF_SOURCE_CPU_CLOCK, .period = NS_PER_SECOND};
	for (request.scope = 0; request.scope < PERF_SCOPE_NONE; request.scope++) {
		struct perf_event_attr attributes = attributes_of(&request);
		AUTO_FD int fd = open_event(&attributes,
					    request.scope == PERF_SCOPE_CPUS ? -1 : pid, (int)cpu);
		if (fd >= 0)
			return request.scope;
	}
	explain_refusal(errno, why_none);
	return PERF_SCOPE_NONE;
}

static void unmap_rings(struct perf_events *events)
{
	struct ring *ring;
	for (uint32_t i = 0; (ring = table_row(&events->rings, i)); i++) {
		if (ring->control)
			munmap(ring->control, page_bytes() + events->ring_bytes);
		ring->control = NULL;
	}
}

void perf_events_deinit(struct perf_events *events)
{
	/* In a forked child, other memory may be at the address of a ring buffer. */
	if (events->owner == getpid())
		unmap_rings(events);
	for (uint32_t i = 0; i < events->fds.count; i++)
		fd_close(table_row(&events->fds, i));
	table_deinit(&events->rings);
	table_deinit(&events->fds);
	buffer_deinit(&events->wrapped);
}

/* Returns the descriptor, which the set owns, or -1 with errno set. */
static int add_event(struct perf_events *events, struct perf_event_attr *attributes, int tid,
		     int cpu)
{
	AUTO_FD int fd = open_event(attributes, tid, cpu);
	if (fd < 0)
		return -1;
	errno = EMFILE;
	return table_append(&events->fds, &fd) == TABLE_NONE ? -1 : fd_take(&fd);
}

static bool map_rings_once(struct perf_events *events)
{
	struct ring *ring;
	for (uint32_t i = 0; (ring = table_row(&events->rings, i)); i++) {
		void *start = mmap(NULL, page_bytes() + events->ring_bytes, PROT_READ | PROT_WRITE,
				   MAP_SHARED, ring->fd, 0);
		if (start == MAP_FAILED)
			return false;
		ring->control = start;
	}
	return true;
}

/* Without CAP_IPC_LOCK, kernel.perf_event_mlock_kb and `ulimit -l` limit the size. */
static int map_rings(struct perf_events *events, size_t total_bytes, struct error *err)
{
	events->ring_bytes = RING_MAX_BYTES;
	while (events->ring_bytes > RING_MIN_BYTES &&
	       events->ring_bytes * events->rings.count > total_bytes)
		events->ring_bytes /= 2;
	for (; !map_rings_once(events); events->ring_bytes /= 2) {
		if (events->ring_bytes == RING_MIN_BYTES)
			return error_from_errno(err,
						"raise `ulimit -l` or kernel.perf_event_mlock_kb",
						"cannot lock memory for perf events");
		unmap_rings(events);
	}
	return 0;
}

/* The first event of each CPU that is online owns that CPU's ring buffer. */
static int add_rings(struct perf_events *events, struct perf_event_attr *attributes, int tid,
		     struct error *err)
{
	for (int cpu = 0, count = cpu_count(); cpu < count; cpu++) {
		struct ring ring = {cpu, add_event(events, attributes, tid, cpu), NULL};
		if (ring.fd < 0 && errno != ENODEV)
			return error_from_errno(err, errno == EMFILE ? "raise `ulimit -n`" : NULL,
						"cannot open a perf event on CPU %d", cpu);
		if (ring.fd >= 0 && table_append(&events->rings, &ring) == TABLE_NONE)
			return error_no_memory(err);
	}
	return events->rings.count ? 0 : error_from_errno(err, NULL, "cannot open a perf event");
}

static void raise_descriptor_limit(rlim_t wanted)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= wanted + SPARE_DESCRIPTORS)
		return;
	limit.rlim_cur = MIN(limit.rlim_max, wanted + SPARE_DESCRIPTORS);
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* They are all listed before any has events. Otherwise a new thread could also inherit them. */
static int list_threads(const struct perf_request *request, struct table *tids, struct error *err)
{
	AUTO_DIRECTORY struct directory listing;
	if (directory_open(&listing, request->proc_fd, "task", 0) < 0)
		return error_from_errno(err, NULL, "cannot list the JVM's threads");
	for (uint32_t tid; (tid = proc_next_id(&listing));)
		table_append(tids, &tid);
	uint64_t needed = (uint64_t)tids->count * (uint64_t)cpu_count();
	if (needed > PERF_MAX_DESCRIPTORS)
		return error_set(err, ERROR_LIMIT, "run jdiag as root, or with CAP_PERFMON",
				 "%u threads on %d CPUs need more than %d perf events", tids->count,
				 cpu_count(), PERF_MAX_DESCRIPTORS);
	return 0;
}

static int add_other_threads(struct perf_events *events, struct perf_event_attr *attributes,
			     const struct table *tids, struct error *err)
{
	const uint32_t *tid;
	for (uint32_t i = 0; (tid = table_row(tids, i)); i++) {
		const struct ring *ring;
		for (uint32_t k = 0; *tid != events->pid && (ring = table_row(&events->rings, k));
		     k++) {
			int fd = add_event(events, attributes, (int)*tid, ring->cpu);
			if (fd < 0 && errno == ESRCH)
				break;
			if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) < 0)
				return error_from_errno(
					err, errno == EMFILE ? "raise `ulimit -n`" : NULL,
					"cannot open perf events for all threads");
		}
	}
	return 0;
}

static bool control_all(const struct perf_events *events, unsigned long command, uintptr_t argument)
{
	bool has_worked = true;
	const int *fd;
	for (uint32_t i = 0; (fd = table_row(&events->fds, i)); i++)
		has_worked &= ioctl(*fd, command, argument) == 0;
	return has_worked;
}

static int open_all(struct perf_events *events, const struct perf_request *request,
		    struct error *err)
{
	struct perf_event_attr attributes = attributes_of(request);
	bool is_per_cpu = request->scope == PERF_SCOPE_CPUS;
	AUTO_TABLE struct table tids = table_of(sizeof(uint32_t), 0, PROC_MAX_IDS);
	if (!is_per_cpu && list_threads(request, &tids, err) < 0)
		return -1;

	/* Per CPU, a capture has up to three sets. */
	raise_descriptor_limit((rlim_t)cpu_count() * (is_per_cpu ? 3 : tids.count));
	if (add_rings(events, &attributes, is_per_cpu ? -1 : request->pid, err) < 0 ||
	    map_rings(events, request->total_ring_bytes, err) < 0)
		return -1;
	if (!is_per_cpu)
		return add_other_threads(events, &attributes, &tids, err);
	AUTO_FD int filter =
		request->source == PERF_SOURCE_SWITCHES
			? -1
			: process_filter_load(request->proc_fd, request->namespace_pid);
	events->is_filtered =
		filter >= 0 && control_all(events, PERF_EVENT_IOC_SET_BPF, (uintptr_t)filter);
	return 0;
}

int perf_events_open(struct perf_events *events, const struct perf_request *request,
		     struct error *err)
{
	*events = (struct perf_events){.pid = (uint32_t)request->pid,
				       .owner = getpid(),
				       .rings = table_of(sizeof(struct ring), 0, PERF_MAX_CPUS),
				       .fds = table_of(sizeof(int), 0, PERF_MAX_DESCRIPTORS),
				       .wrapped = secret_buffer()};
	if (open_all(events, request, err) == 0)
		return 0;
	perf_events_deinit(events);
	return -1;
}

void perf_events_enable(const struct perf_events *events)
{
	control_all(events, PERF_EVENT_IOC_ENABLE, 0);
}

void perf_events_disable(const struct perf_events *events)
{
	control_all(events, PERF_EVENT_IOC_DISABLE, 0);
}

void perf_events_set_period(const struct perf_events *events, int64_t period)
{
	control_all(events, PERF_EVENT_IOC_PERIOD, (uintptr_t)&period);
}

/* The `count` bytes at `position`, in one piece. */
static struct cursor bytes_at(struct perf_events *events, const uint8_t *records, uint64_t position,
			      size_t count)
{
	size_t offset = position & (events->ring_bytes - 1),
	       before_end = events->ring_bytes - offset;
	if (count <= before_end)
		return cursor_over(records + offset, count);
	buffer_truncate(&events->wrapped, 0);
	buffer_append(&events->wrapped, records + offset, before_end);
	buffer_append(&events->wrapped, records, count - before_end);
	return cursor_over(events->wrapped.data, events->wrapped.length);
}

static bool read_ring(struct perf_events *events, struct perf_event_mmap_page *control,
		      void (*visit)(void *context, const struct perf_record *record), void *context)
{
	uint64_t head = __atomic_load_n(&control->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = control->data_tail;
	const uint8_t *records = (const uint8_t *)control + page_bytes();
	bool was_full = head - tail > events->ring_bytes - SMALL_RECORDS_BYTES;
	while (tail < head) {
		struct perf_event_header header;
		struct cursor prefix = bytes_at(events, records, tail, PERF_RECORD_PREFIX_BYTES);
		bool is_foreign = perf_record_is_foreign(prefix, events->pid);
		cursor_copy(&prefix, &header, sizeof header);
		struct perf_record record;
		record.kind = PERF_OTHER;
		if (header.size < sizeof header || header.size > head - tail)
			tail = head;
		else if (!is_foreign)
			perf_record_parse(bytes_at(events, records, tail, header.size), events->pid,
					  &record);
		if (record.kind == PERF_LOST_RECORDS)
			events->reported_lost += record.lost;
		if (record.kind != PERF_OTHER)
			visit(context, &record);
		events->records++;
		tail = MIN(tail + header.size, head);
		__atomic_store_n(&control->data_tail, tail, __ATOMIC_RELEASE);
	}
	return was_full;
}

bool perf_events_read(struct perf_events *events,
		      void (*visit)(void *context, const struct perf_record *record), void *context)
{
	bool was_full = false;
	const struct ring *ring;
	for (uint32_t i = 0; (ring = table_row(&events->rings, i)); i++)
		was_full |= read_ring(events, ring->control, visit, context);
	return was_full;
}

uint64_t perf_events_count_lost(const struct perf_events *events)
{
	uint64_t lost = 0;
	const int *fd;
	for (uint32_t i = 0; (fd = table_row(&events->fds, i)); i++) {
		struct {
			uint64_t value, lost;
		} counts;
		lost += read(*fd, &counts, sizeof counts) == sizeof counts ? counts.lost : 0;
	}
	return MAX(lost, events->reported_lost);
}
