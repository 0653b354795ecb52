#include "cli/parser/option_table.h"

#include <string.h>

#include "analysis/finding.h"
#include "core/clock.h"
#include "core/spelling.h"
#include "watch/triggers.h"

#define PS (1U << COMMAND_PS)
#define DOCTOR (1U << COMMAND_DOCTOR)
#define ATTACH (1U << COMMAND_ATTACH)
#define THREADDUMP (1U << COMMAND_THREADDUMP)
#define HEAPDUMP (1U << COMMAND_HEAPDUMP)
#define MEMORY (1U << COMMAND_MEMORY)
#define REPORT (1U << COMMAND_REPORT)
#define DIFF (1U << COMMAND_DIFF)
#define REDACT (1U << COMMAND_REDACT)
#define KEYGEN (1U << COMMAND_KEYGEN)
#define INSPECT (1U << COMMAND_INSPECT)
#define EXTRACT (1U << COMMAND_EXTRACT)
#define PRUNE (1U << COMMAND_PRUNE)
#define HOLD (1U << COMMAND_HOLD)
#define AUDIT (1U << COMMAND_AUDIT)
#define POLICY (1U << COMMAND_POLICY)
#define PSEUDONYM (1U << COMMAND_PSEUDONYM)
#define WATCH (1U << COMMAND_WATCH)
#define PUSH (1U << COMMAND_PUSH)
#define CAPTURING (ATTACH | THREADDUMP | MEMORY | HEAPDUMP)
#define WRITES_ARTIFACTS (CAPTURING | WATCH | REDACT)
#define READING (REPORT | DIFF)
#define EVERYWHERE (~0U)

#define PROFILES "What to collect (default: every profile that is safe for this JVM, except --jfr)"
#define TUNING "Tuning"
#define DUMPS "Thread dumps"
#define HEAP "Histogram or heap dump"
#define WALK "The heap walk"
#define OUTPUT "Output"
#define ARTIFACT "The artifact"
#define WHEN "When to write an artifact"
#define WHERE "Where artifacts go"
#define PYROSCOPE "Pyroscope"
#define SELECTION "Selecting artifacts"
#define VERDICT "The verdict"
#define VIEW "Filters and display"
#define RETENTION "Retention and audit"
#define GENERAL "General"

#define MIN_DURATION_NS (100 * NS_PER_MS)
/* Other profilers take an interval here, and a shorter time is most likely meant as one. */
#define MIN_PROFILE_NS (250 * NS_PER_MS)
#define MAX_WINDOW_NS (900 * NS_PER_SECOND)
#define MAX_RETAIN_NS (3650 * NS_PER_DAY)

#define FIELD(kind, field) .type = OPTION_##kind, .offset = offsetof(struct options, field)
#define RANGE(minimum, maximum) .min = (minimum), .max = (maximum)
#define PROFILE(kind) FIELD(PROFILE, profiles[kind]), RANGE(MIN_PROFILE_NS, COLLECT_MAX_DURATION_NS)
#define INTERVAL(kind)                                                                             \
	FIELD(TIME, profiles[kind].interval),                                                      \
		RANGE(COLLECT_MIN_INTERVAL_NS, COLLECT_MAX_INTERVAL_NS)

