#include <fcntl.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "cli/commands.h"
#include "helper/server.h"

/* If one were closed, the next file to be opened would get its number, and so its output. */
static void occupy_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDONLY);
}

/*
 * jansson 2.14 ignores a failed allocation while it reads a string, and then drops a character or
 * crashes. Exiting here is as safe for the JVM as kill -9 is, and leaves no file.
 */
static void *allocate_for_json(size_t size)
{
	void *memory = malloc(size);
	if (memory)
		return memory;
	fputs("jdiag: out of memory\n  give jdiag more memory, or ask for less\n", stderr);
	_exit(STATUS_FAILED);
}

static void prepare_process(void)
{
	json_set_alloc_funcs(allocate_for_json, free);
	occupy_standard_descriptors();

	/* Our memory holds private keys and text that has not been redacted. */
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
	prctl(PR_SET_DUMPABLE, 0);

	/*
	 * A write that fails is an error to handle: there may be an artifact to finish or remove.
	 */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static int run(int argc, char **argv, struct console *console, struct error *err)
{
	AUTO_OPTIONS struct options options = {0};
	if (options_parse(&options, argc, argv, err) < 0)
		return -1;
	console->quiet = options.quiet;
	if (options.help)
		return help_print(options.command, console, err);
	if (options.version)
		return help_print_version(console, err);
	AUTO_INVOCATION struct invocation invocation = {.options = &options, .console = console};
	int status = invocation_prepare(&invocation, POLICY_SITE_FILE, err) < 0
			     ? -1
			     : options.command->run(&invocation, err);
	if (status < 0 && !console->reader_gone)
		audit_log_add_failure(&invocation.audit, err);
	return status;
}

static int status_of(const struct error *err)
{
	if (err->code == ERROR_USAGE)
		return STATUS_USAGE;
	return err->code == ERROR_REFUSED ? STATUS_REFUSED : STATUS_FAILED;
}

int main(int argc, char **argv)
{
	int status = helper_server_main(argc, argv);
	if (status >= 0)
		return status;
	prepare_process();

	struct console console;
	console_init(&console);
	struct error err = {0};
	status = run(argc, argv, &console, &err);
	if (status >= 0)
		return status;
	/* As in `jdiag report FILE | head`: the reader has all that it wants. */
	if (console.reader_gone)
		return STATUS_DONE;
	console_error(&console, &err);
	return status_of(&err);
}
