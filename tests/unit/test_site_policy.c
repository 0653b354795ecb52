/* Seeded random site policies, chosen policies and flags: the site's limits always hold. */
#include <stdio.h>
#include <sys/mman.h>

#include "cli/commands.h"
#include "cli/request.h"
#include "retention/recipients.h"
#include "tests/unit/gate_helpers.h"

#define ROUNDS 1500
#define MAX_WORDS 64
#define SECRET "velmorano"
#define KEY_COUNT 3

/* In the order of the names that save() writes. */
#define DUMPS_BIT (1U << 6)
#define HISTOGRAM_BIT (1U << 7)

/* What a policy says, kept apart from the code that reads it. */
struct limits {
	uint32_t profiles, levels;
	bool plaintext, unredacted, heap_dump, export;
	bool reason, incident, recipient, audit;
	int64_t duration_s, retention_s, interval_ms, alloc_kib, pause_ms, cpu_percent;
	bool has_list; /* of one key always, and one other only */
	bool keeps_names, has_key;
};

static char keys[KEY_COUNT][AGE_KEY_TEXT_BYTES];
static char site_path[64], chosen_path[64], key_path[64];

static bool chance(uint64_t *seed, uint32_t percent)
{
	return random_below(seed, 100) < percent;
}

static int64_t amount(uint64_t *seed, uint32_t most)
{
	return 1 + random_below(seed, most);
}

static struct limits random_limits(uint64_t *seed, uint32_t strictness)
{
	struct limits limits = {
		.profiles = chance(seed, strictness) ? random_below(seed, 256) : 255,
		.levels = chance(seed, strictness) ? random_below(seed, 8) << 1 : 14,
		.duration_s = chance(seed, strictness) ? amount(seed, 100) : 86400,
		.retention_s = amount(seed, 40) * 43200,
		.interval_ms = chance(seed, strictness) ? amount(seed, 200) : 1,
		.alloc_kib = chance(seed, strictness) ? amount(seed, 2000) : 1,
		.pause_ms = amount(seed, 2000),
		.cpu_percent = amount(seed, 100),
	};
	bool *const permissions[] = {&limits.plaintext, &limits.unredacted, &limits.heap_dump,
				     &limits.export};
	for (size_t i = 0; i < COUNT_OF(permissions); i++)
		*permissions[i] = !chance(seed, strictness);
	bool *const requirements[] = {&limits.reason, &limits.incident, &limits.recipient,
				      &limits.audit, &limits.has_list};
	for (size_t i = 0; i < COUNT_OF(requirements); i++)
		*requirements[i] = chance(seed, strictness / 2);
	return limits;
}

static void print_set(FILE *file, uint32_t set, const char *const *names, size_t count)
{
	for (size_t i = 0, printed = 0; i < count; i++)
		if (set & 1U << i)
			fprintf(file, "%s\"%s\"", printed++ ? "," : "", names[i]);
}

#define WORD(flag) ((flag) ? "true" : "false")

static void save(const struct limits *t, const char *path, size_t always, size_t only)
{
	static const char *const profiles[] = {"cpu",  "wall", "alloc", "live",
					       "lock", "jfr",  "dumps", "histogram"};
	static const char *const levels[] = {"", "outside", "attach", "agent"};
	FILE *file = fopen(path, "w");
	assert_non_null(file);
	fputs("{\"allow\": {\"signals\": [", file);
	print_set(file, t->profiles, profiles, COUNT_OF(profiles));
	fputs("], \"levels\": [", file);
	print_set(file, t->levels, levels, COUNT_OF(levels));
	fprintf(file,
		"], \"plaintext\": %s, \"unredacted\": %s, \"heap_dump\": %s, \"export\": %s},",
		WORD(t->plaintext), WORD(t->unredacted), WORD(t->heap_dump), WORD(t->export));
	fprintf(file,
		"\"require\": {\"reason\": %s, \"incident\": %s, \"recipient\": %s, \"audit\": "
		"%s},",
		WORD(t->reason), WORD(t->incident), WORD(t->recipient), WORD(t->audit));
	fprintf(file,
		"\"limits\": {\"duration\": \"%lds\", \"cpu_interval\": \"%ldms\", "
		"\"wall_interval\": \"%ldms\", \"alloc_interval\": \"%ldk\"},",
		t->duration_s, t->interval_ms, t->interval_ms, t->alloc_kib);
	fprintf(file, "\"retention\": {\"longest\": \"%lds\"},", t->retention_s);
	if (t->has_list)
		fprintf(file, "\"recipients\": {\"always\": [\"%s\"], \"only\": [\"%s\"]},",
			keys[always], keys[only]);
	if (t->keeps_names)
		fprintf(file,
			"\"redaction\": {\"keep_words\": [\"" SECRET
			"\"], \"pseudonym_key\": %s%s%s, "
			"\"rules\": {\"thread_name\": \"keep\", \"host\": \"keep\"}},",
			t->has_key ? "\"" : "", t->has_key ? key_path : "null",
			t->has_key ? "\"" : "");
	fprintf(file, "\"budgets\": {\"cpu_percent\": %ld, \"pause\": \"%ldms\"}}", t->cpu_percent,
		t->pause_ms);
	fclose(file);
}

