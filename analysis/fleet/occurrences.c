/* The findings of single captures: each once, with how often and where it was made. */
#include "analysis/fleet/steps.h"

#define NAMED_REPLICAS 3

struct summary {
	string_id kind, cause;
	uint32_t captures, replicas;
	uint32_t named[NAMED_REPLICAS];
	const struct occurrence *worst;
};

static int compare_summaries(const void *left, const void *right)
{
	const struct summary *a = left, *b = right;
	if (a->worst->worst.severity != b->worst->worst.severity)
		return a->worst->worst.severity > b->worst->worst.severity ? -1 : 1;
	if (a->captures != b->captures)
		return a->captures > b->captures ? -1 : 1;
	return a->worst < b->worst ? -1 : 1;
}

static void report(struct fleet *fleet, const struct summary *summary)
{
	AUTO_BUFFER struct buffer where = {0};
	for (uint32_t i = 0;
	     fleet->replicas.count > 1 && i < summary->replicas && i < NAMED_REPLICAS; i++) {
		const struct replica *replica = table_row(&fleet->replicas, summary->named[i]);
		buffer_printf(&where, "%s%s", i ? ", " : ", on ", replica->name);
	}
	if (summary->replicas > NAMED_REPLICAS)
		buffer_printf(&where, " and %u more", summary->replicas - NAMED_REPLICAS);
	char time[CLOCK_TEXT_BYTES];
	struct finding finding = summary->worst->worst;
	finding_lead_with(&finding,
			  finding_say(&fleet->texts, "In %s of %s%s. This is from the one of %s.",
				      format_count(summary->captures).text,
				      format_plural(fleet->captures.count, "artifact").text,
				      buffer_text(&where),
				      clock_format_utc(summary->worst->worst_unix_ns, time)));
	fleet_add_finding(fleet, &finding, summary->worst->site);
}

int occurrences_report(struct fleet *fleet, struct error *err)
{
	AUTO_TABLE struct table summaries =
		table_of(sizeof(struct summary), offsetof(struct summary, captures),
			 fleet->occurrences.max_rows);
	const struct occurrence *row;
	for (uint32_t i = 0; (row = table_row(&fleet->occurrences, i)); i++) {
		const struct summary fresh = {row->kind, row->cause, .worst = row};
		struct summary *summary = table_row(&summaries, table_intern(&summaries, &fresh));
		if (!summary)
			return error_no_memory(err);
		if (summary->replicas < NAMED_REPLICAS)
			summary->named[summary->replicas] = row->replica;
		summary->replicas++;
		summary->captures += row->captures;
		summary->worst = finding_is_worse(&row->worst, &summary->worst->worst)
					 ? row
					 : summary->worst;
	}
	if (summaries.count)
		qsort(summaries.rows, summaries.count, sizeof(struct summary), compare_summaries);
	for (uint32_t i = 0; i < summaries.count && i < VERDICT_MAX_FINDINGS; i++)
		report(fleet, table_row(&summaries, i));
	return 0;
}
