#include "artifact/retention_label.h"

#include <stdio.h>
#include <string.h>

#include "core/text.h"

#define LABEL_PREFIX RETENTION_LABEL_STANZA " v1 "
#define CLASS_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."

struct retention_label retention_label_for(const struct model *model, const char *class,
					   int64_t retain_ns)
{
	struct retention_label label = {0};
	snprintf(label.class, sizeof label.class, "%s", class);
	memcpy(label.id, model->id, sizeof label.id);
	int64_t retain_seconds = (retain_ns + NS_PER_SECOND - 1) / NS_PER_SECOND;
	label.created_unix_ns = model->started_unix_ns - model->started_unix_ns % NS_PER_SECOND;
	label.expires_unix_ns = label.created_unix_ns + retain_seconds * NS_PER_SECOND;
	return label;
}

static bool copy_word(char *out, size_t space, const char *word, const char *characters)
{
	size_t length = strlen(word);
	if (length >= space || strspn(word, characters) != length)
		return false;
	memcpy(out, word, length + 1);
	return true;
}

int retention_label_set(struct retention_label *label, const char *key, const char *value,
			struct error *err)
{
	bool valid = true;
	if (strcmp(key, "id") == 0)
		valid = copy_word(label->id, sizeof label->id, value, "0123456789abcdef");
	else if (strcmp(key, "created") == 0)
		valid = clock_parse_utc(value, &label->created_unix_ns);
	else if (strcmp(key, "expires") == 0)
		valid = clock_parse_utc(value, &label->expires_unix_ns);
	else if (strcmp(key, "class") == 0)
		valid = copy_word(label->class, sizeof label->class, value, CLASS_CHARACTERS);
	if (!valid)
		return error_set(err, ERROR_MALFORMED, "get another copy of the file",
				 "the retention label is damaged: its '%s' is not valid", key);
	return 0;
}

int retention_label_check(const struct retention_label *label, struct error *err)
{
	if (strlen(label->id) != CAPTURE_ID_BYTES - 1 || !label->created_unix_ns ||
	    !label->expires_unix_ns || !*label->class)
		return error_set(err, ERROR_MALFORMED, "get another copy of the file",
				 "the retention label is damaged: a field is missing");
	return 0;
}

void retention_label_append(const struct retention_label *label, struct buffer *out)
{
	char created[CLOCK_TEXT_BYTES], expires[CLOCK_TEXT_BYTES];
	buffer_printf(out, LABEL_PREFIX "id=%s created=%s expires=%s class=%s", label->id,
		      clock_format_utc(label->created_unix_ns, created),
		      clock_format_utc(label->expires_unix_ns, expires), label->class);
}

int retention_label_parse(const char *arguments, struct retention_label *label, struct error *err)
{
	*label = (struct retention_label){0};
	if (!text_starts_with(arguments, LABEL_PREFIX))
		return error_set(err, ERROR_UNSUPPORTED, "use a newer jdiag",
				 "the retention label is not of version v1");
	AUTO_FREE char *fields = strdup(arguments + strlen(LABEL_PREFIX));
	if (!fields)
		return error_no_memory(err);
	for (char *rest = fields, *value; (value = strsep(&rest, " "));) {
		const char *key = strsep(&value, "=");
		if (value && retention_label_set(label, key, value, err) < 0)
			return -1;
	}
	return retention_label_check(label, err);
}

bool retention_label_is_expired(const struct retention_label *label, int64_t now_unix_ns)
{
	return now_unix_ns >= label->expires_unix_ns;
}
