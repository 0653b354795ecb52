/* The lines that begin with "- ", below a frame or in the list of ownable synchronizers. */
#include <inttypes.h>

#include "core/text.h"
#include "formats/threaddump/lines.h"

#define TEXT_CLASS_OBJECT "java.lang.Class for "
#define TEXT_NO_OBJECT "<no object reference available>"
#define TEXT_SCALAR_REPLACED "<owner is scalar replaced>"

/* Tried in this order, so a verb must come before any verb that is a prefix of it. */
static const struct verb {
	const char *text;
	enum dump_lock_kind kind;
} verbs[] = {
	{"locked ", LOCK_HELD},
	{"parking to wait for ", LOCK_PARKED_ON},
	{"waiting to lock ", LOCK_ENTERING},
	{"waiting on the Class initialization monitor for ", LOCK_CLASS_INIT},
	{"waiting on ", LOCK_WAITING_ON},
	{"waiting to re-lock in wait() ", LOCK_REENTERING},
	{"eliminated ", LOCK_ELIMINATED},
	{"", LOCK_SYNCHRONIZER},
};

/* The verbs that only dumps written by Java code use. */
static const struct verb java_style_verbs[] = {
	{"blocked on ", LOCK_ENTERING},
	{"Locked ", LOCK_SYNCHRONIZER},
};

/* Class names are not redacted, so other text that is mixed into the line must not become one. */
static bool read_class(struct model *model, struct span name, const char *refused,
		       struct dump_lock *lock)
{
	for (; *refused; refused++)
		if (span_find(name, *refused))
			return false;
	lock->class_name = model_intern_span(model, STRING_CLASS, name);
	return true;
}

/* "<0xffd18808> (a java.lang.Object)" */
static bool take_object(struct model *model, struct span *text, struct dump_lock *lock)
{
	struct span rest = *text;
	if (!span_take(&rest, TEXT_NO_OBJECT) && !span_take(&rest, TEXT_SCALAR_REPLACED) &&
	    !(span_take(&rest, "<") && take_address(&rest, &lock->object) && span_take(&rest, ">")))
		return false;
	rest = span_trimmed(rest);
	if (span_take(&rest, "(a ")) {
		lock->is_class = span_take(&rest, TEXT_CLASS_OBJECT);
		if (!span_find(rest, ')') ||
		    !read_class(model, span_take_until(&rest, ')'), "(\"", lock))
			return false;
	}
	*text = rest;
	return true;
}

static void take_verb(struct span *line, struct dump_lock *lock)
{
	const struct verb *verb = verbs;
	while (!span_take(line, verb->text))
		verb++;
	lock->kind = (uint8_t)verb->kind;
	*line = span_trimmed(*line);
}

static bool take_dash(struct span *line)
{
	if (!span_take(line, "- "))
		return false;
	*line = span_trimmed(*line);
	return true;
}

bool lock_parse(struct model *model, struct span line, struct dump_lock *lock)
{
	if (!take_dash(&line))
		return false;
	take_verb(&line, lock);
	if (lock->kind == LOCK_CLASS_INIT)
		return read_class(model, line, " (\"", lock);
	return take_object(model, &line, lock) && span_is_empty(line);
}

bool lock_parse_identity(struct model *model, struct span text, struct dump_lock *lock)
{
	struct span class_name = span_take_until(&text, '@');
	return span_take_number(&text, 16, &lock->object) && span_is_empty(text) &&
	       read_class(model, class_name, " ()\"", lock);
}

bool lock_take_java_style(struct model *model, struct span *line, struct dump_lock *lock)
{
	if (!take_dash(line))
		return false;
	if (span_take(line, "lock is eliminated")) {
		lock->kind = LOCK_ELIMINATED;
		return true;
	}
	take_verb(line, lock);
	if (lock->kind == LOCK_CLASS_INIT)
		return read_class(model, span_take_until(line, '\n'), " (\"", lock);
	for (size_t i = 0; lock->kind == LOCK_SYNCHRONIZER && i < COUNT_OF(java_style_verbs); i++)
		if (span_take(line, java_style_verbs[i].text))
			lock->kind = (uint8_t)java_style_verbs[i].kind;
	if (take_object(model, line, lock))
		return true;
	char end = span_take(line, "<") ? '>' : ' ';
	return lock_parse_identity(model, span_take_until(line, end), lock);
}

void lock_print(const struct model *model, const struct dump_lock *lock, struct buffer *out)
{
	const struct verb *verb = verbs;
	while (verb->kind != lock->kind && *verb->text)
		verb++;
	buffer_append_text(out, "\t- ");
	buffer_append_text(out, verb->text);
	if (lock->kind == LOCK_CLASS_INIT) {
		text_append_printable(out, model_text(model, lock->class_name));
		buffer_append_byte(out, '\n');
		return;
	}

	if (lock->kind == LOCK_PARKED_ON)
		buffer_append_byte(out, ' ');
	if (lock->object)
		buffer_printf(out, "<0x%016" PRIx64 ">", lock->object);
	else
		buffer_append_text(out, lock->kind == LOCK_ELIMINATED ? TEXT_SCALAR_REPLACED
								      : TEXT_NO_OBJECT);
	if (lock->class_name) {
		buffer_append_text(out, lock->is_class ? " (a " TEXT_CLASS_OBJECT : " (a ");
		text_append_printable(out, model_text(model, lock->class_name));
		buffer_append_byte(out, ')');
	}
	buffer_append_byte(out, '\n');
}
