#include "report/json.h"

#include <math.h>
#include <string.h>

#include "analysis/fleet/fleet.h"
#include "analysis/ranking/wait_sites.h"
#include "core/clock.h"
#include "core/json.h"
#include "core/text.h"
#include "report/memory/memory_json.h"
#include "report/text/frame_text.h"

struct writer {
	/* Of the capture that is being written. A comparison writes two, one after the other. */
	const struct view *view;
	const struct model *model;
	struct json_state json;
};

static json_t *text_of(const struct writer *writer, string_id id)
{
	return json_string(model_text(writer->model, id));
}

/* To the millisecond. */
static json_t *seconds_of(int64_t ns)
{
	int64_t ms = ns / NS_PER_MS;
	return json_real((double)ms / 1000);
}

static void fill_capture(struct writer *writer, json_t *object)
{
	const struct model *model = writer->model;
	json_put(&writer->json, object, "id", json_string(model->id));
	json_put(&writer->json, object, "started", json_utc_time(model->started_unix_ns));
	json_put(&writer->json, object, "seconds", seconds_of(model->duration_ns));
	json_put(&writer->json, object, "level", json_string(access_level_name(model->level)));
	json_put(&writer->json, object, "complete", json_boolean(model_is_complete(model)));
	json_put(&writer->json, object, "redacted",
		 json_boolean(capture_redaction(writer->view->capture)->applied));
}

static void fill_facts(struct writer *writer, json_t *object, const char *section)
{
	for (uint32_t i = 0; i < writer->model->facts.count; i++) {
		const struct fact *fact = table_row(&writer->model->facts, i);
		const struct fact_definition *definition = fact_definition(fact->id);
		const char *key = definition->key;
		if (strcmp(definition->section, section) != 0)
			continue;
		if (definition->type == FACT_NUMBER) {
			json_put(&writer->json, object, key, json_integer(fact->number));
		} else if (definition->type == FACT_BOOLEAN) {
			json_put(&writer->json, object, key, json_boolean(fact->number));
		} else if (definition->type == FACT_TEXT) {
			json_put(&writer->json, object, key, text_of(writer, fact->text));
		} else {
			json_t *list = json_object_get(object, key);
			json_push(&writer->json,
				  list ? list : json_put(&writer->json, object, key, json_array()),
				  text_of(writer, fact->text));
		}
	}
}

static void fill_profiles(struct writer *writer, json_t *profiles, enum profile_kind only)
{
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++) {
		const struct profile *profile = &writer->model->profiles[kind];
		const struct profile_totals *totals = &writer->view->totals[kind];
		bool is_listed = profile_kinds[kind].is_primary || kind == PROFILE_OFF_CPU;
		if (!profile->taken || (only == PROFILE_COUNT ? !is_listed : kind != only))
			continue;
		json_t *object =
			json_put(&writer->json, profiles, profile_name(kind), json_object());
		json_put(&writer->json, object, "samples",
			 json_integer((json_int_t)totals->samples));
		json_put(&writer->json, object, "total", json_integer(totals->total));
		json_put(&writer->json, object, "unit",
			 json_string(model_profile_unit(writer->model, kind)));
		json_put(&writer->json, object, "engine", text_of(writer, profile->engine));
		json_put(&writer->json, object, "lost", json_integer((json_int_t)profile->lost));
		json_put(&writer->json, object, "broken", json_integer((json_int_t)totals->broken));
		json_put(&writer->json, object, "shortened",
			 json_integer((json_int_t)totals->shortened));
		json_put(&writer->json, object, "thinned",
			 json_integer((json_int_t)writer->model->thinned[kind]));
		json_put(&writer->json, object, "seconds",
			 seconds_of(view_duration_ns(writer->view, kind)));
	}
}

/* Leaf first. */
static void fill_frames(struct writer *writer, json_t *frames, stack_id stack)
{
	const struct model *model = writer->model;
	AUTO_BUFFER struct buffer text = {0};
	for (; stack; stack = model_stack(model, stack)->parent) {
		buffer_truncate(&text, 0);
		frame_text_append(model, model_stack(model, stack)->frame, &text);
		json_push(&writer->json, frames,
			  text.failure ? NULL : json_string(buffer_text(&text)));
	}
}