static void random_command_line(uint64_t *seed, struct buffer *line)
{
	static const char *const attach[] = {"--cpu",
					     "--wall 90s",
					     "--alloc",
					     "--live",
					     "--lock 2s",
					     "--jfr",
					     "-d 5s",
					     "-d 10m",
					     "--dumps 5",
					     "--cpu-interval 2ms",
					     "--wall-interval 90ms",
					     "--alloc-interval 64k",
					     "--engine copy",
					     "--no-agent",
					     "--no-redact",
					     NULL};
	static const char *const threaddump[] = {"--no-redact", "--count 30", "--outside", "-o f",
						 "-o -",	"--every 9s", NULL};
	static const char *const heapdump[] = {"--histogram", "--all", "--yes", "-o f", NULL};
	static const char *const common[] = {"--plaintext",    "--retain 3d",	 "--retain 35d",
					     "--audit stderr", "--audit ./mine", NULL};
	static const struct {
		const char *name;
		const char *const *flags;
		uint32_t percent;
	} commands[] = {{"attach", attach, 10},
			{"attach", attach, 20},
			{"threaddump", threaddump, 35},
			{"heapdump", heapdump, 40}};
	static const char *const policies[] = {"default", "development", "external", chosen_path,
					       chosen_path};

	size_t which = random_below(seed, COUNT_OF(commands));
	buffer_printf(line, "jdiag %s 1", commands[which].name);
	for (const char *const *flag = commands[which].flags; *flag; flag++)
		if (chance(seed, commands[which].percent))
			buffer_printf(line, " %s", *flag);
	for (const char *const *flag = common; *flag; flag++)
		if (chance(seed, 12))
			buffer_printf(line, " %s", *flag);
	buffer_append_text(line, chance(seed, 75) ? " --reason slow" : "");
	buffer_append_text(line, chance(seed, 75) ? " --incident 7" : "");
	if (chance(seed, 60))
		buffer_printf(line, " -r %s", keys[random_below(seed, KEY_COUNT)]);
	if (chance(seed, 80))
		buffer_printf(line, " --policy %s",
			      policies[random_below(seed, COUNT_OF(policies))]);
}

static void require(bool holds, const char *line, const char *condition)
{
	if (!holds)
		fail_msg("%s: not %s", line, condition);
}

#define REQUIRE(condition) require(condition, line, #condition)

static void check_request(const struct limits *site, const struct invocation *invocation,
			  const char *line)
{
	struct buffer recording;
	struct collect_request request =
		request_from_options(invocation->options, &invocation->policy, &recording);
	int64_t series_ns = request.dumps ? (request.dumps - 1) * request.dump_every_ns : 0;
	REQUIRE(request.duration_ns + series_ns <= site->duration_s * NS_PER_SECOND);
	REQUIRE(request.cpu_budget_percent <= (double)site->cpu_percent);
	REQUIRE(request.pause_budget_ns <= site->pause_ms * NS_PER_MS);
	REQUIRE(!(~request.forbidden_levels & 14 & ~site->levels));
	REQUIRE(!request.dumps || site->profiles & DUMPS_BIT);
	REQUIRE(!request.jfr_ns || request.recording);
	REQUIRE(!request.recording || ((site->profiles & 0x37) == 0x37 && site->interval_ms <= 20 &&
				       site->alloc_kib <= 512));
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct profile_request *profile = &request.profiles[kind];
		int64_t least = kind == PROFILE_ALLOC ? site->alloc_kib << 10
						      : site->interval_ms * NS_PER_MS;
		REQUIRE(!profile->duration_ns || site->profiles & 1U << kind);
		REQUIRE(profile->duration_ns <= request.duration_ns);
		REQUIRE(!profile->duration_ns || !profile_kinds[kind].default_interval ||
			(profile->interval ? profile->interval : profile->least_interval) >= least);
	}
}

