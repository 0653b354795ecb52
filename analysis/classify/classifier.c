#include "analysis/classify/classifier.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"

#define LAMBDA_CLASS "$$Lambda"

/* The usual first words of a published library's packages. */
static const char *const library_prefixes[] = {"org.", "com.", "io.", "net.", "ch.", "de."};

size_t outer_class_length(const char *class_name, size_t length)
{
	const char *lambda = memmem(class_name, length, LAMBDA_CLASS, strlen(LAMBDA_CLASS));
	for (length = lambda ? (size_t)(lambda - class_name) : length;;) {
		size_t digits = length;
		while (digits && isdigit((unsigned char)class_name[digits - 1]))
			digits--;
		if (digits == length || !digits || class_name[digits - 1] != '$')
			return length;
		length = digits - 1;
	}
}

/* A step of a retention path is not code, so most roles do not apply to it. */
static struct method_info classify_step(const struct method *method, const struct roles *roles)
{
	const char *name = methods_without_modifier(method->name, method->kind);
	role_set found = roles_of(roles, name);
	struct method_info info = {.roles = found & (ROLE_CACHE | ROLE_COLLECTION),
				   .code_origin = ORIGIN_APPLICATION};
	if (method->kind == FRAME_MARKER || methods_is_in_jdk(name))
		info.code_origin = ORIGIN_JDK;
	else if ((found & (ROLE_LIBRARY | ROLE_APPLICATION)) == ROLE_LIBRARY)
		info.code_origin = ORIGIN_LIBRARY;
	return info;
}

static struct method_info classify_method(struct classifier *classifier,
					  const struct method *method, const struct roles *roles)
{
	if (frame_kind_is_retention(method->kind))
		return classify_step(method, roles);
	if (method->kind == FRAME_KERNEL)
		return (struct method_info){0};
	struct method_info method_info = {.roles = roles_of(roles, method->name)};
	const char *dot = strrchr(method->name, '.');
	if (method->kind != FRAME_JAVA || method->hidden || !dot)
		return method_info;
	method_info.is_lambda = text_starts_with(dot, ".lambda$");
	method_info.class =
		strings_intern(&classifier->classes, STRING_CLASS, method->name,
			       outer_class_length(method->name, (size_t)(dot - method->name)));
	if (method_info.roles & ROLE_APPLICATION)
		method_info.code_origin = ORIGIN_APPLICATION;
	else if (!method->vendor)
		method_info.code_origin = ORIGIN_JDK;
	else
		method_info.code_origin =
			method_info.roles & ROLE_LIBRARY ? ORIGIN_LIBRARY : ORIGIN_APPLICATION;
	return method_info;
}

/* The vendor of the outermost main method that is not in a known launcher; or 0. */
static uint32_t find_application_vendor(const struct classifier *classifier)
{
	for (stack_id stack = 1; stack < model_stack_count(classifier->model); stack++) {
		const struct method *method =
			methods_get(&classifier->methods, stack_method(classifier, stack));
		if (method->kind == FRAME_JAVA &&
		    stack_method_info(classifier, stack)->code_origin == ORIGIN_APPLICATION &&
		    text_ends_with(method->name, ".main"))
			return method->vendor;
	}
	return 0;
}

static void mark_unknown_libraries(struct classifier *classifier)
{
	uint32_t application_vendor = find_application_vendor(classifier);
	for (method_id id = 1; application_vendor && id < classifier->methods.rows.count; id++) {
		const struct method *method = methods_get(&classifier->methods, id);
		struct method_info *method_info = &classifier->method_info[id];
		if (method_info->code_origin != ORIGIN_APPLICATION ||
		    method->vendor == application_vendor || method_info->roles & ROLE_APPLICATION)
			continue;
		for (size_t i = 0; i < COUNT_OF(library_prefixes); i++)
			if (text_starts_with(method->name, library_prefixes[i]))
				method_info->code_origin = ORIGIN_UNKNOWN_LIBRARY;
	}
}