static void fill_thread_list(struct writer *writer, json_t *list, const struct dump *dump)
{
	for (uint32_t i = 0; i < dump->thread_count; i++) {
		const struct dump_thread *thread = model_dump_thread(writer->model, dump, i);
		if (!view_has_thread(writer->view, thread->thread))
			continue;
		json_t *object = json_push(&writer->json, list, json_object());
		json_put(&writer->json, object, "name",
			 text_of(writer, model_thread(writer->model, thread->thread)->name));
		json_put(&writer->json, object, "state",
			 thread->state ? json_string(thread_state_name(thread->state))
				       : json_null());
		fill_frames(writer, json_put(&writer->json, object, "frames", json_array()),
			    thread->stack);
		if (thread->mounted_stack)
			fill_frames(writer,
				    json_put(&writer->json, object, "mounted_frames", json_array()),
				    thread->mounted_stack);
	}
}

static void fill_dumps(struct writer *writer, json_t *dumps, bool thread_lists)
{
	for (uint32_t i = 0; i < model_dump_count(writer->model); i++) {
		const struct dump *dump = model_dump(writer->model, i);
		if (!view_has_dump(writer->view, dump))
			continue;
		struct dump_thread_counts counts = view_count_dump_threads(writer->view, dump);
		json_t *object = json_push(&writer->json, dumps, json_object());
		json_put(&writer->json, object, "threads", json_integer(counts.threads));
		json_t *states = json_put(&writer->json, object, "states", json_object());
		for (enum thread_state state = STATE_UNKNOWN + 1; state < STATE_COUNT; state++)
			if (counts.states[state])
				json_put(&writer->json, states, thread_state_name(state),
					 json_integer(counts.states[state]));
		json_put(&writer->json, object, "deadlocks", json_integer(dump->deadlock_count));
		json_put(&writer->json, object, "at_seconds", seconds_of(dump->time_ns));
		json_put(&writer->json, object, "withheld_lines",
			 json_integer(dump->withheld_lines));
		if (thread_lists)
			fill_thread_list(
				writer,
				json_put(&writer->json, object, "thread_list", json_array()), dump);
	}
}

static void fill_texts(struct writer *writer, json_t *list, const char *const *texts, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_push(&writer->json, list, json_string(texts[i]));
}

static void fill_finding(struct writer *writer, json_t *object, const struct finding *finding)
{
	json_put(&writer->json, object, "kind", json_string(finding->kind));
	json_put(&writer->json, object, "severity", json_string(severity_name(finding->severity)));
	json_put(&writer->json, object, "share", json_rounded(finding->share));
	json_put(&writer->json, object, "margin", json_rounded(finding->margin));
	json_put(&writer->json, object, "share_of",
		 finding->share_of ? json_string(finding->share_of) : json_null());
	json_put(&writer->json, object, "title", json_string(finding->title));
	fill_texts(writer, json_put(&writer->json, object, "causes", json_array()), finding->causes,
		   finding->cause_count);
	fill_texts(writer, json_put(&writer->json, object, "evidence", json_array()),
		   finding->evidence, finding->evidence_count);
	json_put(&writer->json, object, "next", json_string(finding->next));
}

static void fill_verdict(struct writer *writer, json_t *object, const struct verdict *verdict)
{
	json_put(&writer->json, object, "state", json_string(load_state_name(verdict->load_state)));
	json_put(&writer->json, object, "working_threads",
		 verdict->analysis.is_scaled ? json_rounded(verdict->analysis.working)
					     : json_null());
	json_put(&writer->json, object, "threads_without_core",
		 verdict->analysis.ready > 0 ? json_rounded(verdict->analysis.ready) : json_null());
	json_put(&writer->json, object, "may_undercount_allocation",
		 json_boolean(verdict->analysis.metrics.may_undercount_allocation));
	json_t *unseen = json_put(&writer->json, object, "not_seen", json_array());
	json_t *unchecked = json_put(&writer->json, object, "not_checked", json_object());
	for (size_t i = 0; i < verdict->check_count; i++) {
		const struct check *check = &verdict->checks[i];
		if (check->unavailable_reason)
			json_put(&writer->json, unchecked, check->name,
				 json_string(check->unavailable_reason));
		else if (!check->has_found)
			json_push(&writer->json, unseen, json_string(check->name));
	}
}