static void check_artifact(const struct limits *site, const struct invocation *invocation,
			   const char *line)
{
	const struct options *options = invocation->options;
	int64_t retain_ns =
		options->retain_ns ? options->retain_ns : invocation->policy.default_retention_ns;
	REQUIRE(retain_ns <= site->retention_s * NS_PER_SECOND);
	bool has_list = site->has_list;
	REQUIRE(!options->plaintext || (site->plaintext && !site->recipient && !has_list));

	struct age_keyring chosen = {0};
	struct error err = {0};
	if (options->plaintext ||
	    recipients_choose(&invocation->policy, &invocation->keys, &chosen, &err) < 0)
		return;
	bool has_first = false;
	for (size_t i = 0; i < chosen.recipient_count; i++) {
		char text[AGE_KEY_TEXT_BYTES];
		age_recipient_format(&chosen.recipients[i], text);
		has_first |= strcmp(text, keys[0]) == 0;
		REQUIRE(!has_list || strcmp(text, keys[2]) != 0);
	}
	REQUIRE(has_first || !has_list);
	REQUIRE(chosen.recipient_count || !site->recipient);
}

static void check_invocation(const struct limits *site, const struct invocation *invocation,
			     const char *line)
{
	const struct options *options = invocation->options;
	enum command_id id = options->command->id;
	struct error err = {0};
	check_request(site, invocation, line);
	if (options->output || (id != COMMAND_THREADDUMP && !options->histogram))
		check_artifact(site, invocation, line);
	REQUIRE((options->reason || !site->reason) && (options->incident || !site->incident));
	REQUIRE(invocation->audit.to_user_file &&
		(invocation->policy.require_audit || !site->audit));
	policy_check_export(&invocation->policy, &(struct justification){"slow", "7"}, &err);
	REQUIRE(site->export || err.code == ERROR_REFUSED);
	if (id == COMMAND_HEAPDUMP)
		REQUIRE(site->levels & 1U << (request_reads_histogram(options, &invocation->policy)
						      ? LEVEL_OUTSIDE
						      : LEVEL_ATTACH) &&
			(options->histogram ? site->profiles & HISTOGRAM_BIT : site->heap_dump));

	REQUIRE(site->unredacted || (!options->no_redact && !invocation->has_persistent_key));
	AUTO_BUFFER struct buffer shown = {0};
	assert_int_equal(gate_redact_text(&invocation->policy, STRING_THREAD_NAME, SECRET "-1",
					  &shown, &err),
			 0);
	assert_int_equal(gate_redact_text(&invocation->policy, STRING_HOST, SECRET, &shown, &err),
			 0);
	REQUIRE(options->no_redact == (strstr(buffer_text(&shown), SECRET) != NULL));
}

/* Returns whether it was allowed. */
static bool try_line(const struct limits *site, const char *line)
{
	AUTO_FREE char *words = strdup(line);
	char *argv[MAX_WORDS];
	int argc = 0;
	for (char *rest = words; rest && argc < MAX_WORDS;)
		argv[argc++] = strsep(&rest, " ");
	AUTO_OPTIONS struct options options = {0};
	struct console console = {0};
	AUTO_INVOCATION struct invocation invocation = {.options = &options, .console = &console};
	struct error err = {0};
	assert_int_equal(options_parse(&options, argc, argv, &err), 0);
	if (invocation_prepare(&invocation, site_path, &err) < 0) {
		REQUIRE(err.code == ERROR_REFUSED && strstr(err.message, err.rule));
		return false;
	}
	check_invocation(site, &invocation, line);
	return true;
}

static void nothing_loosens_a_site_policy(void **state)
{
	(void)state;
	uint64_t seed = 8;
	int allowed = 0;
	for (int round = 0; round < ROUNDS; round++) {
		struct limits site = random_limits(&seed, 35), chosen = random_limits(&seed, 8);
		chosen.keeps_names = true;
		chosen.has_key = chance(&seed, 30);
		save(&site, site_path, 0, 1);
		save(&chosen, chosen_path, 2, 2);
		AUTO_BUFFER struct buffer line = {0};
		random_command_line(&seed, &line);
		allowed += try_line(&site, buffer_text(&line));
	}
	assert_in_range(allowed, ROUNDS / 5, ROUNDS * 4 / 5);
}

static void make_file(char *path, const char *text)
{
	int fd = memfd_create("policy", 0);
	assert_int_equal(write(fd, text, strlen(text)), strlen(text));
	snprintf(path, sizeof site_path, "/proc/self/fd/%d", fd);
}

static int prepare(void **state)
{
	(void)state;
	clearenv(); /* the tester's keys and policy */
	make_file(site_path, "");
	make_file(chosen_path, "");
	make_file(key_path, "a key that is long enough to be taken for one");
	AUTO_AGE_KEYRING struct age_keyring ring = {0};
	for (size_t i = 0; i < KEY_COUNT; i++) {
		if (age_keyring_generate(&ring, &(struct error){0}) < 0)
			return -1;
		age_recipient_format(&ring.identities[i].recipient, keys[i]);
	}
	return 0;
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(nothing_loosens_a_site_policy)};
	return cmocka_run_group_tests(tests, prepare, NULL);
}
