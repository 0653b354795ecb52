#include "input/import.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "core/directory.h"
#include "core/model/limits.h"
#include "redact/gate.h"

#define COLLECTOR "files"
#define NEXT_DUMPS "give the output of jstack, jcmd or kill -3, or a log that has it"
#define NEXT_ANY                                                                                   \
	"give an artifact, the output of jstack, jcmd or kill -3, JFR, folded stacks, pprof or a " \
	"heap dump"

struct importer {
	struct import import;
	const struct input_config *config;
	bool only_dumps;
	bool found_artifact;
	bool found_other; /* a thread dump or a profile */
};

bool input_is_directory(const char *path)
{
	struct stat status;
	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const char *wanted_content(const struct importer *importer)
{
	return importer->only_dumps ? "thread dump" : "thread dump or profile";
}

static int refuse(const struct importer *importer, const struct file_type *type, struct error *err)
{
	if (type->format == FILE_ARTIFACT)
		return error_set(err, ERROR_UNSUPPORTED,
				 importer->only_dumps
					 ? "give it alone"
					 : "give either only artifacts, or only other files",
				 "an artifact cannot be merged with files from other tools");
	if (importer->only_dumps && (type->format == FILE_JFR || type->format == FILE_HEAP_DUMP))
		return error_set(err, ERROR_UNSUPPORTED, "give it alone",
				 "%s cannot be redacted along with other files", type->name);
	const char *next = importer->only_dumps ? NEXT_DUMPS : NEXT_ANY;
	return error_set(err, ERROR_UNSUPPORTED, type->next ? type->next : next,
			 "no %s can be read from it: it seems to be %s", wanted_content(importer),
			 type->name);
}

static int import_file(struct importer *importer, struct input_file *file, bool *found,
		       struct error *err)
{
	importer->found_artifact |= file->type.format == FILE_ARTIFACT;
	if (file->type.format == FILE_JFR && !importer->only_dumps) {
		*found = importer->found_other = true;
		return import_add_recording(&importer->import, file->stream, err);
	}
	enum import_content content = IMPORT_NOTHING;
	if (file->is_read && import_add(&importer->import, &file->bytes, &content, err) < 0)
		return file->cut_off ? error_prefix(err, "the gzip data is cut off") : -1;
	if (content == IMPORT_PROFILE && importer->only_dumps)
		return error_set(err, ERROR_UNSUPPORTED,
				 "to redact it, use: jdiag report FILE --format folded (or pprof)",
				 "not a thread dump: it is a profile");
	*found = content != IMPORT_NOTHING;
	importer->found_other |= *found;
	if (file->cut_off && !*found)
		return error_set(err, ERROR_TRUNCATED, "copy the file again",
				 "the gzip data is cut off");
	if (file->cut_off)
		model_add_outcome(&importer->import.raw->model, COLLECTOR, OUTCOME_PARTIAL,
				  "a gzipped file is cut off, and only its first part was read",
				  "copy the file again");
	return 0;
}

static int add_heap_dump(struct importer *importer, const char *path, struct input_file *file,
			 struct error *err)
{
	const struct input_config *config = importer->config;
	AUTO_ENVELOPE_READER struct envelope_reader opener = {0};
	AUTO_GZIP_SOURCE struct gzip_source gzip = {0};
	bool is_sealed = file->type.format == FILE_ENCRYPTED_HEAP_DUMP;
	importer->found_other = true;
	if (is_sealed && (access_open_heap_dump(&config->access, path, file, &opener, err) < 0 ||
			  access_record(&config->access, config->audit_what, err) < 0 ||
			  gzip_source_init(&gzip, &opener.source, err) < 0))
		return -1;
	if (import_add_heap_dump(&importer->import, is_sealed ? &gzip.source : file->stream,
				 !is_sealed, err) < 0)
		return error_prefix(err, "%s", input_name(path));
	return 0;
}

static int add_named_file(struct importer *importer, const char *path, struct input_file *file,
			  struct error *err)
{
	/* A heap dump can take minutes to read, so one that is found in a directory is skipped. */
	if (!importer->only_dumps &&
	    (file->type.format == FILE_HEAP_DUMP || file->type.format == FILE_ENCRYPTED_HEAP_DUMP))
		return add_heap_dump(importer, path, file, err);
	bool found = false;
	if (import_file(importer, file, &found, err) < 0 ||
	    (!found && refuse(importer, &file->type, err) < 0))
		return error_prefix(err, "%s", input_name(path));
	return 0;
}

/* Reading anything but a regular file could block, or never end. */
static int add_if_any(struct importer *importer, const char *path, bool *found, struct error *err)
{
	struct stat status;
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return 0;
	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_read(&file, path, err) < 0)
		return -1;
	return import_file(importer, &file, found, err) < 0 ? error_prefix(err, "%s", path) : 0;
}