static json_t *time_or_null(double ns)
{
	return ns > 0 ? json_integer((json_int_t)fmin(ns, 0x1p62)) : json_null();
}

static void fill_waits(struct writer *writer, json_t *list, const struct thread_analysis *analysis)
{
	struct ranked_wait_sites sites = ranking_wait_sites(analysis, true);
	for (uint32_t i = 0; i < sites.count; i++) {
		const struct wait_site *site = sites.rows[i];
		const struct wait_times *waits = &site->waits;
		int line = model_frame(writer->model, site->frame)->line;
		struct json_state *json = &writer->json;
		json_t *row = json_push(json, list, json_object());
		json_put(json, row, "method", json_string(wait_site_method(analysis, site)->name));
		json_put(json, row, "line", line > 0 ? json_integer(line) : json_null());
		json_put(json, row, "kind", json_string(wait_site_kind_name(site)));
		json_put(json, row, "idle", json_boolean(site->is_idle));
		json_put(json, row, "threads", json_rounded(site->threads));
		json_put(json, row, "count", json_integer((json_int_t)waits->count));
		json_put(json, row, "mean_ns", time_or_null(wait_times_mean_ns(waits)));
		json_put(json, row, "mean_is_upper_bound",
			 json_boolean(wait_times_are_bound(waits)));
		json_put(json, row, "longest_ns", time_or_null(wait_times_longest_ns(waits)));
		json_put(json, row, "mean_ready_ns",
			 time_or_null(waits->ready_ns / (double)waits->count));
		json_put(json, row, "before_ns", time_or_null((double)waits->before_ns));
	}
}

static void fill_outcomes(struct writer *writer, json_t *outcomes, const char *name_key,
			  const char *(*status_name)(enum outcome_status))
{
	for (uint32_t i = 0; i < writer->model->outcomes.count; i++) {
		const struct outcome *outcome = table_row(&writer->model->outcomes, i);
		json_t *object = json_push(&writer->json, outcomes, json_object());
		json_put(&writer->json, object, name_key, text_of(writer, outcome->collector));
		json_put(&writer->json, object, "status",
			 json_string(status_name(outcome->status)));
		json_put(&writer->json, object, "message", text_of(writer, outcome->message));
		json_put(&writer->json, object, "next", text_of(writer, outcome->next));
	}
}

static void fill_artifact(struct writer *writer, json_t *object,
			  const struct json_artifact *artifact)
{
	AUTO_BUFFER struct buffer file = {0};
	if (artifact->file)
		text_append_valid(&file, artifact->file, strlen(artifact->file));
	writer->json.no_memory |= file.failure != ERROR_NONE;
	json_put(&writer->json, object, "file",
		 artifact->file ? json_string(buffer_text(&file)) : json_null());
	json_put(&writer->json, object, "bytes", json_integer((json_int_t)artifact->bytes));
	json_put(&writer->json, object, "sha256", json_string(artifact->sha256));
	json_put(&writer->json, object, "expires", json_utc_time(artifact->expires_unix_ns));
}

static json_t *number_or_null(double value)
{
	return value < 0 ? json_null() : json_rounded(value);
}

static void fill_series(struct writer *writer, json_t *list, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		json_push(&writer->json, list, number_or_null(values[i]));
}

