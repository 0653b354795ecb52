#include "analysis/classify/classifier.h"

#include <ctype.h>
#include <string.h>

#include "core/text.h"

#define LAMBDA_CLASS "$$Lambda"

/* How published libraries begin their packages. */
static const char *const domains[] = {"org.", "com.", "io.", "net.", "ch.", "de."};

size_t cast_class_length(const char *class_name, size_t length)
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

static struct traits describe(struct cast *cast, const struct method *method,
			      const struct roles *roles)
{
	struct traits traits = {.roles = roles_of(roles, method->name)};
	const char *dot = strrchr(method->name, '.');
	if (method->kind != FRAME_JAVA || method->hidden || !dot)
		return traits;
	traits.is_lambda = text_starts_with(dot, ".lambda$");
	traits.class =
		strings_intern(&cast->classes, STRING_CLASS, method->name,
			       cast_class_length(method->name, (size_t)(dot - method->name)));
	if (traits.roles & ROLE_APPLICATION)
		traits.maker = MAKER_APPLICATION;
	else if (!method->origin)
		traits.maker = MAKER_JDK;
	else
		traits.maker = traits.roles & ROLE_LIBRARY ? MAKER_LIBRARY : MAKER_APPLICATION;
	return traits;
}

/* That of the outermost method called main that is not a launcher's; or 0. */
static uint32_t find_own_origin(const struct cast *cast)
{
	for (stack_id stack = 1; stack < model_stack_count(cast->model); stack++) {
		const struct method *method = methods_get(&cast->methods, cast_method(cast, stack));
		if (cast_traits(cast, stack)->maker == MAKER_APPLICATION &&
		    text_ends_with(method->name, ".main"))
			return method->origin;
	}
	return 0;
}

static void mark_strangers(struct cast *cast)
{
	uint32_t own = find_own_origin(cast);
	for (method_id id = 1; own && id < cast->methods.rows.count; id++) {
		const struct method *method = methods_get(&cast->methods, id);
		struct traits *traits = &cast->traits[id];
		if (traits->maker != MAKER_APPLICATION || method->origin == own ||
		    traits->roles & ROLE_APPLICATION)
			continue;
		for (size_t i = 0; i < COUNT_OF(domains); i++)
			if (text_starts_with(method->name, domains[i]))
				traits->maker = MAKER_STRANGER;
	}
}

static int mark_helpers(struct cast *cast, struct error *err)
{
	AUTO_FREE method_id *callers = calloc(cast->methods.rows.count, sizeof *callers);
	if (!callers)
		return error_no_memory(err);
	for (stack_id stack = 1; stack < model_stack_count(cast->model); stack++) {
		stack_id sleeper = cast_caller(cast, stack), above = cast_caller(cast, sleeper);
		if (!(cast_traits(cast, stack)->roles & ROLE_SLEEP) ||
		    cast_traits(cast, sleeper)->maker < MAKER_STRANGER ||
		    cast_traits(cast, above)->maker < MAKER_STRANGER)
			continue;
		method_id method = cast_method(cast, sleeper), caller = cast_method(cast, above);
		cast->traits[method].is_helper |= callers[method] && callers[method] != caller;
		callers[method] = caller;
	}
	return 0;
}

static int mark_clients(struct cast *cast, struct error *err)
{
	AUTO_FREE bool *connects = calloc(strings_count(&cast->classes), sizeof *connects);
	if (!connects)
		return error_no_memory(err);
	for (stack_id stack = 1; stack < model_stack_count(cast->model); stack++)
		if (cast_traits(cast, stack)->roles & ROLE_CONNECTS)
			connects[cast_traits(cast, cast_nearest(cast, stack, MAKER_STRANGER))
					 ->class] = true;
	for (method_id id = 1; id < cast->methods.rows.count; id++)
		cast->traits[id].is_client =
			cast->traits[id].class && connects[cast->traits[id].class];
	return 0;
}

int cast_init(struct cast *cast, const struct model *model, const struct roles *roles,
	      struct error *err)
{
	*cast = (struct cast){.model = model};
	strings_init(&cast->classes);
	if (methods_init(&cast->methods, model, err) < 0)
		return -1;
	cast->traits = calloc(cast->methods.rows.count, sizeof *cast->traits);
	if (!cast->traits)
		return error_no_memory(err);
	for (method_id id = 1; id < cast->methods.rows.count; id++)
		cast->traits[id] = describe(cast, methods_get(&cast->methods, id), roles);
	mark_strangers(cast);
	return mark_helpers(cast, err) < 0 ? -1 : mark_clients(cast, err);
}

void cast_deinit(struct cast *cast)
{
	methods_deinit(&cast->methods);
	strings_deinit(&cast->classes);
	free(cast->traits);
	cast->traits = NULL;
}

stack_id cast_nearest(const struct cast *cast, stack_id stack, enum maker least)
{
	while (stack && cast_traits(cast, stack)->maker < least)
		stack = cast_caller(cast, stack);
	return stack;
}

stack_id cast_nearest_in(const struct cast *cast, stack_id stack, string_id class)
{
	while (stack && cast_traits(cast, stack)->class != class)
		stack = cast_caller(cast, stack);
	return class ? stack : 0;
}

bool cast_has_method(const struct cast *cast, stack_id stack, method_id method)
{
	while (stack && cast_method(cast, stack) != method)
		stack = cast_caller(cast, stack);
	return stack;
}

bool cast_is_virtual(const struct cast *cast, stack_id stack)
{
	while (stack && strcmp(model_text(cast->model, cast_frame(cast, stack)->class_name),
			       "java.lang.VirtualThread") != 0)
		stack = cast_caller(cast, stack);
	return stack;
}