static int add_directory(struct importer *importer, const char *path, struct error *err)
{
	AUTO_DIRECTORY struct directory directory = {0};
	if (directory_open(&directory, AT_FDCWD, path,
			   DIRECTORY_SORT_BY_VERSION | DIRECTORY_SKIP_HIDDEN) < 0)
		return error_from_errno(err, "check its permissions", "%s: cannot list", path);
	int count = 0, used = 0;
	for (const struct dirent *entry; (entry = directory_next(&directory)); count++) {
		AUTO_BUFFER struct buffer file = {0};
		buffer_printf(&file, "%s/%s", path, entry->d_name);
		bool found = false;
		if (add_if_any(importer, buffer_text(&file), &found, err) < 0)
			return -1;
		used += found;
	}
	if (!used)
		return error_set(err, ERROR_UNSUPPORTED,
				 "name a file in it; subdirectories are not searched",
				 "%s: no file in this directory has a %s", path,
				 wanted_content(importer));
	if (used == count)
		return 0;
	char message[128];
	snprintf(message, sizeof message, "skipped %d of the %d entries of a directory",
		 count - used, count);
	bool has_manifest = faccessat(directory.fd, "manifest.json", F_OK, 0) == 0;
	model_add_outcome(&importer->import.raw->model, COLLECTOR, OUTCOME_OK, message,
			  has_manifest
				  ? "if this is an extracted artifact, name the artifact itself"
				  : "to see why a file was skipped, give only that file");
	return 0;
}

static int add_path(struct importer *importer, const char *path, struct error *err)
{
	if (input_is_directory(path))
		return add_directory(importer, path, err);
	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_read(&file, path, err) < 0)
		return -1;
	return add_named_file(importer, path, &file, err);
}

static int add_paths(struct importer *importer, const struct input_config *config,
		     struct error *err)
{
	struct input_file *first = config->first_file;
	if (first) {
		if (add_named_file(importer, config->paths.words[0], first, err) < 0)
			return -1;
		buffer_deinit(&first->bytes);
	}
	for (size_t i = first ? 1 : 0; i < config->paths.count; i++)
		if (add_path(importer, config->paths.words[i], err) < 0)
			return -1;
	return import_finish(&importer->import, err);
}

int input_import(const struct input_config *config, enum import_accepts accepts,
		 struct capture **capture, uint64_t *other_lines, struct error *err)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct importer importer = {
		.import = {.raw = &raw, .profile = config->profile, .options = config->jfr},
		.config = config,
		.only_dumps = accepts == IMPORT_ONLY_DUMPS,
	};
	int result = add_paths(&importer, config, err);
	import_deinit(&importer.import);
	*other_lines = importer.import.stats.other_lines;
	bool has_readable_artifact = importer.found_artifact && !importer.only_dumps;
	if (result < 0)
		return has_readable_artifact && !importer.found_other ? 1 : -1;
	if (has_readable_artifact)
		diagnostics_warn(config->access.diag,
				 "to read the artifacts, name them, as in DIR/*.age",
				 "artifacts were skipped, because the directory also has thread "
				 "dumps or profiles");
	model_report_limits(&raw.model, OUTCOME_PARTIAL, "give fewer or smaller files at a time");
	return gate_redact_once(&raw, config->access.policy, capture, err);
}
