#include "analysis/memory/retention_names.h"

#include <ctype.h>
#include <string.h>

#include "analysis/classify/methods.h"
#include "core/format.h"
#include "core/text.h"

/* What is kept of a long path. */
#define FIRST_STEPS 2
#define LAST_STEPS 3

static const struct frame *last_frame(const struct model *model, stack_id path)
{
	return model_frame(model, model_stack(model, path)->frame);
}

static bool is_field(const struct frame *frame)
{
	return frame->kind == FRAME_FIELD || frame->kind == FRAME_STATIC_FIELD;
}

size_t retention_steps(const struct model *model, stack_id path,
		       stack_id steps[RETENTION_MAX_DEPTH])
{
	size_t count = 0;
	for (stack_id at = path; at && count < RETENTION_MAX_DEPTH;
	     at = model_stack(model, at)->parent)
		count++;
	for (size_t i = count; i--; path = model_stack(model, path)->parent)
		steps[i] = path;
	return count;
}

/* A hidden class has a slash or a dot before its address. */
static const char *without_package(const char *name)
{
	const char *start = name;
	for (const char *at = name; *at && *at != '$' && *at != '/'; at++)
		if (*at == '.' && at[1] && !isdigit((unsigned char)at[1]))
			start = at + 1;
	return start;
}

static bool names_outer_class(const struct model *model, stack_id path, const char *name,
			      size_t outer_length)
{
	for (; path; path = model_stack(model, path)->parent) {
		const char *earlier = model_text(model, last_frame(model, path)->class_name);
		if (strcspn(earlier, "$") == outer_length &&
		    memcmp(earlier, name, outer_length) == 0)
			return true;
	}
	return false;
}

void retention_append_class(const struct model *model, stack_id path, string_id class_name,
			    struct buffer *out)
{
	const char *name = model_text(model, class_name), *nested = strchr(name, '$');
	bool is_known = nested && isupper((unsigned char)nested[1]) &&
			names_outer_class(model, path, name, (size_t)(nested - name));
	text_append_printable(out, is_known ? nested + 1 : *name ? without_package(name) : "?");
}

static void append_field(const struct model *model, stack_id after, const struct frame *frame,
			 struct buffer *out)
{
	retention_append_class(model, after, frame->class_name, out);
	buffer_append_byte(out, '.');
	text_append_printable(out, *model_text(model, frame->name) ? model_text(model, frame->name)
								   : "?");
}

void retention_append_field(const struct model *model, stack_id path, struct buffer *out)
{
	append_field(model, model_stack(model, path)->parent, last_frame(model, path), out);
}

void retainer_append_other_field(const struct model *model, const struct retainer *retainer,
				 struct buffer *out)
{
	if (retainer->other_field)
		append_field(model, retainer->path, model_frame(model, retainer->other_field), out);
}

void retention_append_step(const struct model *model, stack_id path, struct buffer *out)
{
	const struct frame *frame = last_frame(model, path);
	if (frame->kind == FRAME_ELEMENT) {
		retention_append_class(model, model_stack(model, path)->parent, frame->class_name,
				       out);
	} else if (is_field(frame) || frame->kind == FRAME_OTHER_FIELD) {
		buffer_append_text(out, frame->kind == FRAME_STATIC_FIELD ? "static " : "");
		buffer_append_text(out, frame->kind == FRAME_OTHER_FIELD ? "and " : "");
		retention_append_field(model, path, out);
	} else {
		model_append_frame_name(model, model_stack(model, path)->frame, out);
	}
}

/* The field after an element has the name of its class, or of a superclass. */
static bool adds_nothing(const struct model *model, const stack_id *steps, size_t count, size_t i)
{
	const struct frame *frame = last_frame(model, steps[i]);
	if (frame->kind == FRAME_OTHER_FIELD)
		return true;
	if (i + 1 == count)
		return false;
	const struct frame *next = last_frame(model, steps[i + 1]);
	if (frame->kind == FRAME_ELEMENT)
		return next->kind == FRAME_FIELD;
	const char *marker = frame->kind == FRAME_MARKER ? model_text(model, frame->name) : "";
	return strcmp(marker, MARKER_SHARED) == 0 || strcmp(marker, MARKER_LRU) == 0 ||
	       (strcmp(marker, MARKER_CLASSES) == 0 && next->kind == FRAME_STATIC_FIELD);
}

stack_id retainer_owner(const struct model *model, const struct retainer *retainer)
{
	stack_id in_jdk = 0;
	for (stack_id at = retainer->path; at; at = model_stack(model, at)->parent) {
		const struct frame *frame = last_frame(model, at);
		if (is_field(frame) && !methods_is_in_jdk(model_text(model, frame->class_name)))
			return at;
		in_jdk = !in_jdk && is_field(frame) ? at : in_jdk;
	}
	return in_jdk ? in_jdk : retainer->path;
}

void retainer_append_path(const struct model *model, const struct retainer *retainer,
			  struct buffer *out)
{
	stack_id steps[RETENTION_MAX_DEPTH], path = retainer->path;
	if (retainer->element_class && last_frame(model, path)->kind == FRAME_ELEMENT)
		path = model_stack(model, path)->parent;
	size_t all = retention_steps(model, path, steps), count = 0;
	for (size_t i = 0; i < all; i++)
		if (!adds_nothing(model, steps, all, i))
			steps[count++] = steps[i];

	stack_id owner = retainer_owner(model, retainer);
	bool is_long = count > FIRST_STEPS + 1 + LAST_STEPS, was_left_out = false;
	for (size_t i = 0; i < count; i++) {
		bool is_left_out =
			is_long && i >= FIRST_STEPS && i + LAST_STEPS < count && steps[i] != owner;
		if (i && !(is_left_out && was_left_out))
			buffer_append_text(out, RETENTION_SEPARATOR);
		if (!is_left_out)
			retention_append_step(model, steps[i], out);
		else if (!was_left_out)
			buffer_append_text(out, "...");
		was_left_out = is_left_out;
	}
	if (!retainer->element_class)
		return;
	buffer_append_text(out, count ? RETENTION_SEPARATOR : "");
	if (retainer->element_count > 1)
		buffer_printf(out, "%s ", format_count((uint64_t)retainer->element_count).text);
	retention_append_class(model, path, retainer->element_class, out);
}
