#include "report/text/account_text.h"

#include <math.h>
#include <stdio.h>

#include "report/text/paragraph.h"

#define ROW "  %6s %9s %12s %9s  %s"
#define LEAD "%-13s"

/* A change over the whole capture that is not shown. */
#define MINOR_BYTES 100e3
#define MINOR_COUNT 2

struct formatted account_text_byte_rate(double per_second)
{
	struct formatted result;
	snprintf(result.text, sizeof result.text, "%c%.32s/s", per_second < 0 ? '-' : '+',
		 format_bytes(fabs(per_second)).text);
	return result;
}

struct formatted account_text_count_rate(double per_second)
{
	struct formatted result;
	double size = fabs(per_second);
	snprintf(result.text, sizeof result.text, "%+.*f/s", (size < 9.95) + (size < 0.995),
		 per_second);
	return result;
}

static struct formatted count_of(double count)
{
	return format_count((uint64_t)fmin(fmax(count, 0), (double)INT64_MAX));
}

static bool has_changed(const struct trend *trend, double minor)
{
	return fabs(trend->per_second * trend->seconds) >= minor;
}

struct formatted account_text_growth(const struct amount *amount)
{
	return has_changed(&amount->trend, MINOR_BYTES)
		       ? account_text_byte_rate(amount->trend.per_second)
		       : (struct formatted){""};
}

struct formatted account_text_total(const struct amount *amount)
{
	struct formatted result, growth = account_text_growth(amount);
	snprintf(result.text, sizeof result.text, "%.16s%s%.16s%s%.20s",
		 format_bytes(amount->trend.last).text, amount->limit > 0 ? " of " : "",
		 amount->limit > 0 ? format_bytes(amount->limit).text : "",
		 *growth.text ? ", " : "", growth.text);
	return result;
}

struct formatted account_text_remark(const struct memory_account *account,
				     const struct amount *part)
{
	struct formatted result = {""};
	if (part->metric == METRIC_PART_HEAP && account->heap_used.trend.last > 0)
		snprintf(result.text, sizeof result.text, "%.16s in use",
			 format_bytes(account->heap_used.trend.last).text);
	else if (part->metric == METRIC_PART_DIRECT && account->direct_buffers.trend.last > 0)
		snprintf(result.text, sizeof result.text, "%.26s of them, %.16s allocated",
			 count_of(account->direct_buffers.trend.last).text,
			 format_bytes(account->direct_bytes.trend.last).text);
	else if (part->metric == METRIC_PART_MALLOC_USED || part->metric == METRIC_PART_MALLOC)
		snprintf(result.text, sizeof result.text, "%.32s", account->allocator);
	return result;
}

bool account_text_shows_cgroup(const struct memory_account *account)
{
	return account->cgroup.total.trend.points && account->cgroup.total.limit > 0;
}

static void append_table(const struct memory_account *account, const char *title,
			 const struct breakdown *breakdown, struct buffer *out)
{
	buffer_printf(out, "\n%s  %s\n", title, account_text_total(&breakdown->total).text);
	if (breakdown->count)
		buffer_printf(out, ROW "\n", "share", "size", "growth", "limit", "part");
	for (const struct amount *part = breakdown->parts;
	     part < breakdown->parts + breakdown->count; part++) {
		if (part->trend.last <= 0)
			continue;
		struct formatted remark = account_text_remark(account, part);
		buffer_printf(out, ROW,
			      format_percent(part->trend.last, breakdown->total.trend.last).text,
			      format_bytes(part->trend.last).text, account_text_growth(part).text,
			      part->limit > 0 ? format_bytes(part->limit).text : "", part->name);
		if (*remark.text)
			buffer_printf(out, " (%s)", remark.text);
		buffer_append_byte(out, '\n');
	}
}

/* Appends the words in `text` as a paragraph, and empties it. */
static void append_fact(const char *lead, struct buffer *text, struct buffer *out)
{
	struct paragraph line = paragraph_begin(out, LEAD, lead);
	paragraph_add_words(&line, buffer_text(text));
	paragraph_end(&line);
	buffer_propagate_failure(out, text);
	buffer_truncate(text, 0);
}

static void describe_fit(const struct memory_fit *fit, struct buffer *text)
{
	buffer_printf(text, "A full heap (%s), the rest of the JVM (%s) and others (%s) ",
		      format_bytes(fit->heap_max_bytes).text,
		      format_bytes(fit->outside_heap_bytes).text,
		      format_bytes(fit->others_bytes).text);
	buffer_printf(text,
		      fit->fits ? "fit the limit of %s, with %s to spare."
				: "DO NOT FIT the limit of %s: they need %s more.",
		      format_bytes(fit->limit_bytes).text,
		      format_bytes(fabs(fit->spare_bytes)).text);
}

static void describe_count(const struct amount *amount, const char *noun, struct buffer *text)
{
	buffer_printf(text, "%s %s", count_of(amount->trend.last).text, noun);
	if (has_changed(&amount->trend, MINOR_COUNT))
		buffer_printf(text, " (%s)",
			      account_text_count_rate(amount->trend.per_second).text);
}

