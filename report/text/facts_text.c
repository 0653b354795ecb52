#include "report/text/facts_text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "analysis/thresholds.h"
#include "core/clock.h"
#include "core/format.h"
#include "core/model/retention_path.h"
#include "report/text/paragraph.h"
#include "report/text/text.h"

static struct paragraph begin_jvm(const struct model *model, struct buffer *out)
{
	struct paragraph line =
		paragraph_begin(out, model_fact(model, FACT_PID) ? "JVM " : "JVM: ");
	if (model_fact(model, FACT_PID))
		paragraph_add(&line, "%" PRId64 ",", model_fact_number(model, FACT_PID, 0));
	if (*model_fact_text(model, FACT_MAIN))
		paragraph_add(&line, "%s,", model_fact_text(model, FACT_MAIN));
	if (*model_fact_text(model, FACT_JAVA_VERSION))
		paragraph_add(&line, "Java %s,", model_fact_text(model, FACT_JAVA_VERSION));
	return line;
}

void facts_text_append_headline(const struct thread_analysis *analysis, struct buffer *out)
{
	const struct model *model = analysis->model;
	uint64_t threads = thread_count_at_end(model),
		 working = (uint64_t)(analysis->working + 0.5);
	if (!threads && model->level == LEVEL_FILE) {
		buffer_append_text(
			out, strcmp(model_text(model, model->profiles[PROFILE_RETAINED].engine),
				    ENGINE_HEAP_DUMP) == 0
				     ? "Heap dump\n"
				     : "Imported profile\n");
		return;
	}
	struct paragraph line = begin_jvm(model, out);
	bool only_dumps = analysis->metrics.cores < 0 && !analysis->is_timed &&
			  (analysis->dumps || !model->profiles[PROFILE_RETAINED].taken) &&
			  (model->level != LEVEL_FILE || !model->duration_ns ||
			   (analysis->dumps && !model->samples.count));
	int64_t duration_ns = only_dumps ? analysis->duration_ns : model->duration_ns;
	if (only_dumps)
		paragraph_add(&line, "%s,", format_plural(analysis->dumps, "thread dump").text);
	if (duration_ns > 0)
		paragraph_add(&line, "%s,", format_time((double)duration_ns).text);
	bool knows_working = analysis->working_samples || analysis->is_timed;
	paragraph_add(&line, "%s%s", format_plural(threads, "thread").text,
		      knows_working ? ":" : "");

	/*
	 * CPU samples miss the working threads that wait, so they cannot give a count of idle
	 * threads.
	 */
	bool is_of_cpu = !analysis->is_timed && model->profiles[PROFILE_CPU].taken &&
			 !model->profiles[PROFILE_WALL].taken;
	if (knows_working &&
	    (is_of_cpu || !working || working > threads || view_is_narrowed(analysis->view)))
		paragraph_add(&line, "%.1f working on average", analysis->working);
	else if (knows_working)
		paragraph_add(&line, "%s working, %s idle", format_count(working).text,
			      format_count(threads - working).text);
	if (!model_is_complete(model))
		paragraph_add(&line, "(INCOMPLETE)");
	paragraph_end(&line);
}

void facts_text_append_condition(const struct model *model, struct buffer *out)
{
	if (!*model_fact_text(model, FACT_CONDITION))
		return;
	struct paragraph line = paragraph_begin(out, "%-9s", "STATE:");
	paragraph_add(&line, "%s%s", model_fact_text(model, FACT_CONDITION),
		      model_fact(model, FACT_STALLED_BY) ? "; still running:" : "");
	const struct fact *fact;
	for (uint32_t i = 0; (fact = table_row(&model->facts, i)); i++)
		if (fact->id == FACT_STALLED_BY)
			paragraph_add(&line, "\"%s\"", model_text(model, fact->text));
	paragraph_end(&line);
}

static void append_limits(const struct model *model, struct buffer *out)
{
	double millicores = (double)model_fact_number(model, FACT_CPU_LIMIT, 0);
	double bytes = (double)model_fact_number(model, FACT_MEMORY_LIMIT, 0);
	if (millicores <= 0 && bytes <= 0)
		return;
	struct paragraph line = paragraph_begin(out, "%-9s", "Limits:");
	if (millicores > 0)
		paragraph_add(&line, "CPU %g%s", millicores / 1000, bytes > 0 ? "," : "");
	if (bytes > 0)
		paragraph_add(&line, "memory %s", format_bytes(bytes).text);
	if (model_fact(model, FACT_CGROUP_VERSION))
		paragraph_add(&line, "(cgroup v%" PRId64 ")",
			      model_fact_number(model, FACT_CGROUP_VERSION, 0));
	paragraph_end(&line);
}

