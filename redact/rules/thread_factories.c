#include "redact/rules/thread_factories.h"

#include <ctype.h>

#include "core/cleanup.h"
#include "policy/pseudonym.h"

/* How a name begins. '%' is a counter, and '~', once at most, is any text without a space. */
static const char *const formats[] = {
	/* The JDK */
	"Thread-%",
	"Timer-%",
	"Cleaner-%",
	"InnocuousThread-%",
	"pool-%-thread-%",
	"ForkJoinPool-%-worker-%",
	"ForkJoinPool-%-delayScheduler",
	"ForkJoinPool.commonPool-worker-%",
	"HttpClient-%-Worker-%",
	"HttpClient-%-SelectorManager",
	"RMI TCP Connection(%)",
	"RMI TCP Accept-%",
	/* Tomcat, Undertow, Quarkus and Spring */
	"http-~-exec-%",
	"https-~-exec-%",
	"ajp-~-exec-%",
	"tomcat-handler-%",
	"XNIO-% task-%",
	"default task-%",
	"executor-thread-%",
	"SimpleAsyncTaskExecutor-%",
	/* Netty, gRPC, Reactor, RxJava, Akka, Pekko, Kotlin, HikariCP and HttpComponents */
	"~EventLoopGroup-%-%",
	"globalEventExecutor-%-%",
	"grpc-default-executor-%",
	"boundedElastic-%",
	"RxCachedThreadScheduler-%",
	"~.actor.default-dispatcher-%",
	"DefaultDispatcher-worker-%",
	"HikariPool-%",
	"I/O dispatcher %",
};

struct search {
	const char *digits;
	bool cut;
};

/* An earlier redaction may have replaced the counter together with the text after it. */
static bool take_counter(struct span *text)
{
	const char *start = text->at;
	if (pseudonym_take(text))
		return true;
	while (!span_is_empty(*text) && isdigit((unsigned char)*text->at))
		text->at++;
	size_t count = (size_t)(text->at - start);
	return count == 1 || (count && count <= COUNTER_MAX_DIGITS && *start != '0');
}

/* `format` has no '~'. */
static bool matches_plain_format(const struct search *search, const char *format, struct span text)
{
	bool is_found = false;
	for (; *format && !span_is_empty(text); format++) {
		is_found |= *format == '%' && text.at == search->digits;
		if (*format == '%' ? !take_counter(&text) : *format != *text.at++)
			return false;
	}
	return is_found && (!*format || search->cut);
}

static bool matches_format(const struct search *search, const char *format, struct span name)
{
	const char *any = strchr(format, '~');
	if (!any)
		return matches_plain_format(search, format, name);
	size_t lead = (size_t)(any - format);
	if (span_length(name) < lead || memcmp(name.at, format, lead) != 0)
		return false;
	for (name.at += lead; name.at < search->digits && *name.at != ' '; name.at++)
		if (matches_plain_format(search, any + 1, name))
			return true;
	return false;
}

bool thread_factories_has_counter_at(struct span name, const char *digits, bool cut)
{
	const struct search search = {digits, cut};
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		if (matches_format(&search, formats[i], name))
			return true;
	return false;
}
