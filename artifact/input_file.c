#include "artifact/input_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "artifact/age/keyring.h"
#include "artifact/members.h"
#include "core/secret.h"
#include "formats/import_limits.h"

/* Enough to detect the type, so that a large file of the wrong type is rejected at once. */
#define DETECTION_BYTES ((size_t)64 * 1024)

const char *input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}

int input_open_fd(const char *path)
{
	return strcmp(path, "-") == 0 ? dup(STDIN_FILENO)
				      : open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
}

static int detect_type(struct input_file *file, struct error *err)
{
	const struct buffer *head = &file->bytes;
	AUTO_BUFFER struct buffer inflated = secret_buffer();
	if (gzip_recognise(head->data, head->length)) {
		/*
		 * The start of a gzip file is incomplete, so this fails. The output up to that
		 * point is enough.
		 */
		struct buffer_sink sink = sink_to_buffer(&inflated);
		if (gzip_inflate(head->data, head->length, DETECTION_BYTES, &sink.sink, err) < 0 &&
		    !inflated.length)
			return -1;
		head = &inflated;
	}
	if (!head->length)
		return error_set(err, ERROR_TRUNCATED,
				 "check the command that should have written it",
				 "the file is empty, or cut off before its first byte");
	file->type = file_type_detect(head);
	file->is_tar = tar_recognise(head->data, head->length);
	file->starts_with_manifest =
		file->is_tar && strcmp(buffer_text(head), MANIFEST_MEMBER) == 0;
	return 0;
}

/* Whether the start is all of the file. Reading again would wait, if the file is a terminal. */
static bool has_ended(const struct input_file *file)
{
	return file->bytes.length < DETECTION_BYTES;
}

static int read_start(struct input_file *file, int fd, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_from_errno(err, NULL, "cannot read");
	if (S_ISDIR(status.st_mode))
		return error_set(err, ERROR_UNSUPPORTED, "give a file in it",
				 "this is a directory");
	file->bytes = secret_buffer();
	struct fd_source start = source_of(NULL, 0, fd);
	return source_append(&start.source, &file->bytes, DETECTION_BYTES, err) < 0
		       ? -1
		       : detect_type(file, err);
}

static int remove_gzip(struct input_file *file, struct error *err)
{
	if (!gzip_recognise(file->bytes.data, file->bytes.length))
		return 0;
	AUTO_BUFFER struct buffer packed = buffer_take(&file->bytes);
	struct buffer_sink sink = sink_to_buffer(&file->bytes);
	if (gzip_inflate(packed.data, packed.length, IMPORT_MAX_BYTES, &sink.sink, err) == 0)
		return 0;
	if (err->code == ERROR_LIMIT)
		return import_error_too_large(err);
	file->cut_off = err->code == ERROR_TRUNCATED;
	return file->cut_off ? 0 : -1;
}

static int read_rest(struct input_file *file, int fd, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status) == 0 && (uint64_t)status.st_size > IMPORT_MAX_BYTES)
		return import_error_too_large(err);
	if (!has_ended(file) && buffer_read_all(&file->bytes, fd, IMPORT_MAX_BYTES, err) < 0)
		return err->code == ERROR_LIMIT ? import_error_too_large(err) : -1;
	file->is_read = true;
	return remove_gzip(file, err);
}

static int open_stream(struct input_file *file, int fd, struct error *err)
{
	file->stored = source_of(file->bytes.data, file->bytes.length, fd);
	file->stream = &file->stored.source;
	if (!gzip_recognise(file->bytes.data, file->bytes.length))
		return 0;
	if (file->type.format == FILE_ENCRYPTED_HEAP_DUMP)
		return error_set(err, ERROR_UNSUPPORTED, "decompress it with gunzip first",
				 "this is an encrypted heap dump that was then gzipped");
	file->stream = &file->inflated.source;
	return gzip_source_init(&file->inflated, &file->stored.source, err);
}

int input_file_open_fd(struct input_file *file, int fd, struct error *err)
{
	if (read_start(file, fd, err) < 0)
		return -1;
	if (!file_format_is_streamed(file->type.format))
		return 0;
	int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return own < 0 ? error_from_errno(err, NULL, "cannot read") : open_stream(file, own, err);
}

static int open_path(struct input_file *file, const char *path, bool reads_rest, struct error *err)
{
	AUTO_FD int fd = input_open_fd(path);
	if (fd < 0 && age_text_is_secret(path))
		return error_set(err, ERROR_USAGE, "keep it in a file, and name that file with -i",
				 "a secret key was given in place of a file's name");
	bool may_be_pid = *path && !path[strspn(path, "0123456789")];
	if (fd < 0)
		return error_from_errno(
			err,
			may_be_pid
				? "for a running JVM, use jdiag attach or jdiag threaddump"
				: "check the file's name and that you have permission to read it",
			"%s: cannot open", input_name(path));
	if (input_file_open_fd(file, fd, err) < 0 ||
	    (reads_rest && file->type.format == FILE_UNDETERMINED && read_rest(file, fd, err) < 0))
		return error_prefix(err, "%s", input_name(path));
	return 0;
}

int input_file_read(struct input_file *file, const char *path, struct error *err)
{
	return open_path(file, path, true, err);
}

int input_file_open_artifact(struct input_file *file, const char *path, struct error *err)
{
	if (open_path(file, path, false, err) < 0)
		return -1;
	if (file_format_is_retained(file->type.format))
		return 0;
	return error_set(err, ERROR_UNSUPPORTED,
			 "give a file that 'jdiag attach' or 'jdiag threaddump -o' wrote",
			 "%s: not a jdiag artifact: it seems to be %s", input_name(path),
			 file->type.name);
}

void input_file_begin_hash(struct input_file *file)
{
	digest_source_init(&file->hashed, &file->stored.source);
	if (file->stream == &file->inflated.source)
		file->inflated.in = &file->hashed.source;
	else
		file->stream = &file->hashed.source;
}

int input_file_finish_hash(struct input_file *file, struct error *err)
{
	if (source_discard(&file->hashed.source, err) < 0)
		return -1;
	digest_sink_finish(&file->hashed.digest, file->sha256);
	return 0;
}

void input_file_deinit(struct input_file *file)
{
	if (file->stream)
		fd_close(&file->stored.fd);
	gzip_source_deinit(&file->inflated);
	buffer_deinit(&file->bytes);
}