static void append_heap(const struct jvm_metrics *metrics, struct buffer *out)
{
	if (metrics->heap_used <= 0 || metrics->heap_committed <= 0)
		return;
	buffer_printf(out, "Heap:    %s used, %s committed", format_bytes(metrics->heap_used).text,
		      format_bytes(metrics->heap_committed).text);
	if (metrics->heap_limit > 0)
		buffer_printf(out, ", %s maximum", format_bytes(metrics->heap_limit).text);
	buffer_append_byte(out, '\n');
}

void facts_text_append_capture(const struct thread_analysis *analysis, struct buffer *out)
{
	const struct model *model = analysis->model;
	char started[CLOCK_TEXT_BYTES];
	if (model->level != LEVEL_FILE)
		buffer_printf(out, "Capture %s, started %s, access level '%s'\n", model->id,
			      clock_format_utc(model->started_unix_ns, started),
			      access_level_name(model->level));
	append_limits(model, out);
	append_heap(&analysis->metrics, out);
}

void facts_text_append_filter(const struct view_filter *filter, struct buffer *out)
{
	char time[CLOCK_TEXT_BYTES];
	struct paragraph line = paragraph_begin(out, "Showing only ");
	if (filter->thread)
		paragraph_add(&line, "threads '%s'", filter->thread);
	if (filter->from_ns)
		paragraph_add(&line, "from %s", clock_format_duration(filter->from_ns, time));
	if (filter->to_ns != INT64_MAX)
		paragraph_add(&line, "until %s", clock_format_duration(filter->to_ns, time));
	paragraph_end(&line);
}

void facts_text_append_quality(const struct view *view, struct buffer *out)
{
	const char *lead = "Samples:";
	FOR_EACH_PRIMARY_PROFILE (kind) {
		const struct profile *profile = &view->model.profiles[kind];
		const struct profile_totals *totals = &view->totals[kind];
		if (!profile->taken)
			continue;
		struct paragraph line = paragraph_begin(out, "%-9s%-6s", lead, profile_name(kind));
		paragraph_add(&line, "%s", format_count(totals->samples).text);
		if (profile->engine)
			paragraph_add(&line, "from the '%s' engine",
				      model_text(&view->model, profile->engine));
		paragraph_add(&line, "(%s lost,", format_count(profile->lost).text);
		if (view->model.thinned[kind])
			paragraph_add(&line, "%s thinned out,",
				      format_count(view->model.thinned[kind]).text);
		if (totals->shortened)
			paragraph_add(
				&line, "%s with a shortened stack,",
				format_percent((double)totals->shortened, (double)totals->samples)
					.text);
		paragraph_add(&line, "%s with a broken stack)",
			      format_percent((double)totals->broken, (double)totals->samples).text);
		paragraph_end(&line);
		lead = "";
	}
}

void facts_text_append_brief_quality(const struct view *view, struct buffer *out)
{
	struct profile_totals all = {0};
	uint64_t lost = 0, thinned = 0;
	FOR_EACH_PRIMARY_PROFILE (kind) {
		all.samples += view->totals[kind].samples;
		all.broken += view->totals[kind].broken;
		all.shortened += view->totals[kind].shortened;
		lost += view->model.profiles[kind].lost;
		thinned += view->model.thinned[kind];
	}
	if (!all.samples)
		return;
	struct paragraph line = paragraph_begin(out, "Samples: ");
	FOR_EACH_PRIMARY_PROFILE (kind)
		if (view->model.profiles[kind].taken)
			paragraph_add(&line, "%s %s,",
				      format_count(view->totals[kind].samples).text,
				      profile_name(kind));
	paragraph_add(&line, "%s lost,", format_count(lost).text);
	if (thinned)
		paragraph_add(&line, "%s thinned out,", format_count(thinned).text);
	if (all.shortened)
		paragraph_add(&line, "%s shortened stacks,",
			      format_percent((double)all.shortened, (double)all.samples).text);
	paragraph_add(&line, "%s broken stacks.",
		      format_percent((double)all.broken, (double)all.samples).text);
	paragraph_end(&line);
}

void facts_text_append_cost(const struct model *model, struct buffer *out)
{
	double sampling_ns = (double)model_fact_number(model, FACT_SAMPLING_CPU_NS, -1);
	double dump_ns = (double)model_fact_number(model, FACT_LONGEST_DUMP_NS, -1);
	double tool_ns = (double)model_fact_number(model, FACT_TOOL_CPU_NS, -1);
	double hold_ns = (double)model_fact_number(model, FACT_LONGEST_STOP_NS, -1);
	if (hold_ns < 0 && sampling_ns < 0 && dump_ns < 0 && tool_ns < 0)
		return;

	struct paragraph line = paragraph_begin(out, "%-9s", "Cost:");
	if (sampling_ns >= 0)
		paragraph_add(&line, "Sampling cost the JVM %s of a core.",
			      format_percent(sampling_ns, (double)model->duration_ns).text);
	if (hold_ns >= 0)
		paragraph_add(&line, "No thread was paused for more than %s.",
			      format_time(hold_ns).text);
	if (dump_ns >= 0)
		paragraph_add(&line, "The slowest thread dump took %s.", format_time(dump_ns).text);
	if (tool_ns >= 0)
		paragraph_add(&line, "jdiag used %s of CPU time.", format_time(tool_ns).text);
	paragraph_end(&line);
}