static void fill_trend(struct writer *writer, json_t *object, const struct fleet_trend *trend)
{
	json_put(&writer->json, object, "from", json_utc_time(trend->from_unix_ns));
	json_put(&writer->json, object, "step_seconds",
		 json_rounded((double)trend->step_ns / NS_PER_SECOND));
	for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
		fill_series(
			writer,
			json_put(&writer->json, object, key_metric_json_key(metric), json_array()),
			trend->metrics[metric], trend->steps);
	json_t *shares = json_put(&writer->json, object, "cpu_shares", json_object());
	for (size_t i = 0; i < trend->method_count; i++)
		fill_series(writer,
			    json_put(&writer->json, shares, trend->methods[i], json_array()),
			    trend->shares[i], trend->steps);
}

static void fill_fleet(struct writer *writer, json_t *object, const struct fleet *fleet)
{
	json_put(&writer->json, object, "artifacts", json_integer(fleet->captures.count));
	json_put(&writer->json, object, "first", json_utc_time(fleet->from_unix_ns));
	json_put(&writer->json, object, "last", json_utc_time(fleet->to_unix_ns));
	json_t *replicas = json_put(&writer->json, object, "replicas", json_array());
	const struct replica *replica;
	for (uint32_t i = 0; (replica = table_row(&fleet->replicas, i)); i++) {
		json_t *row = json_push(&writer->json, replicas, json_object());
		json_put(&writer->json, row, "name", json_string(replica->name));
		json_put(&writer->json, row, "artifacts", json_integer(replica->captures));
		json_put(&writer->json, row, "differs", json_boolean(replica->differs));
		for (enum key_metric metric = 0; metric < KEY_METRIC_COUNT; metric++)
			json_put(&writer->json, row, key_metric_json_key(metric),
				 number_or_null(replica->metrics[metric]));
	}
	if (fleet->trend.steps)
		fill_trend(writer, json_put(&writer->json, object, "trend", json_object()),
			   &fleet->trend);
}

static void fill_head(struct writer *writer, json_t *root)
{
	json_put(&writer->json, root, "format", json_integer(REPORT_JSON_FORMAT));
	fill_capture(writer, json_put(&writer->json, root, "capture", json_object()));
	fill_facts(writer, json_put(&writer->json, root, "target", json_object()), "target");
}

static void fill_report(struct writer *writer, json_t *root, const struct verdict *verdict,
			const struct json_extras *extras)
{
	writer->view = verdict->analysis.view;
	writer->model = &writer->view->model;
	fill_head(writer, root);
	if (model_fact(writer->model, FACT_POD))
		fill_facts(writer, json_put(&writer->json, root, "kubernetes", json_object()),
			   "kubernetes");
	if (model_fact(writer->model, FACT_TRIGGER))
		fill_facts(writer, json_put(&writer->json, root, "watch", json_object()), "watch");
	if (verdict->fleet)
		fill_fleet(writer, json_put(&writer->json, root, "fleet", json_object()),
			   verdict->fleet);
	fill_profiles(writer, json_put(&writer->json, root, "profiles", json_object()),
		      extras->profile);
	fill_dumps(writer, json_put(&writer->json, root, "dumps", json_array()),
		   extras->thread_lists);
	fill_waits(writer, json_put(&writer->json, root, "waits", json_array()),
		   &verdict->analysis);
	memory_json_put(&writer->json, root, verdict);
	fill_verdict(writer, json_put(&writer->json, root, "verdict", json_object()), verdict);
	json_t *findings = json_put(&writer->json, root, "findings", json_array());
	for (size_t i = 0; i < verdict->finding_count; i++)
		fill_finding(writer, json_push(&writer->json, findings, json_object()),
			     &verdict->findings[i]);
	fill_outcomes(writer, json_put(&writer->json, root, "outcomes", json_array()), "collector",
		      outcome_status_name);
	fill_facts(writer, json_put(&writer->json, root, "cost", json_object()), "cost");
	if (extras->artifact)
		fill_artifact(writer, json_put(&writer->json, root, "artifact", json_object()),
			      extras->artifact);
}

int report_append_json(const struct verdict *verdict, const struct json_extras *extras,
		       struct buffer *out, struct error *err)
{
	struct writer writer = {0};
	json_auto_t *root = json_object();
	fill_report(&writer, root, verdict, extras);
	return json_write_document(&writer.json, root, out, err);
}

