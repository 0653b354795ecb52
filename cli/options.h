/*
 * The command line, parsed and checked. One table of options (parser/option_table.c) and one of
 * commands (commands.c) drive the parser and the help. Text is borrowed from argv.
 */
#ifndef JDIAG_CLI_OPTIONS_H
#define JDIAG_CLI_OPTIONS_H

#include "collectors/collect.h"
#include "core/text_list.h"

#define AUTO_OPTIONS __attribute__((cleanup(options_deinit)))

enum format {
	FORMAT_TEXT,
	FORMAT_JSON,
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_THREADS,
	FORMAT_SUMMARY,
	FORMAT_JFR,
	FORMAT_HTML,
};

enum value {
	VALUE_TOTAL,
	VALUE_SAMPLES,
};

/* --cpu [TIME], and the options of the other profiles. */
struct profile_option {
	bool named;
	int64_t duration_ns;
	int64_t interval; /* in the profile's unit */
};

/* What was not given is zero or NULL, unless a comment says otherwise. */
struct options {
	const struct command *command;
	struct text_list operands; /* as many as the command's row allows */
	struct text_list given;	   /* the names of the options that were typed */

	bool help;
	bool version;
	bool quiet;
	const char *policy;	     /* JDIAG_POLICY if not given */
	struct text_list identities; /* -i FILE */
	struct text_list audit;	     /* --audit WHERE */
	const char *output;	     /* -o; may be "-" */
	int format;		     /* enum format; --json sets it too */

	/* What to capture. */
	struct profile_option profiles[PROFILE_COUNT];
	struct profile_option jfr;
	int64_t duration_ns; /* has a default */
	int engine;	     /* enum engine */
	bool no_agent;
	int64_t dumps;	  /* has a default */
	int64_t count;	  /* has a default */
	int64_t every_ns; /* has a default */
	bool locks;
	bool outside;
	bool attach;

	/* The heap. */
	int walk; /* enum heap_walk_mode; has a default */
	int64_t walk_budget_ns;
	bool histogram;
	bool live;
	bool all;
	bool yes;
	const char *scratch;
	int64_t max_pause_ns;

	/* jdiag watch. */
	struct text_list triggers; /* --when */
	int64_t window_ns;	   /* these five have defaults */
	int64_t tail_ns;
	int64_t cooldown_ns;
	int64_t max_per_hour;
	int64_t max_size;
	int64_t period_ns; /* --every */
	int64_t sample_for_ns;
	const char *exec;

	/* Pyroscope. */
	const char *url;
	const char *service;
	const char *tenant;
	bool restamp;

	/* Filters for artifacts. The lists are of KEY=VALUE. */
	const char *since;
	const char *until;
	struct text_list selectors;
	struct text_list side_selectors[2]; /* --before and --after */

	/* The artifact. */
	struct text_list recipients;	  /* -r KEY */
	struct text_list recipient_files; /* -R FILE */
	int64_t retain_ns;
	const char *reason;
	const char *incident;
	struct text_list labels; /* each is KEY=VALUE, with a KEY that is not empty */
	bool plaintext;
	bool armor;
	const char *checkpoints;     /* a directory */
	int64_t checkpoint_every_ns; /* has a default */
	bool redact;
	bool no_redact;

	/* Retention, the audit log and keys. */
	bool deletes;
	bool recursive;
	bool release;
	bool verify;
	const char *expect;
	bool pseudonyms;
	bool man; /* help --man */

	/* The verdict. */
	struct text_list knowledge; /* --knowledge FILE */
	int fail_on;		    /* enum severity; SEVERITY_NOTE for never */
	bool details;
	const char *html; /* --html FILE */

	/* Which part of a capture to show. */
	int profile; /* enum profile_kind; PROFILE_COUNT if not given */
	const char *thread;
	int64_t from_ns;
	int64_t to_ns; /* INT64_MAX if not given */
	bool by_thread;
	bool idle;
	int value; /* enum value */
};

/* Wrong usage is ERROR_USAGE. `command` is NULL only along with `help` or `version`. */
int options_parse(struct options *options, int argc, char **argv, struct error *err);
void options_deinit(struct options *options);

/* Whether "--name" was typed, for an option that has a default. */
bool options_have(const struct options *options, const char *name);

#endif
