#include "analysis/classify/methods.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"

#define VENDOR_WORDS 2

static const char *const jdk_packages[] = {"java.", "javax.", "jdk.", "sun.", "com.sun."};

bool methods_is_in_jdk(const char *class_name)
{
	for (size_t i = 0; i < COUNT_OF(jdk_packages); i++)
		if (text_starts_with(class_name, jdk_packages[i]))
			return true;
	return false;
}

/*
 * The length of up to `words` words of the package in "pkg.Class.method". It ends at the first
 * capital rather than the last dot but one, since a hidden class has a dot in its own name.
 */
static size_t package_length(const char *name, size_t words)
{
	const char *at = name, *method = strrchr(name, '.');
	for (; words && islower((unsigned char)*at) && strchr(at, '.') != method; words--)
		at = strchr(at, '.') + 1;
	return (size_t)(at - name);
}

const char *methods_short_name(const char *name)
{
	return name + package_length(name, SIZE_MAX);
}

const char *methods_short_step(const char *name, enum frame_kind kind)
{
	const char *dot = strrchr(name, '.');
	if (kind == FRAME_ELEMENT)
		return dot ? dot + 1 : name;
	if (kind == FRAME_STATIC_FIELD && dot && strchr(name, ' '))
		return methods_short_name(strchr(name, ' ') + 1);
	return kind == FRAME_FIELD && dot ? methods_short_name(name) : name;
}

const char *methods_without_modifier(const char *name, enum frame_kind kind)
{
	const char *space = strchr(name, ' ');
	return space && (kind == FRAME_STATIC_FIELD || kind == FRAME_OTHER_FIELD) ? space + 1
										  : name;
}

static struct method describe(struct methods *methods, const char *name, enum frame_kind kind)
{
	struct method method = {.name = name, .short_name = name, .kind = kind};
	if (frame_kind_is_retention(kind))
		method.short_name = methods_short_step(name, kind);
	if (kind != FRAME_JAVA)
		return method;
	method.short_name = methods_short_name(name);
	method.hidden = strstr(name, "$$Lambda") != NULL;
	if (!method.hidden && !methods_is_in_jdk(name))
		method.vendor = 1 + strings_intern(&methods->vendors, STRING_CLASS, name,
						   package_length(name, VENDOR_WORDS));
	return method;
}

int methods_init(struct methods *methods, const struct model *model, struct error *err)
{
	uint32_t frame_count = model_frame_count(model);
	strings_init(&methods->names);
	strings_init(&methods->vendors);
	methods->rows = table_of(sizeof(struct method), 0, frame_count + 1);
	methods->of_frame = calloc(frame_count, sizeof *methods->of_frame);

	/* A method's id is that of its name, and a name that does not fit in the table gets 0. */
	const struct method nameless = {
		.name = "[unknown]", .short_name = "[unknown]", .kind = FRAME_NATIVE};
	if (!methods->of_frame || table_append(&methods->rows, &nameless) == TABLE_NONE)
		return error_no_memory(err);

	AUTO_BUFFER struct buffer name = {0};
	for (frame_id frame = 1; frame < frame_count; frame++) {
		buffer_truncate(&name, 0);
		model_append_frame_name(model, frame, &name);
		/* A field can have the name of a method, and must not be taken for it. */
		bool is_code = !frame_kind_is_retention(model_frame(model, frame)->kind);
		method_id id =
			strings_intern(&methods->names, is_code ? STRING_METHOD : STRING_CLASS,
				       buffer_text(&name), name.length);
		methods->of_frame[frame] = id;
		if (id < methods->rows.count)
			continue;
		struct method method = describe(methods, strings_get(&methods->names, id)->text,
						model_frame(model, frame)->kind);
		if (table_append(&methods->rows, &method) == TABLE_NONE)
			return error_no_memory(err);
	}
	return buffer_check(&name, err);
}

void methods_deinit(struct methods *methods)
{
	strings_deinit(&methods->names);
	strings_deinit(&methods->vendors);
	table_deinit(&methods->rows);
	free(methods->of_frame);
	methods->of_frame = NULL;
}
