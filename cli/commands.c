#include "cli/commands.h"

#include <string.h>

#include "core/spelling.h"

#define PID_HELP                                                                                   \
	"PID is a process id, or part of a main class or jar name. It may be left out when only "  \
	"one JVM\nis in sight.\n"

static const struct example attach_examples[] = {
	{"attach 4711", "all signals, for 30 seconds"},
	{"attach 4711 --wall 120s", "where threads wait, for two minutes"},
	{"attach orders.jar --cpu --alloc -d 10s", "two signals, of the JVM that runs this jar"},
	{"attach 4711 --html report.html", "and a page with flame graphs and a timeline"},
	{"attach 4711 --jfr 60s", "a redacted JFR recording, with no agent"},
	{"attach 4711 -R team.keys --incident INC-42", "an artifact that the whole team can open"},
	{0},
};

static const struct example threaddump_examples[] = {
	{"threaddump 4711", "one dump that is fit for a ticket"},
	{"threaddump 4711 --count 3 --every 5s", "a series, to see who does not move"},
	{"threaddump 4711 --format summary", "threads with the same stack, grouped"},
	{"threaddump 4711 --outside", "of a JVM that hangs, or must not be paused"},
	{"threaddump 4711 --no-redact", "with thread names as they are, as jstack has them"},
	{"threaddump 4711 --locks -o hang.tar.age", "with lock owners, kept in an artifact too"},
	{0},
};

static const struct example heapdump_examples[] = {
	{"heapdump 4711 --histogram", "which classes fill the heap; start here"},
	{"heapdump 4711 --reason leak --incident INC-42", "objects, but not their contents"},
	{"heapdump 4711 --reason leak --scratch /data -y", "of JDK 8, from a script"},
	{0},
};

static const struct example watch_examples[] = {
	{"watch 4711 --dir incidents", "what led to an exit, deadlock or stall"},
	{"watch 4711 --when 'cpu>85%:10s' --when exit", "...or to a spike"},
	{"watch 4711 --dir profiles --every 1m", "continuous profiles"},
	{0},
};

static const struct example push_examples[] = {
	{"push profiles/ --since 1h --url http://pyroscope:4040", "the last hour"},
	{0},
};

static const struct example ps_examples[] = {
	{"ps", "which JVM is which, and which is busy"},
	{0},
};

static const struct example doctor_examples[] = {
	{"doctor 4711", "before the first capture, or after a partial one"},
	{0},
};

static const struct example report_examples[] = {
	{"report FILE", "the verdict"},
	{"report FILE --format html -o report.html", "flame graphs and a timeline"},
	{"report FILE --details", "with the top stacks and methods"},
	{"report FILE --thread 'http-*' --from 5s --to 10s", "some threads, for some of the time"},
	{"report FILE --format folded --profile wall", "for a flame graph tool"},
	{"report FILE --format pprof --profile cpu -o cpu.pb.gz", "for pprof"},
	{"report FILE --format jfr -o samples.jfr", "for Mission Control or IntelliJ"},
	{"report FILE --format threads", "the thread dumps"},
	{"report profiles/ --since 2h --label service=orders", "trends, and which replica differs"},
	{"report dump-1.txt dump-2.txt dump-3.txt", "a series that jstack took"},
	{"report recording.jfr", "the verdict on a JFR recording"},
	{"report wall.folded --profile wall", "another profiler's stacks"},
	{0},
};

static const struct example diff_examples[] = {
	{"diff old.tar.age new.tar.age", "what got more expensive"},
	{"diff old.tar.age new.tar.age --fail-on warning", "as a release gate: 5 if it is worse"},
	{"diff old.jfr new.jfr --format html -o diff.html", "a differential flame graph"},
	{"diff all/ all/ --before version=1 --after version=2", "two releases of a fleet"},
	{"diff old/ new/ --profile wall", "two folders of folded stacks"},
	{0},
};

static const struct example redact_examples[] = {
	{"redact jstack.txt -o ticket.txt", "a dump that is fit for a ticket"},
	{"redact catalina.out", "the dumps in a log, without the log"},
	{"redact recording.jfr -o shared.jfr", "a JFR recording that is fit for a vendor"},
	{"redact java_pid4711.hprof -o shared.hprof.gz",
	 "a heap dump without the objects' contents"},
	{"redact FILE.tar.age --policy external -r KEY", "a copy of an artifact for a vendor"},
	{0},
};