static const struct choice json_only[] = {{"json", FORMAT_JSON}, {0}};
static const struct choice text_or_json[] = {{"text", FORMAT_TEXT}, {"json", FORMAT_JSON}, {0}};
static const struct choice dump_formats[] = {
	{"text", FORMAT_TEXT},
	{"summary", FORMAT_SUMMARY},
	{"json", FORMAT_JSON},
	{0},
};
static const struct choice report_formats[] = {
	{"text", FORMAT_TEXT},	     {"json", FORMAT_JSON},	  {"html", FORMAT_HTML},
	{"folded", FORMAT_FOLDED},   {"pprof", FORMAT_PPROF},	  {"jfr", FORMAT_JFR},
	{"threads", FORMAT_THREADS}, {"summary", FORMAT_SUMMARY}, {0},
};
static const struct choice diff_formats[] = {
	{"text", FORMAT_TEXT},
	{"json", FORMAT_JSON},
	{"html", FORMAT_HTML},
	{0},
};
static const struct choice engines[] = {
	{"agct", ENGINE_AGCT},
	{"copy", ENGINE_COPY},
	{"perf", ENGINE_PERF},
	{"safepoint", ENGINE_SAFEPOINT},
	{0},
};
static const struct choice walks[] = {
	{"auto", HEAP_WALK_IF_SUSPECT},
	{"never", HEAP_WALK_NEVER},
	{"once", HEAP_WALK_ONCE},
	{"twice", HEAP_WALK_TWICE},
	{0},
};
#define PROFILE_CHOICE(kind, name, ...) {name, kind},
static const struct choice profiles[] = {PROFILE_KIND_LIST(PROFILE_CHOICE){0}};
static const struct choice severities[] = {
	{"warning", SEVERITY_WARNING},
	{"critical", SEVERITY_CRITICAL},
	{0},
};
static const struct choice values[] = {{"total", VALUE_TOTAL}, {"samples", VALUE_SAMPLES}, {0}};