int report_append_json_without_verdict(const struct capture *capture,
				       const struct json_artifact *artifact, struct buffer *out,
				       struct error *err)
{
	const struct view view = {.capture = capture};
	struct writer writer = {.view = &view, .model = capture_model(capture)};
	json_auto_t *root = json_object();
	fill_head(&writer, root);
	fill_outcomes(&writer, json_put(&writer.json, root, "outcomes", json_array()), "collector",
		      outcome_status_name);
	fill_artifact(&writer, json_put(&writer.json, root, "artifact", json_object()), artifact);
	return json_write_document(&writer.json, root, out, err);
}

int report_append_heap_json(const struct capture *capture, const struct json_heap *heap,
			    struct buffer *out, struct error *err)
{
	const struct view view = {.capture = capture};
	struct writer writer = {.view = &view, .model = capture_model(capture)};
	json_auto_t *root = json_object();
	fill_head(&writer, root);
	json_t *object = json_put(&writer.json, root, "heap", json_object());
	json_put(&writer.json, object, "objects", json_integer((json_int_t)heap->objects));
	json_put(&writer.json, object, "collected", json_boolean(heap->is_live));
	json_put(&writer.json, object, "paused",
		 json_boolean(!heap->histogram || !heap->histogram->is_from_walk));
	json_put(&writer.json, object, "seconds", seconds_of(heap->took_ns));

	json_t *classes =
		heap->histogram ? json_put(&writer.json, object, "classes", json_array()) : NULL;
	const struct class_count *count;
	for (uint32_t i = 0; classes && (count = table_row(&heap->histogram->rows, i)); i++) {
		json_t *row = json_push(&writer.json, classes, json_object());
		json_put(&writer.json, row, "class", text_of(&writer, count->name));
		json_put(&writer.json, row, "instances",
			 json_integer((json_int_t)count->instances));
		json_put(&writer.json, row, "bytes", json_integer((json_int_t)count->bytes));
	}
	if (heap->artifact)
		fill_artifact(&writer, json_put(&writer.json, root, "artifact", json_object()),
			      heap->artifact);
	return json_write_document(&writer.json, root, out, err);
}

static const char *check_status_name(enum outcome_status status)
{
	if (status == OUTCOME_FAILED)
		return "blocked";
	return status == OUTCOME_OK ? "ok" : "note";
}

int report_append_doctor_json(const struct capture *capture, struct buffer *out, struct error *err)
{
	const struct model *model = capture_model(capture);
	struct writer writer = {.model = model};
	string_id engine = model->profiles[PROFILE_CPU].engine;
	json_auto_t *root = json_object();
	json_put(&writer.json, root, "format", json_integer(REPORT_JSON_FORMAT));
	json_put(&writer.json, root, "level",
		 model->level == LEVEL_FILE ? json_null()
					    : json_string(access_level_name(model->level)));
	json_put(&writer.json, root, "engine", engine ? text_of(&writer, engine) : json_null());
	fill_facts(&writer, json_put(&writer.json, root, "target", json_object()), "target");
	fill_outcomes(&writer, json_put(&writer.json, root, "checks", json_array()), "name",
		      check_status_name);
	return json_write_document(&writer.json, root, out, err);
}

/* To six decimal places, because a method may use a tiny part of a core. */
static json_t *level_of(double level)
{
	return json_real(round(level * 1e6) / 1e6);
}

static void fill_levels(struct writer *writer, json_t *object, double before, double after,
			enum level_unit unit)
{
	json_put(&writer->json, object, "before", level_of(before));
	json_put(&writer->json, object, "after", level_of(after));
	json_put(&writer->json, object, "unit", json_string(level_unit_name(unit)));
}

static json_t *method_name_of(const struct diff *diff, uint32_t method)
{
	return method ? json_string(call_tree_method(&diff->tree, method)->name) : json_null();
}

