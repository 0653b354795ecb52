#include "input/import.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define COLLECTOR "files"
#define NEXT_DUMPS "give the output of jstack, jcmd or kill -3, or a log that has it"
#define NEXT_ANY                                                                                   \
	"give an artifact, the output of jstack, jcmd or kill -3, JFR, folded stacks or pprof"

bool foreign_input_is_folder(const char *path)
{
	struct stat status;
	return strcmp(path, "-") != 0 && stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static const char *sought(const struct foreign_input *input)
{
	return input->only_dumps ? "thread dump" : "thread dump or profile";
}

static int refuse(const struct foreign_input *input, const struct file_type *kind,
		  struct error *err)
{
	if (kind->format == FILE_ARTIFACT)
		return error_set(
			err, ERROR_UNSUPPORTED,
			input->only_dumps ? "give it alone"
					  : "give artifacts alone, or only other files",
			"an artifact cannot be merged with files that were made elsewhere");
	if (input->only_dumps && (kind->format == FILE_JFR || kind->format == FILE_HEAP_DUMP))
		return error_set(err, ERROR_UNSUPPORTED, "give it alone",
				 "%s cannot be redacted along with other files", kind->name);
	const char *next = input->only_dumps ? NEXT_DUMPS : NEXT_ANY;
	return error_set(err, ERROR_UNSUPPORTED, kind->next ? kind->next : next,
			 "no %s can be read from it: it seems to be %s", sought(input), kind->name);
}

static int import_file(struct foreign_input *input, struct input_file *file, bool *found,
		       struct error *err)
{
	input->met_artifact |= file->type.format == FILE_ARTIFACT;
	if (file->type.format == FILE_JFR && !input->only_dumps) {
		*found = input->met_other = true;
		return import_add_recording(&input->import, file->stream, err);
	}
	enum import_content content = IMPORT_NOTHING;
	if (file->is_read && import_add(&input->import, &file->bytes, &content, err) < 0)
		return file->cut_off ? error_prefix(err, "the gzip data is cut off") : -1;
	if (content == IMPORT_PROFILE && input->only_dumps)
		return error_set(err, ERROR_UNSUPPORTED,
				 "to redact it, use: jdiag report FILE --format folded (or pprof)",
				 "not a thread dump: it is a profile");
	*found = content != IMPORT_NOTHING;
	input->met_other |= *found;
	if (file->cut_off && !*found)
		return error_set(err, ERROR_TRUNCATED, "copy the file again",
				 "the gzip data is cut off");
	if (file->cut_off)
		model_add_outcome(&input->import.raw->model, COLLECTOR, OUTCOME_PARTIAL,
				  "a gzipped file is cut off, and was read as far as it goes",
				  "copy the file again");
	return 0;
}

int foreign_input_add_file(struct foreign_input *input, const char *path, struct input_file *file,
			   struct error *err)
{
	bool found = false;
	if (import_file(input, file, &found, err) < 0 ||
	    (!found && refuse(input, &file->type, err) < 0))
		return error_prefix(err, "%s", input_name(path));
	return 0;
}

/* Anything but a regular file could block, or never end. */
static int add_if_any(struct foreign_input *input, const char *path, bool *found, struct error *err)
{
	struct stat status;
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || !status.st_size)
		return 0;
	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_read(&file, path, 1U << FILE_UNDETERMINED, err) < 0)
		return -1;
	return import_file(input, &file, found, err) < 0 ? error_prefix(err, "%s", path) : 0;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int add_folder(struct foreign_input *input, const char *folder, struct error *err)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_visible, versionsort), used = 0, result = 0;
	if (count < 0)
		return error_from_errno(err, "check your right to read it", "%s: cannot list",
					folder);
	for (int i = 0; i < count; i++) {
		AUTO_BUFFER struct buffer path = {0};
		buffer_printf(&path, "%s/%s", folder, entries[i]->d_name);
		free(entries[i]);
		bool found = false;
		if (result == 0)
			result = add_if_any(input, buffer_text(&path), &found, err);
		used += found;
	}
	if (result < 0)
		return -1;
	if (!used)
		return error_set(err, ERROR_UNSUPPORTED,
				 "name a file in it; further folders are not looked into",
				 "%s: no file in this folder has a %s", folder, sought(input));
	AUTO_BUFFER struct buffer manifest = {0};
	buffer_printf(&manifest, "%s/manifest.json", folder);
	char message[128];
	snprintf(message, sizeof message, "passed over %d of the %d entries of a folder",
		 count - used, count);
	if (used < count)
		model_add_outcome(
			&input->import.raw->model, COLLECTOR, OUTCOME_OK, message,
			access(buffer_text(&manifest), F_OK) == 0
				? "if this is an extracted artifact, name the artifact itself"
				: "name one to learn why");
	return 0;
}

int foreign_input_add(struct foreign_input *input, const char *path, struct error *err)
{
	if (foreign_input_is_folder(path))
		return add_folder(input, path, err);
	AUTO_INPUT_FILE struct input_file file = {0};
	if (input_file_read(&file, path, 1U << FILE_UNDETERMINED, err) < 0)
		return -1;
	return foreign_input_add_file(input, path, &file, err);
}