static const struct option_row rows[] = {
	{"cpu", 0, "[TIME]", "profile CPU time: which code uses the CPU", PROFILES, ATTACH,
	 PROFILE(PROFILE_CPU)},
	{"wall", 0, "[TIME]", "profile wall-clock time: where threads run or wait", PROFILES,
	 ATTACH, PROFILE(PROFILE_WALL)},
	{"alloc", 0, "[TIME]", "profile allocations (on JDK 8, only with --jfr)", PROFILES, ATTACH,
	 PROFILE(PROFILE_ALLOC)},
	{"live", 0, "[TIME]",
	 "profile new objects that survive garbage collection (JDK 11 and later)", PROFILES, ATTACH,
	 PROFILE(PROFILE_LIVE)},
	{"lock", 0, "[TIME]", "profile waits for locks, and find the lock holders", PROFILES,
	 ATTACH, PROFILE(PROFILE_LOCK)},
	{"jfr", 0, "[TIME]", "make a redacted Flight Recorder recording; needs no agent", PROFILES,
	 ATTACH, FIELD(PROFILE, jfr), RANGE(MIN_PROFILE_NS, COLLECT_MAX_JFR_NS)},
	{"duration", 'd', "TIME", "duration of each profile that has no TIME of its own", PROFILES,
	 ATTACH, FIELD(TIME, duration_ns), RANGE(MIN_DURATION_NS, COLLECT_MAX_DURATION_NS),
	 .initial = "30s"},
	{"dumps", 0, "N", "number of thread dumps to take during the capture", PROFILES, ATTACH,
	 FIELD(NUMBER, dumps), RANGE(0, COLLECT_MAX_DUMPS), .initial = "3"},

	{"when", 0, "TRIGGER",
	 "write an artifact on this trigger, such as 'cpu>85%:10s'; repeatable", WHEN, WATCH,
	 FIELD(LIST, triggers)},
	{"window", 0, "TIME", "how much time before a trigger the artifact covers", WHEN, WATCH,
	 FIELD(TIME, window_ns), RANGE(NS_PER_SECOND, MAX_WINDOW_NS), .initial = "2m"},
	{"tail", 0, "TIME", "how long to sample at full rate after a trigger", WHEN, WATCH,
	 FIELD(TIME, tail_ns), RANGE(0, 60 * NS_PER_SECOND), .initial = "5s"},
	{"cooldown", 0, "TIME", "minimum time before the same trigger fires again", WHEN, WATCH,
	 FIELD(TIME, cooldown_ns), RANGE(0, NS_PER_DAY), .initial = "5m"},
	{"max-per-hour", 0, "N", "maximum number of triggered artifacts per hour", WHEN, WATCH,
	 FIELD(NUMBER, max_per_hour), RANGE(1, TRIGGERS_MAX_PER_HOUR), .initial = "6"},
	{"every", 0, "TIME", "write an artifact with profiles at this interval", WHEN, WATCH,
	 FIELD(TIME, period_ns), RANGE(NS_PER_SECOND, NS_PER_DAY)},
	{"sample-for", 0, "TIME",
	 "sample only this long in each --every period, at a random offset", WHEN, WATCH,
	 FIELD(TIME, sample_for_ns), RANGE(NS_PER_SECOND, MAX_WINDOW_NS)},
	{"duration", 'd', "TIME", "stop watching after this time (default: never)", WHEN, WATCH,
	 FIELD(TIME, duration_ns), RANGE(NS_PER_SECOND, MAX_RETAIN_NS)},

	{"dir", 0, "DIR", "directory for the artifacts; created if missing (default: current)",
	 WHERE, WATCH, FIELD(TEXT, output)},
	{"max-size", 0, "SIZE", "delete the oldest artifacts to stay below this size", WHERE, WATCH,
	 FIELD(SIZE, max_size), RANGE(64 << 10, INT64_C(1) << 40), .initial = "1g"},
	{"exec", 0, "COMMAND",
	 "shell command to run for each artifact; its path is in $JDIAG_ARTIFACT", WHERE, WATCH,
	 FIELD(TEXT, exec)},

	{"push", 0, "URL", "send the profiles of --every to this Pyroscope server", PYROSCOPE,
	 WATCH, FIELD(TEXT, url)},
	{"url", 0, "URL", "the Pyroscope server, such as http://pyroscope:4040; required",
	 PYROSCOPE, PUSH, FIELD(TEXT, url)},
	{"service", 0, "NAME",
	 "Pyroscope's service_name (default: label 'service', or the main class)", PYROSCOPE,
	 WATCH | PUSH, FIELD(TEXT, service)},
	{"tenant", 0, "ID", "the Pyroscope tenant, sent in the header X-Scope-OrgID", PYROSCOPE,
	 WATCH | PUSH, FIELD(TEXT, tenant)},
	{"restamp", 0, NULL, "send each profile with the current time, not its original time",
	 PYROSCOPE, PUSH, FIELD(FLAG, restamp)},

	{"cpu-interval", 0, "TIME", "CPU time between samples of a thread (default 19 Hz)", TUNING,
	 WATCH, INTERVAL(PROFILE_CPU)},
	{"wall-interval", 0, "TIME", "time between wall-clock samples (default 1s)", TUNING, WATCH,
	 INTERVAL(PROFILE_WALL)},
	{"alloc-interval", 0, "SIZE", "bytes allocated between samples (default 8m)", TUNING, WATCH,
	 FIELD(SIZE, profiles[PROFILE_ALLOC].interval),
	 RANGE(COLLECT_MIN_ALLOC_INTERVAL, COLLECT_MAX_ALLOC_INTERVAL)},
	{"cpu-interval", 0, "TIME", "CPU time between samples of a thread (default 99 Hz)", TUNING,
	 ATTACH, INTERVAL(PROFILE_CPU)},
	{"wall-interval", 0, "TIME", "time between wall-clock samples (default 50ms or 100ms)",
	 TUNING, ATTACH, INTERVAL(PROFILE_WALL)},
	{"alloc-interval", 0, "SIZE", "bytes allocated between samples (default 8k to 512k)",
	 TUNING, ATTACH, FIELD(SIZE, profiles[PROFILE_ALLOC].interval),
	 RANGE(COLLECT_MIN_ALLOC_INTERVAL, COLLECT_MAX_ALLOC_INTERVAL)},
	{"engine", 0, "NAME", "force a method of taking stack traces", TUNING, ATTACH,
	 FIELD(CHOICE, engine), .choices = engines},
	{"no-agent", 0, NULL, "load no agent into the JVM; sample by reading its memory", TUNING,
	 ATTACH | WATCH, FIELD(FLAG, no_agent)},

	{"no-agent", 0, NULL, "load no agent, even if the memory cannot be read without it", WALK,
	 MEMORY, FIELD(FLAG, no_agent)},
	{"duration", 'd', "TIME", "how long to measure growth, between the two walks", WALK, MEMORY,
	 FIELD(TIME, duration_ns), RANGE(MIN_DURATION_NS, COLLECT_MAX_DURATION_NS),
	 .initial = "6s"},
	{"walk", 0, "NAME", "when to walk the heap", WALK, ATTACH | MEMORY | WATCH,
	 FIELD(CHOICE, walk), .choices = walks, .initial = "auto"},
	{"walk-budget", 0, "TIME", "end a heap walk after this time, and report an estimate", WALK,
	 ATTACH | MEMORY | WATCH, FIELD(TIME, walk_budget_ns),
	 RANGE(NS_PER_MS, COLLECT_MAX_DURATION_NS)},

	{"count", 0, "N", "number of thread dumps to take", DUMPS, THREADDUMP, FIELD(NUMBER, count),
	 RANGE(1, COLLECT_MAX_DUMPS), .initial = "1"},
	{"every", 0, "TIME", "time between thread dumps", DUMPS, THREADDUMP, FIELD(TIME, every_ns),
	 RANGE(MIN_DURATION_NS, COLLECT_MAX_DURATION_NS), .initial = "2s"},
	{"locks", 0, NULL, "list held java.util.concurrent locks; pauses the JVM for a heap walk",
	 DUMPS, THREADDUMP, FIELD(FLAG, locks)},
	{"outside", 0, NULL, "read the thread dump from the JVM's memory; works when the JVM hangs",
	 DUMPS, THREADDUMP, FIELD(FLAG, outside)},
	{"attach", 0, NULL, "let the JVM write even a large thread dump, within the pause budget",
	 DUMPS, THREADDUMP, FIELD(FLAG, attach)},

	{"histogram", 0, NULL, "only count the reachable objects by class, with no pause", HEAP,
	 HEAPDUMP, FIELD(FLAG, histogram)},
	{"live", 0, NULL, "run a garbage collection first (default for a heap dump)", HEAP,
	 HEAPDUMP, FIELD(FLAG, live)},
	{"all", 0, NULL, "pause the JVM with no garbage collection, and include garbage", HEAP,
	 HEAPDUMP, FIELD(FLAG, all)},
	{"yes", 'y', NULL, "pause the JVM without asking for confirmation", HEAP, HEAPDUMP,
	 FIELD(FLAG, yes)},
	{"max-pause", 0, "TIME",
	 "abort the dump after this time (default: 3 x estimate, at least 30s)", HEAP, HEAPDUMP,
	 FIELD(TIME, max_pause_ns), RANGE(MIN_DURATION_NS, COLLECT_MAX_DURATION_NS)},
	{"scratch", 0, "DIR",
	 "the JVM's directory for a temporary unredacted dump; needed on JDK 8", HEAP, HEAPDUMP,
	 FIELD(TEXT, scratch)},

	{"format", 0, "NAME", "output format", OUTPUT, THREADDUMP, FIELD(CHOICE, format),
	 .choices = dump_formats},
	{"format", 0, "NAME", "output format", OUTPUT,
	 ATTACH | MEMORY | HEAPDUMP | PS | DOCTOR | INSPECT | PRUNE | AUDIT | POLICY,
	 FIELD(CHOICE, format), .choices = text_or_json},
	{"format", 0, "NAME", "the format", OUTPUT, REPORT, FIELD(CHOICE, format),
	 .choices = report_formats},
	{"format", 0, "NAME", "output format", OUTPUT, DIFF, FIELD(CHOICE, format),
	 .choices = diff_formats},
	{"json", 0, NULL, "short for --format json", OUTPUT,
	 CAPTURING | PS | DOCTOR | READING | INSPECT | PRUNE | AUDIT | POLICY,
	 FIELD(SHORTCUT, format), .choices = json_only},
	{"html", 0, "FILE", "also write the report as an HTML file, which is not encrypted", OUTPUT,
	 ATTACH | MEMORY, FIELD(TEXT, html)},
	{"output", 'o', "FILE", "write the output to this file, which only you can read", OUTPUT,
	 READING | REDACT, FIELD(TEXT, output)},
	{"no-redact", 0, NULL, "do not redact input that is not redacted yet", OUTPUT, READING,
	 FIELD(FLAG, no_redact)},
	{"no-redact", 0, NULL, "do not redact names and paths", OUTPUT, PS | DOCTOR,
	 FIELD(FLAG, no_redact)},
	{"output", 'o', "FILE", "write the private key to this file (default: your identity file)",
	 OUTPUT, KEYGEN, FIELD(TEXT, output)},
	{"man", 0, NULL, "print the help as the source of a manual page", OUTPUT,
	 1U << COMMAND_HELP, FIELD(FLAG, man)},
	{"pseudonyms", 0, NULL, "make a key for pseudonyms, not for encryption; needs -o", OUTPUT,
	 KEYGEN, FIELD(FLAG, pseudonyms)},
	{"output", 'o', "DIR", "directory to write the decrypted files to", OUTPUT, EXTRACT,
	 FIELD(TEXT, output)},

	{"output", 'o', "FILE", "file or directory for the artifact, or - for standard output",
	 ARTIFACT, ATTACH | HEAPDUMP, FIELD(TEXT, output)},
	{"output", 'o', "FILE", "also write an artifact to this file, or - for standard output",
	 ARTIFACT, THREADDUMP | MEMORY, FIELD(TEXT, output)},
	{"recipient", 'r', "KEY", "encrypt to this age or ssh-ed25519 public key; repeatable",
	 ARTIFACT, WRITES_ARTIFACTS, FIELD(LIST, recipients)},
	{"recipients-file", 'R', "FILE", "encrypt to each public key in this file; repeatable",
	 ARTIFACT, WRITES_ARTIFACTS, FIELD(LIST, recipient_files)},
	{"retain", 0, "TIME",
	 "time until the artifact expires (default: from the policy, usually 7d)", ARTIFACT,
	 WRITES_ARTIFACTS, FIELD(TIME, retain_ns), RANGE(NS_PER_SECOND, MAX_RETAIN_NS)},
	{"reason", 0, "TEXT", "your reason; stored in the artifact and the audit log", ARTIFACT,
	 WRITES_ARTIFACTS, FIELD(TEXT, reason)},
	{"incident", 0, "ID", "incident or ticket id; stored in the artifact and the audit log",
	 ARTIFACT, WRITES_ARTIFACTS, FIELD(TEXT, incident)},
	{"label", 0, "KEY=VALUE",
	 "store this label in the artifact, such as version=2.14; repeatable", ARTIFACT,
	 WRITES_ARTIFACTS, FIELD(PAIRS, labels)},
	{"armor", 'a', NULL, "write the encrypted artifact as ASCII text, for copy and paste",
	 ARTIFACT, WRITES_ARTIFACTS, FIELD(FLAG, armor)},
	{"checkpoints", 0, "DIR",
	 "save partial artifacts in this directory, in case jdiag is killed", ARTIFACT,
	 ATTACH | THREADDUMP | MEMORY, FIELD(TEXT, checkpoints)},
	{"checkpoint-every", 0, "TIME", "time between the saves of --checkpoints", ARTIFACT,
	 ATTACH | THREADDUMP | MEMORY, FIELD(TIME, checkpoint_every_ns),
	 RANGE(NS_PER_SECOND / 2, COLLECT_MAX_DURATION_NS), .initial = "5s"},
	{"plaintext", 0, NULL, "do not encrypt the artifact", ARTIFACT, WRITES_ARTIFACTS,
	 FIELD(FLAG, plaintext)},
	{"no-redact", 0, NULL, "do not redact thread names, paths and JVM arguments", ARTIFACT,
	 ATTACH | THREADDUMP | MEMORY, FIELD(FLAG, no_redact)},
	{"redact", 0, NULL, "replace possible customer data with pseudonyms (the default)",
	 ARTIFACT, THREADDUMP, FIELD(FLAG, redact)},

	{"details", 0, NULL, "also list the top stacks and methods of each profile", VERDICT,
	 ATTACH | REPORT, FIELD(FLAG, details)},
	{"details", 0, NULL, "also show the retention tree and the largest classes", VERDICT,
	 MEMORY, FIELD(FLAG, details)},
	{"fail-on", 0, "NAME", "exit with 5 on a finding at least this severe", VERDICT,
	 ATTACH | MEMORY | REPORT, FIELD(CHOICE, fail_on), .choices = severities},
	{"details", 0, NULL, "list every change, not only the largest ones", VERDICT, DIFF,
	 FIELD(FLAG, details)},
	{"fail-on", 0, "NAME", "exit with 5 on a change at least this severe", VERDICT, DIFF,
	 FIELD(CHOICE, fail_on), .choices = severities},
	{"knowledge", 0, "FILE",
	 "JSON file that describes your libraries to the verdict; repeatable", VERDICT,
	 ATTACH | THREADDUMP | MEMORY | WATCH | READING, FIELD(LIST, knowledge)},

	{"since", 0, "WHEN", "only artifacts started since this time: 2h (ago) or 2027-01-14T02:00",
	 SELECTION, READING | PUSH, FIELD(TEXT, since)},
	{"until", 0, "WHEN",
	 "only artifacts started before this time: 2h (ago) or 2027-01-14T02:00", SELECTION,
	 READING | PUSH, FIELD(TEXT, until)},
	{"label", 0, "KEY=GLOB",
	 "only artifacts with this label, such as version=2.14.*; repeatable", SELECTION,
	 READING | PUSH, FIELD(PAIRS, selectors)},
	{"before", 0, "KEY=GLOB", "on the BEFORE side, only artifacts with this label; repeatable",
	 SELECTION, DIFF, FIELD(PAIRS, side_selectors[0])},
	{"after", 0, "KEY=GLOB", "on the AFTER side, only artifacts with this label; repeatable",
	 SELECTION, DIFF, FIELD(PAIRS, side_selectors[1])},

	{"profile", 0, "NAME", "only this profile", VIEW, READING, FIELD(CHOICE, profile),
	 .choices = profiles},
	{"thread", 0, "GLOB", "only threads whose whole name matches, such as 'http-*'", VIEW,
	 READING, FIELD(TEXT, thread)},
	{"from", 0, "TIME", "only samples after this time, counted from the start of the capture",
	 VIEW, READING, FIELD(TIME, from_ns), RANGE(0, INT64_MAX)},
	{"to", 0, "TIME", "only samples before this time, counted from the start of the capture",
	 VIEW, READING, FIELD(TIME, to_ns), RANGE(0, INT64_MAX)},
	{"by-thread", 0, NULL, "show the stacks of each thread separately", VIEW, REPORT,
	 FIELD(FLAG, by_thread)},
	{"idle", 0, NULL, "also show idle threads", VIEW, THREADDUMP | READING, FIELD(FLAG, idle)},
	{"value", 0, "NAME", "weigh stacks by time or bytes, or by sample count", VIEW, REPORT,
	 FIELD(CHOICE, value), .choices = values},

	{"delete", 0, NULL, "delete the expired artifacts (default: only list them)", RETENTION,
	 PRUNE, FIELD(FLAG, deletes)},
	{"recursive", 0, NULL, "also search subdirectories", RETENTION, PRUNE,
	 FIELD(FLAG, recursive)},
	{"release", 0, NULL, "remove the hold, so that the artifact can expire", RETENTION, HOLD,
	 FIELD(FLAG, release)},
	{"verify", 0, NULL, "check the audit log's hash chain, and list the lines that break it",
	 RETENTION, AUDIT, FIELD(FLAG, verify)},
	{"expect", 0, "HASH", "also check that the audit log still has the line with this hash",
	 RETENTION, AUDIT, FIELD(TEXT, expect)},
	{"reason", 0, "TEXT", "your reason; stored in the audit log", RETENTION,
	 READING | EXTRACT | PUSH | PRUNE | HOLD | PSEUDONYM, FIELD(TEXT, reason)},
	{"incident", 0, "ID", "incident or ticket id; stored in the audit log", RETENTION,
	 READING | EXTRACT | PUSH | PRUNE | HOLD | PSEUDONYM, FIELD(TEXT, incident)},

	{"audit", 0, "WHERE",
	 "audit log destination: file, stderr, syslog or a path; or $JDIAG_AUDIT", GENERAL,
	 EVERYWHERE, FIELD(LIST, audit)},
	{"policy", 0, "NAME|FILE",
	 "the policy: what is allowed and what is redacted; or $JDIAG_POLICY", GENERAL, EVERYWHERE,
	 FIELD(TEXT, policy)},
	{"identity", 'i', "FILE", "private key file for decrypting artifacts; or $JDIAG_IDENTITY",
	 GENERAL, EVERYWHERE, FIELD(LIST, identities)},
	{"quiet", 'q', NULL, "print no progress or notices; warnings and errors are still printed",
	 GENERAL, EVERYWHERE, FIELD(FLAG, quiet)},
	{"help", 'h', NULL, "show this help", GENERAL, EVERYWHERE, FIELD(FLAG, help)},
	{"version", 0, NULL, "show the version of jdiag", GENERAL, EVERYWHERE,
	 FIELD(FLAG, version)},
};