static void describe_descriptors(const struct breakdown *descriptors, struct buffer *text)
{
	describe_count(&descriptors->total, "open", text);
	if (descriptors->total.limit > 0)
		buffer_printf(text, ", limit %s", count_of(descriptors->total.limit).text);
	for (uint32_t i = 0; i < descriptors->count && descriptors->parts[i].trend.last > 0; i++) {
		const struct amount *kind = &descriptors->parts[i];
		buffer_printf(text, "%s %s %s", i ? "," : ":", kind->name,
			      count_of(kind->trend.last).text);
		if (has_changed(&kind->trend, MINOR_COUNT))
			buffer_printf(text, " (%s)",
				      account_text_count_rate(kind->trend.per_second).text);
	}
}

/* Adds "3 young pauses (12.0 ms)" to a list. `time_ns` is below zero if it is not known. */
static void describe_collections(double count, const char *noun, double time_ns,
				 const char **separator, struct buffer *text)
{
	if (count <= 0)
		return;
	buffer_printf(text, "%s%s %s%s", *separator, count_of(count).text, noun,
		      count < 2 ? "" : "s");
	if (time_ns > 0)
		buffer_printf(text, " (%s)", format_time(time_ns).text);
	*separator = ", ";
}

static void describe_gc(const struct gc_facts *gc, struct buffer *text)
{
	buffer_append_text(text, *gc->collector ? gc->collector : "Unknown collector");
	if (gc->seconds <= 0)
		return;
	const char *first = ": ", *separator = first;
	buffer_printf(text, ", in %s", format_time(gc->seconds * 1e9).text);
	describe_collections(gc->young_count, "young pause", gc->young_ns, &separator, text);
	describe_collections(gc->full_count, "full collection", gc->full_ns, &separator, text);
	describe_collections(gc->concurrent_cycles, "concurrent cycle", -1, &separator, text);
	describe_collections(gc->allocation_stalls, "allocation stall", -1, &separator, text);
	buffer_append_text(text, separator == first ? ": no collection." : ".");
	if (gc->longest_pause_ns > 0)
		buffer_printf(text, " Longest pause seen: %s.",
			      format_time(gc->longest_pause_ns).text);
	for (uint32_t i = 0; i < gc->cause_count; i++)
		buffer_printf(text, "%s %s %s%s", i ? "" : " Causes:", gc->causes[i].name,
			      count_of(gc->causes[i].collections).text,
			      i + 1 < gc->cause_count ? "," : ".");
}

static void append_gc(const struct gc_facts *gc, struct buffer *out)
{
	AUTO_BUFFER struct buffer text = {0};
	if (*gc->collector || gc->young_count >= 0) {
		describe_gc(gc, &text);
		append_fact("GC:", &text, out);
	}
	if (gc->heap_after_gc.trend.points)
		buffer_printf(&text, "heap %s", account_text_total(&gc->heap_after_gc).text);
	if (gc->old_after_gc.trend.points)
		buffer_printf(&text, "%sold generation %s", text.length ? "; " : "",
			      account_text_total(&gc->old_after_gc).text);
	if (text.length)
		append_fact("After GC:", &text, out);
	if (gc->oom_errors > 0) {
		buffer_printf(&text, "at least %s OutOfMemoryError%s since the JVM started",
			      count_of(gc->oom_errors).text, gc->oom_errors < 2 ? "" : "s");
		append_fact("Errors:", &text, out);
	}
}

void account_text_append_facts(const struct memory_account *account, struct buffer *out)
{
	AUTO_BUFFER struct buffer text = {0};
	if (account->is_estimate) {
		buffer_append_text(&text, "The parts are rough, because jdiag could not read the "
					  "JVM's memory or its page tables.");
		append_fact("Estimate:", &text, out);
	}
	if (account->fit.is_known) {
		describe_fit(&account->fit, &text);
		append_fact("Container:", &text, out);
	}
	if (account->swapped.trend.last > 0) {
		buffer_append_text(&text, account_text_total(&account->swapped).text);
		append_fact("Swapped out:", &text, out);
	}
	if (account->descriptors.total.trend.points) {
		describe_descriptors(&account->descriptors, &text);
		append_fact("Descriptors:", &text, out);
	}
	if (account->classes.trend.points) {
		describe_count(&account->classes, "loaded", &text);
		buffer_append_text(&text, account->class_loaders.trend.points ? ", in " : "");
		if (account->class_loaders.trend.points)
			describe_count(&account->class_loaders, "class loaders", &text);
		append_fact("Classes:", &text, out);
	}
	append_gc(&account->gc, out);
}

void account_text_append(const struct memory_account *account, struct buffer *out)
{
	append_table(account, "RESIDENT MEMORY", &account->resident, out);
	if (account->nmt.count)
		append_table(account, "MALLOC BY THE JVM (NMT)", &account->nmt, out);
	if (account_text_shows_cgroup(account))
		append_table(account, "CGROUP", &account->cgroup, out);
	buffer_append_byte(out, '\n');
	account_text_append_facts(account, out);
}