static void fill_changes(struct writer *writer, json_t *changes, const struct diff *diff)
{
	const struct method_change *change;
	for (uint32_t i = 0; (change = table_row(&diff->changes, i)); i++) {
		json_t *object = json_push(&writer->json, changes, json_object());
		json_put(&writer->json, object, "profile",
			 json_string(profile_pair_name(change->pair)));
		json_put(&writer->json, object, "frame", method_name_of(diff, change->method));
		fill_levels(writer, object, change->levels[SIDE_BEFORE], change->levels[SIDE_AFTER],
			    change->pair->unit);
		json_put(&writer->json, object, "margin", level_of(change->margin));
		json_put(&writer->json, object, "share", json_rounded(change->share));
		json_put(&writer->json, object, "severity",
			 json_string(severity_name(change->severity)));
		json_put(&writer->json, object, "remainder", json_boolean(change->is_remainder));
		json_put(&writer->json, object, "caller", method_name_of(diff, change->caller));
		json_put(&writer->json, object, "mostly_in",
			 method_name_of(diff, change->main_callee));
		if (change->retainer)
			json_put_text(&writer->json, object, "retainer", change->retainer);
		if (change->resource)
			json_put_text(&writer->json, object, "resource", change->resource);
	}
}

static void fill_compared_profiles(struct writer *writer, json_t *comparison,
				   const struct diff *diff)
{
	json_t *profiles = json_put(&writer->json, comparison, "profiles", json_object());
	for (const struct profile_pair *at = diff->pairs; at < diff->pairs + diff->pair_count; at++)
		fill_levels(writer,
			    json_put(&writer->json, profiles, profile_pair_name(at), json_object()),
			    at->whole.sides[SIDE_BEFORE].level, at->whole.sides[SIDE_AFTER].level,
			    at->unit);
	json_t *left_out = json_put(&writer->json, comparison, "not_compared", json_object());
	for (enum profile_kind kind = 0; kind < PROFILE_COUNT; kind++)
		if (diff->skip_reasons[kind])
			json_put(&writer->json, left_out, profile_name(kind),
				 json_string(diff->skip_reasons[kind]));
}

static void fill_comparison(struct writer *writer, json_t *comparison, const struct diff *diff)
{
	json_put(&writer->json, comparison, "severity", json_string(severity_name(diff->severity)));
	fill_compared_profiles(writer, comparison, diff);
	json_t *metrics = json_put(&writer->json, comparison, "figures", json_object());
	for (const struct metric_change *at = diff->metrics;
	     at < diff->metrics + diff->metric_count; at++) {
		json_t *object = json_put(&writer->json, metrics, at->key, json_object());
		fill_levels(writer, object, at->levels[SIDE_BEFORE], at->levels[SIDE_AFTER],
			    at->unit);
		json_put(&writer->json, object, "changed", json_boolean(at->has_changed));
		json_put(&writer->json, object, "severity",
			 json_string(severity_name(at->severity)));
	}
	json_t *findings = json_put(&writer->json, comparison, "findings", json_array());
	for (size_t i = 0; i < diff->finding_count; i++) {
		json_t *object = json_push(&writer->json, findings, json_object());
		json_put(&writer->json, object, "change",
			 json_string(finding_status_name(diff->findings[i].status)));
		fill_finding(writer, object, diff->findings[i].finding);
	}
}

/* The report on AFTER, with the changes and the report on BEFORE as further fields. */
int report_append_diff_json(const struct diff *diff, struct buffer *out, struct error *err)
{
	const struct json_extras extras = {.profile = PROFILE_COUNT};
	struct writer writer = {0};
	json_auto_t *root = json_object();
	fill_report(&writer, root, diff->verdicts[SIDE_AFTER], &extras);
	fill_changes(&writer, json_put(&writer.json, root, "changes", json_array()), diff);
	fill_comparison(&writer, json_put(&writer.json, root, "comparison", json_object()), diff);
	fill_report(&writer, json_put(&writer.json, root, "before", json_object()),
		    diff->verdicts[SIDE_BEFORE], &extras);
	return json_write_document(&writer.json, root, out, err);
}
