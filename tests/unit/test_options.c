#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "cli/parser/option_table.h"
#include "core/clock.h"

#define MAX_WORDS 32

struct parsed {
	char line[512];
	struct options options;
	struct error err;
};

static void parsed_deinit(struct parsed *parsed)
{
	options_deinit(&parsed->options);
}

#define AUTO_PARSED __attribute__((cleanup(parsed_deinit)))

/* Splits the line at its spaces. */
static int parse(struct parsed *parsed, const char *line)
{
	char *argv[MAX_WORDS] = {"jdiag"};
	int argc = 1;
	snprintf(parsed->line, sizeof parsed->line, "%s", line);
	for (char *rest = parsed->line; rest && argc < MAX_WORDS;)
		argv[argc++] = strsep(&rest, " ");
	return options_parse(&parsed->options, argc, argv, &parsed->err);
}

static void must_parse(struct parsed *parsed, const char *line)
{
	if (parse(parsed, line) < 0)
		fail_msg("%s: %s", line, parsed->err.message);
}

static void a_signal_tells_its_time_from_the_pid(void **state)
{
	(void)state;
	static const struct {
		const char *line;
		const char *pid;
		int64_t ms;
	} cases[] = {
		{"attach --cpu 120s 4711", "4711", 120000},
		{"attach 4711 --cpu 2m", "4711", 120000},
		{"attach --cpu 4711", "4711", 0},
		{"attach 4711 --cpu 30", "4711", 30000},
		{"attach --cpu 30 4711", "4711", 30000},
		{"attach --cpu 30 orders", "orders", 30000},
		{"attach --cpu orders", "orders", 0},
		{"attach --cpu 4711 --wall 30s", "4711", 0},
		{"attach --cpu=30", NULL, 30000},
		{"attach --cpu 500ms", NULL, 500},
		{"attach --cpu 1.5", NULL, 1500},
		{"attach --cpu --wall", NULL, 0},
		{"attach --cpu -- 4711", "4711", 0},
	};
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_PARSED struct parsed parsed = {0};
		must_parse(&parsed, cases[i].line);
		const struct options *options = &parsed.options;
		assert_true(options->profiles[PROFILE_CPU].named);
		assert_int_equal(options->profiles[PROFILE_CPU].duration_ns,
				 cases[i].ms * NS_PER_MS);
		assert_int_equal(options->operands.count, cases[i].pid != NULL);
		if (cases[i].pid)
			assert_string_equal(options->operands.words[0], cases[i].pid);
	}
}

static void a_value_can_be_written_in_every_usual_way(void **state)
{
	(void)state;
	static const char *const lines[] = {
		"attach -d 90",		  "attach -d90s",
		"attach -d=90",		  "attach --duration 1m30s",
		"attach --duration=1.5m", "-q attach -d 5 -d 90",
	};
	for (size_t i = 0; i < COUNT_OF(lines); i++) {
		AUTO_PARSED struct parsed parsed = {0};
		must_parse(&parsed, lines[i]);
		assert_int_equal(parsed.options.duration_ns, 90 * NS_PER_SECOND);
	}
}

static void values_reach_their_fields(void **state)
{
	(void)state;
	AUTO_PARSED struct parsed parsed = {0};
	must_parse(&parsed, "attach -r a 1 -r b -o - --json --alloc-interval 2MiB --label=k=v=w "
			    "--engine safepoint");
	const struct options *options = &parsed.options;
	assert_int_equal(options->recipients.count, 2);
	assert_string_equal(options->recipients.words[1], "b");
	assert_string_equal(options->output, "-");
	assert_string_equal(options->labels.words[0], "k=v=w");
	assert_int_equal(options->format, FORMAT_JSON);
	assert_int_equal(options->engine, ENGINE_SAFEPOINT);
	assert_int_equal(options->profiles[PROFILE_ALLOC].interval, 2 << 20);
	assert_int_equal(options->duration_ns, 30 * NS_PER_SECOND);
	assert_int_equal(options->dumps, 3);
}

static void every_example_in_the_help_parses(void **state)
{
	(void)state;
	for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
		assert_int_equal(command_at(id)->id, id);
		for (const struct example *each = command_at(id)->examples; each->line; each++) {
			AUTO_FREE char *line = strndup(each->line, strcspn(each->line, ">|"));
			if (line[strlen(line) - 1] == ' ')
				line[strlen(line) - 1] = 0;
			AUTO_PARSED struct parsed parsed = {0};
			must_parse(&parsed, line);
			assert_ptr_equal(parsed.options.command, command_at(id));
		}
	}
}

static void no_command_has_two_options_of_one_name(void **state)
{
	(void)state;
	const struct option_row *a, *b;
	for (size_t i = 0; (a = option_at(i)); i++) {
		for (size_t j = i + 1; (b = option_at(j)); j++) {
			bool clash = strcmp(a->name, b->name) == 0 ||
				     (a->letter && a->letter == b->letter);
			assert_false(clash && (a->commands & b->commands));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_signal_tells_its_time_from_the_pid),
		cmocka_unit_test(a_value_can_be_written_in_every_usual_way),
		cmocka_unit_test(values_reach_their_fields),
		cmocka_unit_test(every_example_in_the_help_parses),
		cmocka_unit_test(no_command_has_two_options_of_one_name),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