static int mark_sleep_wrappers(struct classifier *classifier, struct error *err)
{
	AUTO_FREE method_id *callers = calloc(classifier->methods.rows.count, sizeof *callers);
	if (!callers)
		return error_no_memory(err);
	for (stack_id stack = 1; stack < model_stack_count(classifier->model); stack++) {
		stack_id sleeper = stack_caller(classifier, stack),
			 above = stack_caller(classifier, sleeper);
		if (!(stack_method_info(classifier, stack)->roles & ROLE_SLEEP) ||
		    stack_method_info(classifier, sleeper)->code_origin < ORIGIN_UNKNOWN_LIBRARY ||
		    stack_method_info(classifier, above)->code_origin < ORIGIN_UNKNOWN_LIBRARY)
			continue;
		method_id method = stack_method(classifier, sleeper),
			  caller = stack_method(classifier, above);
		classifier->method_info[method].is_sleep_wrapper |=
			callers[method] && callers[method] != caller;
		callers[method] = caller;
	}
	return 0;
}

static int mark_clients(struct classifier *classifier, struct error *err)
{
	AUTO_FREE bool *connects = calloc(strings_count(&classifier->classes), sizeof *connects);
	if (!connects)
		return error_no_memory(err);
	for (stack_id stack = 1; stack < model_stack_count(classifier->model); stack++)
		if (stack_method_info(classifier, stack)->roles & ROLE_CONNECTS)
			connects[stack_method_info(
					 classifier,
					 stack_nearest(classifier, stack, ORIGIN_UNKNOWN_LIBRARY))
					 ->class] = true;
	for (method_id id = 1; id < classifier->methods.rows.count; id++)
		classifier->method_info[id].is_client = classifier->method_info[id].class &&
							connects[classifier->method_info[id].class];
	return 0;
}

int classifier_init(struct classifier *classifier, const struct model *model,
		    const struct roles *roles, struct error *err)
{
	*classifier = (struct classifier){.model = model};
	strings_init(&classifier->classes);
	if (methods_init(&classifier->methods, model, err) < 0)
		return -1;
	classifier->method_info =
		calloc(classifier->methods.rows.count, sizeof *classifier->method_info);
	if (!classifier->method_info)
		return error_no_memory(err);
	for (method_id id = 1; id < classifier->methods.rows.count; id++)
		classifier->method_info[id] =
			classify_method(classifier, methods_get(&classifier->methods, id), roles);
	mark_unknown_libraries(classifier);
	return mark_sleep_wrappers(classifier, err) < 0 ? -1 : mark_clients(classifier, err);
}

void classifier_deinit(struct classifier *classifier)
{
	methods_deinit(&classifier->methods);
	strings_deinit(&classifier->classes);
	free(classifier->method_info);
	classifier->method_info = NULL;
}

stack_id stack_nearest(const struct classifier *classifier, stack_id stack, enum code_origin least)
{
	while (stack && stack_method_info(classifier, stack)->code_origin < least)
		stack = stack_caller(classifier, stack);
	return stack;
}

stack_id stack_nearest_in_class(const struct classifier *classifier, stack_id stack,
				string_id class)
{
	while (stack && stack_method_info(classifier, stack)->class != class)
		stack = stack_caller(classifier, stack);
	return class ? stack : 0;
}

bool stack_has_method(const struct classifier *classifier, stack_id stack, method_id method)
{
	while (stack && stack_method(classifier, stack) != method)
		stack = stack_caller(classifier, stack);
	return stack;
}

bool stack_is_virtual(const struct classifier *classifier, stack_id stack)
{
	while (stack &&
	       strcmp(model_text(classifier->model, stack_frame(classifier, stack)->class_name),
		      "java.lang.VirtualThread") != 0)
		stack = stack_caller(classifier, stack);
	return stack;
}