const struct option_row *option_at(size_t index)
{
	return index < COUNT_OF(rows) ? &rows[index] : NULL;
}

bool option_applies(const struct option_row *row, const struct command *command)
{
	return command ? row->commands & (1U << command->id) : row->commands == EVERYWHERE;
}

static bool is_spelt(const struct option_row *row, const char *spelling)
{
	if (spelling[1] == '-')
		return strcmp(spelling + 2, row->name) == 0;
	return spelling[1] && spelling[1] == row->letter && !spelling[2];
}

static int refuse_misplaced(const char *spelling, const struct option_row *row,
			    const struct command *command, struct error *err)
{
	const struct command *owner = command_at((enum command_id)__builtin_ctz(row->commands));
	if (!command) {
		error_set(err, ERROR_USAGE, NULL, "%s needs a command before it", spelling);
		return error_set_next(err, "for example: jdiag %s %s", owner->name, spelling);
	}
	error_set(err, ERROR_USAGE, NULL, "%s does not take %s", command->name, spelling);
	return error_set_next(err, "it is an option of %s; see jdiag %s --help", owner->name,
			      command->name);
}

int option_find(const char *spelling, const struct command *command, const struct option_row **row,
		struct error *err)
{
	const struct option_row *misplaced = NULL;
	struct suggestion suggestion = {.typed = spelling + strspn(spelling, "-")};
	for (*row = rows; *row < rows + COUNT_OF(rows); (*row)++) {
		bool applies = option_applies(*row, command);
		if (applies && is_spelt(*row, spelling))
			return 0;
		if (applies)
			spelling_consider(&suggestion, (*row)->name);
		else if (!misplaced && is_spelt(*row, spelling))
			misplaced = *row;
	}

	if (misplaced)
		return refuse_misplaced(spelling, misplaced, command, err);
	error_set(err, ERROR_USAGE, NULL, "unknown option %.60s", spelling);
	return suggestion.best ? error_set_next(err, "did you mean --%s?", suggestion.best) : -1;
}
