/*
 * The functions that are known by name to be the core kernel's. A wchan and an imported frame do
 * not say which module they are from, and a module may be the site's own.
 */
#include "arch/arch.h"
#include "redact/rules/rules.h"

#define SYSCALL_NUMBERS 1024

/* Where threads usually sleep. */
static const char *const wchans[] = {
	"__futex_wait",
	"__skb_wait_for_more_packets",
	"anon_pipe_read",
	"anon_pipe_write",
	"balance_dirty_pages",
	"do_epoll_wait",
	"do_freezer_trap",
	"do_nanosleep",
	"do_poll",
	"do_select",
	"do_signal_stop",
	"do_sigtimedwait",
	"do_sys_poll",
	"do_wait",
	"ep_poll",
	"fifo_open",
	"folio_wait_bit",
	"folio_wait_bit_common",
	"futex_do_wait",
	"futex_wait",
	"futex_wait_queue",
	"futex_wait_queue_me",
	"hrtimer_nanosleep",
	"inet_csk_accept",
	"inet_wait_for_connect",
	"io_schedule",
	"locks_lock_inode_wait",
	"mem_cgroup_handle_over_high",
	"pipe_read",
	"pipe_wait",
	"pipe_write",
	"poll_schedule_timeout",
	"ptrace_stop",
	"rwsem_down_read_slowpath",
	"rwsem_down_write_slowpath",
	"sk_stream_wait_memory",
	"sk_wait_data",
	"unix_stream_data_wait",
	"unix_stream_read_generic",
	"wait_for_partner",
	"wait_on_page_bit",
	"wait_on_page_bit_common",
	"wait_woken",
};

/* What follows "sys_": a name from the table, or the number of a call that is not in it. */
static bool is_syscall(struct span name)
{
	uint64_t number;
	struct span digits = name;
	if (span_take_number(&digits, 10, &number) && span_is_empty(digits))
		return number < SYSCALL_NUMBERS;
	for (int64_t i = 0; i < SYSCALL_NUMBERS; i++)
		if (arch_syscall_name(i) && span_equals(name, arch_syscall_name(i)))
			return true;
	return false;
}

bool is_core_kernel_function(struct span name)
{
	return span_is_one_of(name, wchans, COUNT_OF(wchans)) ||
	       (span_take(&name, "sys_") && is_syscall(name));
}
