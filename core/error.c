#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(struct error *err, const char *cause)
{
	size_t used = strlen(err->message);
	snprintf(err->message + used, sizeof err->message - used, ": %.*s",
		 (int)(sizeof err->message - used), cause);
}

__attribute__((format(printf, 4, 0))) static void
fill(struct error *err, enum error_code code, const char *next, const char *format, va_list args)
{
	/* Built in a copy, because an argument may point into *err. */
	struct error fresh = {.code = code};
	vsnprintf(fresh.message, sizeof fresh.message, format, args);
	snprintf(fresh.next, sizeof fresh.next, "%s", next ? next : "");
	*err = fresh;
}

int error_set(struct error *err, enum error_code code, const char *next, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	fill(err, code, next, format, args);
	va_end(args);
	return -1;
}

int error_from_errno(struct error *err, const char *next, const char *format, ...)
{
	int number = errno;
	enum error_code code = ERROR_SYSTEM;
	if (number == EACCES || number == EPERM)
		code = ERROR_PERMISSION;
	else if (number == ENOSPC || number == EDQUOT)
		code = ERROR_NO_SPACE;
	else if (number == ENOMEM)
		code = ERROR_MEMORY;

	va_list args;
	va_start(args, format);
	fill(err, code, next, format, args);
	va_end(args);
	append_cause(err, strerror(number));
	errno = number;
	return -1;
}

int error_no_memory(struct error *err)
{
	return error_set(err, ERROR_MEMORY,
			 "give jdiag more memory, or use a shorter duration or fewer files",
			 "out of memory");
}

int error_prefix(struct error *err, const char *format, ...)
{
	struct error cause = *err;
	va_list args;
	va_start(args, format);
	fill(err, cause.code, cause.next, format, args);
	va_end(args);
	append_cause(err, cause.message);
	err->rule = cause.rule;
	return -1;
}

int error_set_next(struct error *err, const char *format, ...)
{
	va_list args;
	va_start(args, format);
	vsnprintf(err->next, sizeof err->next, format, args);
	va_end(args);
	return -1;
}
