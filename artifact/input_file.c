#include "artifact/input_file.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "artifact/artifact.h"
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

static size_t limit_of(const struct input_file *file)
{
	return file->type.format == FILE_ARTIFACT ? ARTIFACT_MAX_BYTES : IMPORT_MAX_BYTES;
}

static int error_too_large(const struct input_file *file, struct error *err)
{
	if (file->type.format != FILE_ARTIFACT)
		return import_error_too_large(err);
	return error_set(err, ERROR_LIMIT, "unpack it with: age -d -i KEY FILE | tar x",
			 "larger than the limit of %zu MiB", ARTIFACT_MAX_BYTES >> 20);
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
	return 0;
}

static int read_wanted(int fd, unsigned wanted, struct input_file *file, struct error *err)
{
	struct stat status;
	if (fstat(fd, &status) < 0)
		return error_from_errno(err, NULL, "cannot read");
	if (S_ISDIR(status.st_mode))
		return error_set(err, ERROR_UNSUPPORTED, "give a file in it",
				 "this is a directory");
	uint64_t size = (uint64_t)status.st_size;
	file->bytes = secret_buffer();

	ssize_t count = 1;
	while (count > 0 && file->bytes.length < DETECTION_BYTES)
		count = buffer_read_from(&file->bytes, fd, ARTIFACT_MAX_BYTES, err);
	if (count < 0 || detect_type(file, err) < 0)
		return -1;
	file->is_read =
		!file_format_is_streamed(file->type.format) && wanted & 1U << file->type.format;
	if (!file->is_read || !count)
		return 0;
	if (size > limit_of(file))
		return error_too_large(file, err);
	if (buffer_read_all(&file->bytes, fd, limit_of(file), err) == 0)
		return 0;
	return err->code == ERROR_LIMIT ? error_too_large(file, err) : -1;
}

static int remove_gzip(struct input_file *file, struct error *err)
{
	if (!gzip_recognise(file->bytes.data, file->bytes.length))
		return 0;
	AUTO_BUFFER struct buffer packed = buffer_take(&file->bytes);
	struct buffer_sink sink = sink_to_buffer(&file->bytes);
	if (gzip_inflate(packed.data, packed.length, limit_of(file), &sink.sink, err) == 0)
		return 0;
	if (err->code == ERROR_LIMIT)
		return error_too_large(file, err);
	file->cut_off = err->code == ERROR_TRUNCATED && file->type.format != FILE_ARTIFACT;
	return file->cut_off ? 0 : -1;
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

int input_file_read_fd(struct input_file *file, int fd, unsigned wanted, struct error *err)
{
	if (read_wanted(fd, wanted, file, err) < 0)
		return -1;
	if (file_format_is_streamed(file->type.format)) {
		int own = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		return own < 0 ? error_from_errno(err, NULL, "cannot read")
			       : open_stream(file, own, err);
	}
	if (!file->is_read)
		return 0;
	if (file->type.format == FILE_ARTIFACT)
		digest_of(file->bytes.data, file->bytes.length, file->sha256);
	return remove_gzip(file, err);
}

int input_file_read(struct input_file *file, const char *path, unsigned wanted, struct error *err)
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
	return input_file_read_fd(file, fd, wanted, err) < 0
		       ? error_prefix(err, "%s", input_name(path))
		       : 0;
}

int input_file_read_artifact(struct input_file *file, const char *path, struct error *err)
{
	if (input_file_read(file, path, 1U << FILE_ARTIFACT, err) < 0)
		return -1;
	if (file->is_read || file->type.format == FILE_ENCRYPTED_HEAP_DUMP)
		return 0;
	return error_set(err, ERROR_UNSUPPORTED,
			 "give a file that 'jdiag attach' or 'jdiag threaddump -o' wrote",
			 "%s: not a jdiag artifact: it seems to be %s", input_name(path),
			 file->type.name);
}

void input_file_deinit(struct input_file *file)
{
	if (file->stream)
		fd_close(&file->stored.fd);
	gzip_source_deinit(&file->inflated);
	buffer_deinit(&file->bytes);
}
