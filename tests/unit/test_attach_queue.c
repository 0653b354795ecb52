/* The attach queue, with a socket pair in place of the connection to a JVM. */
#include <sys/socket.h>

#include "target/attach.h"
#include "tests/unit/synthetic.h"

/* Gives the front call a connection on which the JVM has sent `reply` and then closed it. */
static void answer_front_call(struct attach_queue *queue, const char *reply)
{
	int sockets[2];
	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, sockets), 0);
	assert_int_equal(write(sockets[1], reply, strlen(reply)), strlen(reply));
	close(sockets[1]);
	queue->socket = sockets[0];
	struct poll_set polls = {.until_ns = INT64_MAX};
	attach_queue_step(queue, &polls);
	assert_true(polls.until_ns <= clock_monotonic_ns());
}

static void calls_are_served_one_at_a_time_in_order(void **state)
{
	(void)state;
	struct target target = {0};
	struct attach_queue queue;
	struct attach_call first = {0}, second = {0};
	attach_queue_init(&queue, &target);
	attach_submit_jcmd(&queue, &first, "VM.flags");
	attach_submit(&queue, &second, "threaddump", "-l", "", "");
	assert_int_equal(first.state, ATTACH_PENDING);
	assert_int_equal(second.state, ATTACH_QUEUED);
	assert_int_equal(second.started_ns, 0);

	answer_front_call(&queue, "0\nthe flags");
	assert_int_equal(first.state, ATTACH_ANSWERED);
	assert_int_equal(second.state, ATTACH_PENDING);
	assert_true(second.started_ns >= first.answered_ns);

	answer_front_call(&queue, "-1\nno dump");
	size_t length;
	assert_string_equal(attach_reply(&first, &length), "the flags");
	assert_string_equal(attach_reply(&second, &length), "no dump");
	assert_int_equal(second.status, -1);
	assert_null(queue.front);
	attach_call_end(&first);
	attach_call_end(&second);
}

static void a_call_that_ends_or_fails_does_not_hold_up_the_others(void **state)
{
	(void)state;
	struct target target = {0};
	struct attach_queue queue;
	struct attach_call calls[4] = {0};
	attach_queue_init(&queue, &target);
	for (size_t i = 0; i < COUNT_OF(calls); i++)
		attach_submit_jcmd(&queue, &calls[i], "VM.flags");

	attach_call_end(&calls[1]);
	assert_ptr_equal(queue.front, &calls[0]);
	attach_call_end(&calls[0]);
	assert_ptr_equal(queue.front, &calls[2]);

	answer_front_call(&queue, "");
	assert_int_equal(calls[2].state, ATTACH_FAILED);
	assert_error(&calls[2].failure, ERROR_PERMISSION, "without an answer");
	assert_int_equal(calls[3].state, ATTACH_PENDING);
	attach_call_end(&calls[2]);
	attach_call_end(&calls[3]);
	assert_null(queue.front);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(calls_are_served_one_at_a_time_in_order),
		cmocka_unit_test(a_call_that_ends_or_fails_does_not_hold_up_the_others),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
