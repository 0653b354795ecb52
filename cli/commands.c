#include "cli/commands.h"

#include <string.h>

#include "cli/capture_report.h"
#include "cli/request.h"
#include "core/spelling.h"

#define PID_HELP                                                                                   \
	"PID is a process id, or part of the name of a main class or jar. You can leave it out "   \
	"if jdiag\n"                                                                               \
	"finds only one JVM.\n"

static const struct example attach_examples[] = {
	{"attach 4711", "all profiles, for 30 seconds"},
	{"attach 4711 --wall 120s", "where threads wait, for two minutes"},
	{"attach orders.jar --cpu --alloc -d 10s", "two profiles of the JVM that runs this jar"},
	{"attach 4711 --html report.html", "also write flame graphs and a timeline"},
	{"attach 4711 --jfr 60s", "a redacted JFR recording, with no agent"},
	{"attach 4711 -R team.keys --incident INC-42", "an artifact that the whole team can open"},
	{0},
};

static const struct example threaddump_examples[] = {
	{"threaddump 4711", "one redacted thread dump, safe for a ticket"},
	{"threaddump 4711 --count 3 --every 5s", "three dumps, to see which threads are stuck"},
	{"threaddump 4711 --format summary", "group the threads that have the same stack"},
	{"threaddump 4711 --outside", "for a JVM that hangs, or must not be paused"},
	{"threaddump 4711 --no-redact", "keep the real thread names, as jstack does"},
	{"threaddump 4711 --locks -o hang.tar.age", "list held locks, and also write an artifact"},
	{0},
};

static const struct example memory_examples[] = {
	{"memory 4711", "where the memory is, who keeps it, and what grows"},
	{"memory 4711 -d 60s --walk twice", "more time between the two walks, for a slow leak"},
	{"memory 4711 --walk never", "only the account, with no heap walk"},
	{"memory 4711 --html memory.html", "also write the retention tree as a page"},
	{"memory 4711 -o monday.tar.age", "also write an artifact, to compare with jdiag diff"},
	{0},
};

static const struct example heapdump_examples[] = {
	{"heapdump 4711 --histogram", "which classes fill the heap"},
	{"heapdump 4711 --reason leak --incident INC-42", "a heap dump without object contents"},
	{"heapdump 4711 --reason leak --scratch /data -y", "the same on JDK 8, from a script"},
	{0},
};

static const struct example watch_examples[] = {
	{"watch 4711 --dir incidents", "record an exit, a deadlock or a stall"},
	{"watch 4711 --when 'cpu>85%:10s' --when exit", "record a CPU spike or an exit"},
	{"watch 4711 --dir profiles --every 1m", "write profiles every minute"},
	{0},
};

static const struct example push_examples[] = {
	{"push profiles/ --since 1h --url http://pyroscope:4040", "send the last hour's profiles"},
	{0},
};

static const struct example ps_examples[] = {
	{"ps", "show each JVM's PID, CPU use and main class"},
	{0},
};

static const struct example doctor_examples[] = {
	{"doctor 4711", "run this before the first capture, or after a partial one"},
	{0},
};

static const struct example report_examples[] = {
	{"report FILE", "print the verdict"},
	{"report FILE --format html -o report.html", "flame graphs and a timeline"},
	{"report FILE --details", "also the top stacks and methods"},
	{"report FILE --thread 'http-*' --from 5s --to 10s", "only these threads and times"},
	{"report FILE --format folded --profile wall", "for a flame graph tool"},
	{"report FILE --format pprof --profile cpu -o cpu.pb.gz", "for the pprof tool"},
	{"report FILE --format jfr -o samples.jfr", "for Mission Control or IntelliJ"},
	{"report FILE --format threads", "print the thread dumps"},
	{"report profiles/ --since 2h --label service=orders", "trends, and which replica differs"},
	{"report dump-1.txt dump-2.txt dump-3.txt", "thread dumps that jstack wrote"},
	{"report recording.jfr", "the verdict on a JFR recording"},
	{"report java_pid4711.hprof", "what fills a heap dump"},
	{"report wall.folded --profile wall", "another profiler's stacks"},
	{0},
};

static const struct example diff_examples[] = {
	{"diff old.tar.age new.tar.age", "show what became more expensive"},
	{"diff old.tar.age new.tar.age --fail-on warning", "exit with 5 if the new one is worse"},
	{"diff old.jfr new.jfr --format html -o diff.html", "a differential flame graph"},
	{"diff all/ all/ --before version=1 --after version=2", "compare two releases, by label"},
	{"diff old/ new/ --profile wall", "two directories of folded stacks"},
	{0},
};

