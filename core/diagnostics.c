#include "core/diagnostics.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((format(printf, 4, 0))) static void emit(const struct diagnostics *diag,
						       enum diagnostic_level level,
						       const char *next, const char *format,
						       va_list arguments)
{
	if (!diag)
		return;
	char message[DIAGNOSTIC_MAX_BYTES];
	vsnprintf(message, sizeof message, format, arguments);
	diag->emit(diag->context, level, message, next ? next : "");
}

void diagnostics_notice(const struct diagnostics *diag, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	emit(diag, DIAGNOSTIC_NOTICE, NULL, format, arguments);
	va_end(arguments);
}

void diagnostics_warn(const struct diagnostics *diag, const char *next, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	emit(diag, DIAGNOSTIC_WARNING, next, format, arguments);
	va_end(arguments);
}