static const struct example keygen_examples[] = {
	{"keygen", "your own identity file"},
	{"keygen -o team-key.txt >>team.keys", "a key for a team, and its recipients file"},
	{"keygen --pseudonyms -o pseudonyms.key", "so that pseudonyms match across captures"},
	{0},
};

static const struct example inspect_examples[] = {
	{"inspect *.tar.age", "when each artifact expires"},
	{0},
};

static const struct example extract_examples[] = {
	{"extract FILE -o evidence", "profiles, dumps and manifest as ordinary files"},
	{0},
};

static const struct example prune_examples[] = {
	{"prune /var/lib/jdiag", "what has expired"},
	{"prune /var/lib/jdiag --delete", "delete it"},
	{0},
};

static const struct example hold_examples[] = {
	{"hold FILE --reason 'post-mortem of INC-42'", "keep it, and let it be opened"},
	{"hold FILE --release", "let it expire"},
	{0},
};

static const struct example audit_examples[] = {
	{"audit", "who did what, and why"},
	{"audit --verify", "whether any line was changed or taken out"},
	{0},
};

static const struct example policy_examples[] = {
	{"policy", "what is in force here"},
	{"policy regulated", "a shipped policy"},
	{"policy new-policy.json", "check a file before it is put to use"},
	{0},
};

static const struct example pseudonym_examples[] = {
	{"pseudonym acme", "what to look for in a report"},
	{"pseudonym <tenants.txt", "one for each line"},
	{0},
};

static const struct example completion_examples[] = {
	{"completion bash >~/.local/share/bash-completion/completions/jdiag", "for bash"},
	{"completion fish >~/.config/fish/completions/jdiag.fish", "for fish"},
	{0},
};

static const struct example help_examples[] = {
	{"help attach", "the same as jdiag attach --help"},
	{0},
};