static const struct example redact_examples[] = {
	{"redact jstack.txt -o ticket.txt", "a thread dump that is safe for a ticket"},
	{"redact catalina.out", "only the thread dumps in a log"},
	{"redact recording.jfr -o shared.jfr", "a JFR recording that is safe for a vendor"},
	{"redact java_pid4711.hprof -o shared.hprof.gz", "a heap dump without object contents"},
	{"redact FILE.tar.age --policy external -r KEY", "a copy of an artifact for a vendor"},
	{0},
};

static const struct example keygen_examples[] = {
	{"keygen", "create your identity file, if it is missing"},
	{"keygen -o team-key.txt >>team.keys", "a key for a team, and its recipients file"},
	{"keygen --pseudonyms -o pseudonyms.key",
	 "a key that keeps pseudonyms equal across captures"},
	{0},
};

static const struct example inspect_examples[] = {
	{"inspect *.tar.age", "show when each artifact expires"},
	{0},
};

static const struct example extract_examples[] = {
	{"extract FILE -o evidence",
	 "write the profiles, thread dumps and manifest as ordinary files"},
	{0},
};

static const struct example prune_examples[] = {
	{"prune /var/lib/jdiag", "list the expired artifacts"},
	{"prune /var/lib/jdiag --delete", "delete the expired artifacts"},
	{0},
};

static const struct example hold_examples[] = {
	{"hold FILE --reason 'post-mortem of INC-42'", "keep the artifact after its expiry date"},
	{"hold FILE --release", "let the artifact expire again"},
	{0},
};

static const struct example audit_examples[] = {
	{"audit", "show who did what, and why"},
	{"audit --verify", "check that no line was changed or removed"},
	{0},
};

static const struct example policy_examples[] = {
	{"policy", "show the policy that applies on this machine"},
	{"policy regulated", "show a built-in policy"},
	{"policy new-policy.json", "check a policy file before you use it"},
	{0},
};

static const struct example pseudonym_examples[] = {
	{"pseudonym acme", "print the pseudonym that reports show for 'acme'"},
	{"pseudonym <tenants.txt", "print a pseudonym for each line of the file"},
	{0},
};

