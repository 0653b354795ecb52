/* What a stack and a state say that a thread is doing. */
#include <fnmatch.h>
#include <stdio.h>

#include "analysis/classify/idle_or_blocked.h"
#include "tests/unit/capture_builder.h"

#define PARK ";java.util.concurrent.locks.LockSupport.park;jdk.internal.misc.Unsafe.park:-2"
#define READ ";java.net.Socket$SocketInputStream.read;sun.nio.ch.Net.poll:-2"
#define SELECT ";sun.nio.ch.SelectorImpl.select;sun.nio.ch.EPoll.wait:-2"
#define POOL "java.lang.Thread.run;java.util.concurrent.ThreadPoolExecutor.runWorker"
#define REQUEST POOL ";jakarta.servlet.http.HttpServlet.service;shop.Cart.total"

static const struct example {
	const char *stack;
	enum thread_state state;
	bool is_from_dump;
	enum activity_kind kind;
	const char *site;
} examples[] = {
	{POOL ";java.util.concurrent.ThreadPoolExecutor.getTask" PARK, STATE_WAITING, true,
	 ACTIVITY_IDLE, NULL},
	{REQUEST PARK, STATE_WAITING, true, ACTIVITY_CONDITION, "shop.Cart.total"},
	{REQUEST READ, STATE_RUNNABLE, true, ACTIVITY_NETWORK, "shop.Cart.total"},
	{REQUEST READ, STATE_UNKNOWN, true, ACTIVITY_NETWORK, NULL},
	{REQUEST READ, STATE_NATIVE_WAIT, false, ACTIVITY_NETWORK, NULL},
	{REQUEST READ, STATE_RUNNABLE, false, ACTIVITY_RUNNING, NULL},
	{REQUEST SELECT, STATE_RUNNABLE, true, ACTIVITY_NETWORK, NULL},
	{"shop.Loop.run" SELECT, STATE_RUNNABLE, true, ACTIVITY_IDLE, NULL},
	{REQUEST ";java.util.HashMap.get:3", STATE_NATIVE_WAIT, false, ACTIVITY_VM_BLOCKED, NULL},
	{REQUEST ";shop.Driver.call:-2", STATE_NATIVE_WAIT, false, ACTIVITY_NATIVE,
	 "shop.Driver.call"},
	{REQUEST ";shop.SocketPool.borrow" PARK, STATE_TIMED_WAITING, true, ACTIVITY_POOL,
	 "shop.Cart.total"},
	{REQUEST ";shop.SocketPool.borrow" READ, STATE_RUNNABLE, true, ACTIVITY_NETWORK, NULL},
	{REQUEST ";io.grpc.stub.ClientCalls.blockingUnaryCall" PARK, STATE_WAITING, true,
	 ACTIVITY_NETWORK, "shop.Cart.total"},
	{REQUEST ";java.util.concurrent.ArrayBlockingQueue.put;java.util.concurrent.locks."
		 "ReentrantLock.lock" PARK,
	 STATE_WAITING, true, ACTIVITY_PUT, NULL},
	{"shop.Orders.run;org.apache.kafka.clients.consumer.KafkaConsumer.poll" SELECT,
	 STATE_RUNNABLE, true, ACTIVITY_IDLE, NULL},
	{"java.util.TimerThread.mainLoop;shop.Job.run;java.lang.Thread.sleep:-2",
	 STATE_TIMED_WAITING, true, ACTIVITY_SLEEP, NULL},
	{"com.shop.App.main;com.shop.Cart.total;net.unheard.of.Client.send" READ, STATE_RUNNABLE,
	 true, ACTIVITY_NETWORK, "com.shop.Cart.total"},
	{"start_thread;pthread_cond_wait", STATE_NATIVE_WAIT, false, ACTIVITY_NO_JAVA_FRAMES, NULL},
};

static void check(const struct roles *roles, const struct example *example)
{
	struct model model;
	model_init(&model);
	stack_id stack = build_stack(&model, example->stack);
	struct classifier classifier;
	assert_false(classifier_init(&classifier, &model, roles, &(struct error){0}));
	struct stack_info info =
		classify_stack(&classifier, stack, example->state, example->is_from_dump);
	if (info.kind != example->kind)
		fail_msg("%d, not %d: %s", info.kind, example->kind, example->stack);
	if (example->site)
		assert_string_equal(
			methods_get(&classifier.methods, stack_method(&classifier, info.site))
				->name,
			example->site);
	classifier_deinit(&classifier);
	model_deinit(&model);
}

static void the_stack_counts_for_more_than_the_state(void **state)
{
	(void)state;
	AUTO_ROLES struct roles roles = {0};
	assert_false(roles_init(&roles, &(struct error){0}));
	for (size_t i = 0; i < COUNT_OF(examples); i++)
		check(&roles, &examples[i]);
}

static void random_text(uint64_t *seed, const char *alphabet, char text[8])
{
	uint32_t length = 1 + random_below(seed, 7);
	for (uint32_t i = 0; i < length; i++)
		text[i] = alphabet[random_below(seed, (uint32_t)strlen(alphabet))];
	text[length] = 0;
}

static void patterns_match_as_the_c_library_has_it(void **state)
{
	(void)state;
	uint64_t seed = 1;
	unsigned matched = 0;
	for (int round = 0; round < 200; round++) {
		char pattern[8], name[8], json[64];
		random_text(&seed, "ab*", pattern);
		snprintf(json, sizeof json, "{\"x\": {\"idle\": [\"%s\"]}}", pattern);
		AUTO_ROLES struct roles roles = {0};
		assert_false(roles_init(&roles, &(struct error){0}));
		assert_false(roles_add(&roles, json, strlen(json), &(struct error){0}));
		for (int i = 0; i < 50; i++) {
			random_text(&seed, "ab", name);
			matched += roles_of(&roles, name) == ROLE_IDLE;
			assert_int_equal(roles_of(&roles, name) == ROLE_IDLE,
					 fnmatch(pattern, name, 0) == 0);
		}
	}
	assert_in_range(matched, 1000, 9000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_stack_counts_for_more_than_the_state),
		cmocka_unit_test(patterns_match_as_the_c_library_has_it),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