static const struct command commands[COMMAND_COUNT] = {
	{
		.id = COMMAND_ATTACH,
		.name = "attach",
		.summary = "sample a running JVM, print the verdict and write one artifact",
		.usage = "[PID] [SIGNALS] [OPTIONS]",
		.operand = "PID",
		.max_operands = 1,
		.description = PID_HELP
		"The report and the artifact are redacted, and the artifact is encrypted. Ctrl-C "
		"ends the capture\nearly and keeps what it has; a second Ctrl-C ends jdiag at "
		"once.\n",
		.examples = attach_examples,
		.run = attach_run,
	},
	{
		.id = COMMAND_THREADDUMP,
		.name = "threaddump",
		.summary = "print thread dumps of a running JVM, in HotSpot's format",
		.usage = "[PID] [OPTIONS]",
		.operand = "PID",
		.max_operands = 1,
		.description = PID_HELP "What is printed, and the artifact of -o, are redacted "
					"unless --no-redact is given.\n",
		.examples = threaddump_examples,
		.run = threaddump_run,
	},
	{
		.id = COMMAND_HEAPDUMP,
		.name = "heapdump",
		.summary = "count the objects in a JVM's heap, or take a scrubbed heap dump",
		.usage = "[PID] --histogram | --reason TEXT [OPTIONS]",
		.operand = "PID",
		.max_operands = 1,
		.description = PID_HELP "Both pause the JVM, a dump for about ten seconds per "
					"gigabyte. A dump keeps objects, references\n"
					"and sizes, has zeros for all other values, and is "
					"encrypted. A histogram is written only with -o.\n",
		.examples = heapdump_examples,
		.run = heapdump_run,
	},
	{
		.id = COMMAND_WATCH,
		.name = "watch",
		.summary = "keep sampling a JVM, and write artifacts on a trigger or a schedule",
		.usage = "[PID] [--when TRIGGER]... [--every TIME] [OPTIONS]",
		.operand = "PID",
		.max_operands = 1,
		.description = PID_HELP
		"A TRIGGER is cpu>N%, cores>N, heap>N%, gc>N%, throttled>N%, threads>N, blocked>N, "
		"deadlock or stall,\n"
		"with :TIME for how long it must last; or exit. With neither --when nor --every, "
		"they are exit,\n"
		"deadlock and stall. SIGUSR1 is always one. The watch follows the JVM through a "
		"restart.\n",
		.examples = watch_examples,
		.run = watch_run,
	},
	{
		.id = COMMAND_PS,
		.name = "ps",
		.summary = "list the JVMs in sight, across containers",
		.usage = "[--json]",
		.description = "The list is redacted. No JVM is signalled or asked for anything.\n",
		.examples = ps_examples,
		.run = ps_run,
	},
	{
		.id = COMMAND_DOCTOR,
		.name = "doctor",
		.summary = "say what a capture would do, and what stands in its way",
		.usage = "[PID] [--json]",
		.operand = "PID",
		.max_operands = 1,
		.description = PID_HELP "It sends the JVM no signal and makes no file.\n",
		.examples = doctor_examples,
		.run = doctor_run,
	},
	{
		.id = COMMAND_REPORT,
		.name = "report",
		.summary = "report on an artifact, thread dumps or a profile, or convert them",
		.usage = "FILE... [--format NAME] [VIEW] [-o FILE]",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description = "FILE is an artifact or its decrypted tar; or thread dumps, a log "
			       "that has some, JFR, folded stacks\n"
			       "or pprof. It may be gzipped, or - for standard input. Several, or "
			       "a folder, are merged.\n"
			       "The folded and pprof formats hold one profile: without --profile, "
			       "the first that was taken.\n"
			       "Folded stacks are read as the profile that --profile names, or "
			       "else as cpu.\n",
		.examples = report_examples,
		.run = report_run,
	},
	{
		.id = COMMAND_DIFF,
		.name = "diff",
		.summary = "say what changed from one capture to another, beyond sampling noise",
		.usage = "BEFORE AFTER [--format NAME] [VIEW] [-o FILE]",
		.operand = "two files, BEFORE and AFTER",
		.min_operands = 2,
		.max_operands = 2,
		.description =
			"BEFORE and AFTER are each a file or a folder that report reads. Their "
			"durations and sampling\nrates may differ. A view applies to both.\n",
		.examples = diff_examples,
		.run = diff_run,
	},
	{
		.id = COMMAND_PUSH,
		.name = "push",
		.summary = "send the redacted profiles of artifacts to Pyroscope",
		.usage = "FILE... --url URL [OPTIONS]",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description = "FILE is an artifact or a folder of them. It runs curl. Credentials "
			       "come from JDIAG_PUSH_TOKEN, or\n"
			       "from JDIAG_PUSH_USER and JDIAG_PUSH_PASSWORD.\n",
		.examples = push_examples,
		.run = push_run,
	},
	{
		.id = COMMAND_REDACT,
		.name = "redact",
		.summary = "redact dumps or JFR made elsewhere, or reseal an artifact for others",
		.usage = "FILE... [-o FILE] [OPTIONS]",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description =
			"FILE may be gzipped, or - for standard input. Thread dumps, alone "
			"or in a log, are printed in\n"
			"HotSpot's format, and no other text is; those of several files "
			"share their pseudonyms. A JFR\n"
			"recording or a heap dump comes out in its own format, gzipped if "
			"-o ends in .gz. Of an\nartifact, a copy is redacted by the policy and "
			"sealed anew; it never expires later.\n",
		.examples = redact_examples,
		.run = redact_run,
	},
	{
		.id = COMMAND_KEYGEN,
		.name = "keygen",
		.summary = "make a private key and print its public key",
		.usage = "[-o FILE]",
		.description = "The keys are those of age. An existing file is never replaced.\n",
		.examples = keygen_examples,
		.need = NEEDS_NOTHING,
		.run = keygen_run,
	},
	{
		.id = COMMAND_INSPECT,
		.name = "inspect",
		.summary = "show the retention label of artifacts",
		.usage = "FILE... [--json]",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description = "The label is public, so this needs no key.\n",
		.examples = inspect_examples,
		.need = NEEDS_NOTHING,
		.run = inspect_run,
	},
	{
		.id = COMMAND_EXTRACT,
		.name = "extract",
		.summary = "decrypt an artifact or a heap dump into a folder",
		.usage = "FILE -o DIR",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = 1,
		.description = "Without jdiag, the same is: age -d -i KEY FILE | tar x\n",
		.examples = extract_examples,
		.run = extract_run,
	},
	{
		.id = COMMAND_PRUNE,
		.name = "prune",
		.summary = "list the artifacts that have expired, or delete them",
		.usage = "DIR... [--delete]",
		.operand = "DIR",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description = "It needs no key. It follows no link, and leaves held, foreign and "
			       "damaged files alone.\n",
		.examples = prune_examples,
		.need = NEEDS_POLICY,
		.run = prune_run,
	},
	{
		.id = COMMAND_HOLD,
		.name = "hold",
		.summary = "keep an artifact past its date",
		.usage = "FILE... --reason TEXT | --release",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description = "It needs no key. The hold is the file FILE.hold, which is not "
			       "encrypted; move the two together.\n",
		.examples = hold_examples,
		.need = NEEDS_POLICY,
		.run = hold_run,
	},
	{
		.id = COMMAND_AUDIT,
		.name = "audit",
		.summary = "show or verify the record of captures, openings and deletions",
		.usage = "[FILE] [--verify] [--json]",
		.operand = "FILE",
		.max_operands = 1,
		.description = "Without FILE, it reads the log that jdiag writes to here.\n",
		.examples = audit_examples,
		.need = NEEDS_POLICY,
		.run = audit_run,
	},
	{
		.id = COMMAND_POLICY,
		.name = "policy",
		.summary = "check a policy and print what is in force",
		.usage = "[NAME|FILE] [--json]",
		.operand = "NAME or FILE",
		.max_operands = 1,
		.description =
			"NAME is default, regulated, external or development. A site policy "
			"in " POLICY_SITE_FILE "\nalways applies; any other can only tighten it.\n",
		.examples = policy_examples,
		.need = NEEDS_POLICY,
		.run = policy_run,
	},
	{
		.id = COMMAND_PSEUDONYM,
		.name = "pseudonym",
		.summary = "say what a known value's pseudonym is, with the site's key",
		.usage = "[VALUE...]",
		.operand = "VALUE",
		.max_operands = SIZE_MAX,
		.description =
			"The key is the policy's, or JDIAG_PSEUDONYM_KEY. Without a VALUE it "
			"reads one from each line of\nstandard input, where other users "
			"cannot see it.\n",
		.examples = pseudonym_examples,
		.run = pseudonym_run,
	},
	{
		.id = COMMAND_COMPLETION,
		.name = "completion",
		.summary = "print the script that completes jdiag's commands in a shell",
		.usage = "bash|zsh|fish",
		.operand = "SHELL",
		.min_operands = 1,
		.max_operands = 1,
		.description = "The packages install all three.\n",
		.examples = completion_examples,
		.need = NEEDS_NOTHING,
		.run = completion_run,
	},
	{
		.id = COMMAND_HELP,
		.name = "help",
		.summary = "show the options and examples of a command",
		.usage = "[COMMAND]",
		.operand = "COMMAND",
		.max_operands = 1,
		.description = "Without a command, it lists them all.\n",
		.examples = help_examples,
		.need = NEEDS_NOTHING,
		.run = help_run,
	},
};

const struct command *command_at(enum command_id id)
{
	return &commands[id];
}

int command_find(const char *name, const struct command **command, struct error *err)
{
	struct suggestion suggestion = {.typed = name};
	for (enum command_id id = 0; id < COMMAND_COUNT; id++) {
		if (strcmp(commands[id].name, name) == 0) {
			*command = &commands[id];
			return 0;
		}
		spelling_consider(&suggestion, commands[id].name);
	}

	error_set(err, ERROR_USAGE, "see jdiag --help", "unknown command '%.60s'", name);
	if (*name && !name[strspn(name, "0123456789")])
		return error_advise(err, "did you mean jdiag attach %.20s?", name);
	if (strcmp(name, "version") == 0)
		return error_advise(err, "did you mean jdiag --version?");
	return suggestion.best ? error_advise(err, "did you mean %s?", suggestion.best) : -1;
}