static const struct example completion_examples[] = {
	{"completion bash >~/.local/share/bash-completion/completions/jdiag", "install for bash"},
	{"completion fish >~/.config/fish/completions/jdiag.fish", "install for fish"},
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
		.usage = "[PID] [PROFILES] [OPTIONS]",
		.operand = "PID",
		.max_operands = 1,
		.description = PID_HELP "The report and the artifact are redacted, and the "
					"artifact is encrypted. Without -o, the artifact\n"
					"is a new file in the current directory. Ctrl-C ends the "
					"capture early and keeps what was\n"
					"collected. A second Ctrl-C ends jdiag immediately.\n",
		.examples = attach_examples,
		.flags = COMMAND_CAPTURE_FLAGS | COMMAND_SAMPLES | COMMAND_WRITES_ARTIFACT,
		.check_policy = request_check_attach,
		.run = capture_and_report,
	},
	{
		.id = COMMAND_THREADDUMP,
		.name = "threaddump",
		.summary = "print thread dumps of a running JVM, in HotSpot's format",
		.usage = "[PID] [OPTIONS]",
		.operand = "PID",
		.max_operands = 1,
		.description = PID_HELP "The printed thread dumps, and the artifact if you give "
					"-o, are redacted unless you give\n"
					"--no-redact. No agent is loaded into the JVM.\n",
		.examples = threaddump_examples,
		.flags = COMMAND_CAPTURE_FLAGS | COMMAND_ONLY_DUMPS,
		.check_policy = request_check_threaddump,
		.run = threaddump_run,
	},
	{
		.id = COMMAND_MEMORY,
		.name = "memory",
		.summary = "show where a JVM's memory is and who keeps it, with no pause",
		.usage = "[PID] [OPTIONS]",
		.operand = "PID",
		.max_operands = 1,
		.description = PID_HELP "jdiag reads the JVM's memory from outside, so the JVM "
					"may be full, or even stopped. The report\n"
					"has names of classes and fields, and never their values. "
					"An artifact is written only if you give\n"
					"-o or another of its options.\n",
		.examples = memory_examples,
		.flags = COMMAND_CAPTURE_FLAGS | COMMAND_ONLY_MEMORY,
		.check_policy = request_check_memory,
		.run = capture_and_report,
	},
	{
		.id = COMMAND_HEAPDUMP,
		.name = "heapdump",
		.summary = "count the objects in a JVM's heap, or take a heap dump without their "
			   "contents",
		.usage = "[PID] --histogram | --reason TEXT [OPTIONS]",
		.operand = "PID",
		.max_operands = 1,
		.description = PID_HELP "A histogram is read from outside. A heap dump pauses the "
					"JVM for about ten seconds per\n"
					"gigabyte. The dump keeps objects, references and sizes, "
					"and replaces all other values with zero.\n"
					"It is encrypted. A histogram is printed; give -o to also "
					"write it to an artifact.\n",
		.examples = heapdump_examples,
		.flags = COMMAND_CAPTURE_FLAGS | COMMAND_WRITES_ARTIFACT,
		.check_policy = request_check_heapdump,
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
		"A TRIGGER is one of: cpu>N%, cores>N, heap>N%, gc>N%, "
		"throttled>N%, threads>N, blocked>N,\n"
		"rss>SIZE, rss>N%, oom, deadlock, stall, exit. Add :TIME to say how long the "
		"condition must last\n(not for exit).\n"
		"If you give neither --when nor --every, the triggers are "
		"exit, deadlock and stall.\n"
		"SIGUSR1 always triggers an artifact. If the JVM restarts, "
		"jdiag watches the new process.\n",
		.examples = watch_examples,
		.flags = COMMAND_CAPTURE_FLAGS | COMMAND_SAMPLES | COMMAND_WRITES_ARTIFACT,
		.check_policy = request_check_watch,
		.run = watch_run,
	},
	{
		.id = COMMAND_PS,
		.name = "ps",
		.summary = "list the running JVMs, including those in containers",
		.usage = "[--json]",
		.description =
			"The list is redacted. jdiag sends no signal and no request to any JVM.\n",
		.examples = ps_examples,
		.flags = COMMAND_REDACTS,
		.run = ps_run,
	},
	{
		.id = COMMAND_DOCTOR,
		.name = "doctor",
		.summary = "check what a capture would do, and what would prevent it",
		.usage = "[PID] [--json]",
		.operand = "PID",
		.max_operands = 1,
		.description =
			PID_HELP "This command sends no signal to the JVM and creates no file.\n",
		.examples = doctor_examples,
		.flags = COMMAND_REDACTS,
		.run = doctor_run,
	},
	{
		.id = COMMAND_REPORT,
		.name = "report",
		.summary = "analyse or convert artifacts, thread dumps, JFR recordings, heap dumps "
			   "or profiles",
		.usage = "FILE... [--format NAME] [FILTERS] [-o FILE]",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description = "FILE is an artifact or its decrypted tar, a thread dump, a log "
			       "that contains thread dumps, a JFR\n"
			       "recording, a heap dump, folded stacks or a pprof profile. It may "
			       "be gzipped. "
			       "Give - for standard\n"
			       "input. Several files, or the files in a directory, are merged.\n"
			       "The output formats folded and pprof hold only one profile. Choose "
			       "it with --profile; the default\n"
			       "is the first that was taken. Folded input is read as cpu, unless "
			       "--profile names another profile.\n",
		.examples = report_examples,
		.flags = COMMAND_REDACTS,
		.run = report_run,
	},
	{
		.id = COMMAND_DIFF,
		.name = "diff",
		.summary = "compare two captures, and list the changes that exceed sampling noise",
		.usage = "BEFORE AFTER [--format NAME] [FILTERS] [-o FILE]",
		.operand = "two files, BEFORE and AFTER",
		.min_operands = 2,
		.max_operands = 2,
		.description = "BEFORE and AFTER are each a file or a directory that jdiag report "
			       "can read. Their durations and\n"
			       "sampling rates may differ. Filters apply to both sides.\n",
		.examples = diff_examples,
		.flags = COMMAND_REDACTS,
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
		.description =
			"FILE is an artifact or a directory of artifacts. jdiag runs curl to send "
			"them. For credentials,\n"
			"set JDIAG_PUSH_TOKEN, or set JDIAG_PUSH_USER and JDIAG_PUSH_PASSWORD.\n",
		.examples = push_examples,
		.flags = COMMAND_REDACTS | COMMAND_EXPORTS,
		.check_policy = request_check_push,
		.run = push_run,
	},
	{
		.id = COMMAND_REDACT,
		.name = "redact",
		.summary = "redact thread dumps, JFR or heap dumps, or copy an artifact for other "
			   "readers",
		.usage = "FILE... [-o FILE] [OPTIONS]",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description = "FILE may be gzipped. Give - for standard input.\n"
			       "Thread dumps are printed in HotSpot's format. If they are inside a "
			       "log, the rest of the log is\n"
			       "left out. Files that you give together get the same pseudonyms.\n"
			       "A JFR recording or a heap dump is written in its own format, "
			       "gzipped if -o ends in .gz.\n"
			       "An artifact is copied, redacted by the policy and encrypted again. "
			       "The copy never expires later\n"
			       "than the original.\n",
		.examples = redact_examples,
		.flags = COMMAND_REDACTS | COMMAND_COPIES,
		.run = redact_run,
	},
	{
		.id = COMMAND_KEYGEN,
		.name = "keygen",
		.summary = "make a private key and print its public key",
		.usage = "[-o FILE]",
		.description = "The keys are in the format of the age encryption tool. An existing "
			       "file is never replaced.\n",
		.examples = keygen_examples,
		.run = keygen_run,
	},
	{
		.id = COMMAND_INSPECT,
		.name = "inspect",
		.summary = "show the id, expiry date and hold of artifacts",
		.usage = "FILE... [--json]",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description = "This reads only the retention label, which is not encrypted, so it "
			       "needs no key.\n",
		.examples = inspect_examples,
		.run = inspect_run,
	},
	{
		.id = COMMAND_EXTRACT,
		.name = "extract",
		.summary = "decrypt an artifact or a heap dump into a directory",
		.usage = "FILE -o DIR",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = 1,
		.description =
			"To extract an artifact without jdiag, run: age -d -i KEY FILE | tar x\n"
			"That leaves most files gzipped, and equal stacks of a thread dump written "
			"once.\n",
		.examples = extract_examples,
		.flags = COMMAND_REDACTS | COMMAND_EXPORTS,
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
		.description = "This command needs no key, and does not follow symbolic links. It "
			       "never deletes artifacts that\n"
			       "are held, files that are damaged, or files that are not jdiag "
			       "artifacts.\n",
		.examples = prune_examples,
		.flags = COMMAND_USES_POLICY,
		.check_policy = request_check_prune,
		.run = prune_run,
	},
	{
		.id = COMMAND_HOLD,
		.name = "hold",
		.summary = "keep an artifact after its expiry date",
		.usage = "FILE... --reason TEXT | --release",
		.operand = "FILE",
		.min_operands = 1,
		.max_operands = SIZE_MAX,
		.description = "This command needs no key. It creates FILE.hold, which is not "
			       "encrypted. If you move the\n"
			       "artifact, move FILE.hold with it.\n",
		.examples = hold_examples,
		.flags = COMMAND_USES_POLICY | COMMAND_NEEDS_JUSTIFICATION,
		.run = hold_run,
	},
	{
		.id = COMMAND_AUDIT,
		.name = "audit",
		.summary = "show or verify the log of who captured, opened or deleted artifacts",
		.usage = "[FILE] [--verify] [--json]",
		.operand = "FILE",
		.max_operands = 1,
		.description = "Without FILE, this reads the audit log that jdiag writes on this "
			       "machine.\n",
		.examples = audit_examples,
		.flags = COMMAND_USES_POLICY,
		.run = audit_run,
	},
	{
		.id = COMMAND_POLICY,
		.name = "policy",
		.summary = "check a policy, and print the settings that apply",
		.usage = "[NAME|FILE] [--json]",
		.operand = "NAME or FILE",
		.max_operands = 1,
		.description = "NAME is default, regulated, external or development.\n"
			       "If the site policy " POLICY_SITE_FILE
			       " exists, it always applies. Another policy can only make\n"
			       "it stricter.\n",
		.examples = policy_examples,
		.flags = COMMAND_USES_POLICY | COMMAND_OPERAND_IS_POLICY,
		.run = policy_run,
	},
	{
		.id = COMMAND_PSEUDONYM,
		.name = "pseudonym",
		.summary = "print the pseudonym of a value that you know; needs the pseudonym key",
		.usage = "[VALUE...]",
		.operand = "VALUE",
		.max_operands = SIZE_MAX,
		.description = "The key comes from the policy, or from JDIAG_PSEUDONYM_KEY. "
			       "Without a VALUE, jdiag reads one value\n"
			       "from each line of standard input. That keeps the values out of the "
			       "process list.\n",
		.examples = pseudonym_examples,
		.flags = COMMAND_REDACTS,
		.run = pseudonym_run,
	},
	{
		.id = COMMAND_COMPLETION,
		.name = "completion",
		.summary = "print the tab completion script for a shell",
		.usage = "bash|zsh|fish",
		.operand = "SHELL",
		.min_operands = 1,
		.max_operands = 1,
		.description = "The jdiag packages install the scripts for all three shells.\n",
		.examples = completion_examples,
		.run = completion_run,
	},
	{
		.id = COMMAND_HELP,
		.name = "help",
		.summary = "show the options and examples of a command",
		.usage = "[COMMAND]",
		.operand = "COMMAND",
		.max_operands = 1,
		.description = "Without COMMAND, this lists all commands.\n",
		.examples = help_examples,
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
		return error_set_next(err, "did you mean jdiag attach %.20s?", name);
	if (strcmp(name, "version") == 0)
		return error_set_next(err, "did you mean jdiag --version?");
	return suggestion.best ? error_set_next(err, "did you mean %s?", suggestion.best) : -1;
}