static const char *const outcome_leads[OUTCOME_STATUS_COUNT] = {
	[OUTCOME_OK] = "Note:",
	[OUTCOME_SKIPPED] = "Skipped:",
	[OUTCOME_PARTIAL] = "PARTIAL:",
	[OUTCOME_FAILED] = "FAILED:",
};

static const char *const check_leads[OUTCOME_STATUS_COUNT] = {
	[OUTCOME_OK] = "ok",
	[OUTCOME_SKIPPED] = "note",
	[OUTCOME_PARTIAL] = "note",
	[OUTCOME_FAILED] = "BLOCKED",
};

static void append_outcomes(const struct model *model, const char *const *leads, struct buffer *out)
{
	for (uint32_t i = 0; i < model->outcomes.count; i++) {
		const struct outcome *outcome = table_row(&model->outcomes, i);
		if (!outcome->message) /* it succeeded, or another row has the reason */
			continue;
		struct paragraph line = paragraph_begin(out, "%-9s", leads[outcome->status]);
		paragraph_add(&line, "%s:", model_text(model, outcome->collector));
		paragraph_add_words(&line, model_text(model, outcome->message));
		if (outcome->next) {
			paragraph_break(&line);
			paragraph_add(&line, "Next:");
			paragraph_add_words(&line, model_text(model, outcome->next));
		}
		paragraph_end(&line);
	}
}

void facts_text_append_outcomes(const struct model *model, struct buffer *out)
{
	append_outcomes(model, outcome_leads, out);
}

void facts_text_append_allocation_note(const struct jvm_metrics *metrics, struct buffer *out)
{
	if (metrics->allocation_bias >= ALLOCATION_BIAS_NOTED) {
		struct paragraph bias = paragraph_begin(out, "%-9s", outcome_leads[OUTCOME_OK]);
		AUTO_BUFFER struct buffer text = {0};
		buffer_printf(&text,
			      "alloc: a share may be wrong by up to %.0f points, because the JVM "
			      "does not sample these threads' objects evenly",
			      100 * metrics->allocation_bias);
		paragraph_add_words(&bias, buffer_text(&text));
		paragraph_end(&bias);
	}
	if (!metrics->may_undercount_allocation)
		return;
	struct paragraph line = paragraph_begin(out, "%-9s", outcome_leads[OUTCOME_OK]);
	paragraph_add_words(&line, "alloc: the totals may be too low in such a short capture, "
				   "because sampling starts only when a thread takes its next "
				   "allocation buffer (TLAB)");
	paragraph_end(&line);
}

void report_append_doctor_text(const struct capture *capture, struct buffer *out)
{
	static const char *const descriptions[LEVEL_COUNT] = {
		[LEVEL_OUTSIDE] = "only what can be read from outside the JVM",
		[LEVEL_ATTACH] = "thread dumps from the JVM, the rest from outside",
		[LEVEL_AGENT] = "every profile that this JVM supports",
	};
	const struct model *model = capture_model(capture);
	string_id engine = model->profiles[PROFILE_CPU].engine;
	if (model->level != LEVEL_FILE) {
		struct paragraph line = begin_jvm(model, out);
		paragraph_add(&line, "%s",
			      format_plural(thread_count_at_end(model), "thread").text);
		paragraph_end(&line);
		buffer_printf(out, "A capture would run at access level '%s': %s.\n",
			      access_level_name(model->level), descriptions[model->level]);
		if (engine)
			buffer_printf(out, "CPU samples would come from the '%s' engine.\n",
				      model_text(model, engine));
		facts_text_append_condition(model, out);
		append_limits(model, out);
		buffer_append_byte(out, '\n');
	}
	append_outcomes(model, check_leads, out);
}

void report_append_redaction(const struct redaction *redaction, struct buffer *out)
{
	if (!redaction->applied) {
		buffer_append_text(out,
				   "NOT REDACTED: it may contain customer data and secrets.\n");
		return;
	}
	const uint32_t *changed = redaction->changed;
	uint64_t names = (uint64_t)changed[STRING_THREAD_NAME] + changed[STRING_KERNEL_NAME];
	uint64_t all = 0;
	for (enum string_kind kind = 0; kind < STRING_KIND_COUNT; kind++)
		all += changed[kind];
	buffer_printf(out, "Redacted %s, %s and %s.\n", format_plural(names, "thread name").text,
		      format_plural(changed[STRING_PATH], "path").text,
		      format_plural(all - names - changed[STRING_PATH], "other string").text);
}
