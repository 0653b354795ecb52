#include "report/json.h"

#include <string.h>

#include "core/clock.h"
#include "core/text.h"
#include "report/json/writer.h"
#include "report/text/frame_text.h"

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
		if (!profile->taken ||
		    (only == PROFILE_COUNT ? !profile_kinds[kind].is_primary : kind != only))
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
		struct dump_census census = view_dump_census(writer->view, dump);
		json_t *object = json_push(&writer->json, dumps, json_object());
		json_put(&writer->json, object, "threads", json_integer(census.threads));
		json_t *states = json_put(&writer->json, object, "states", json_object());
		for (enum thread_state state = STATE_UNKNOWN + 1; state < STATE_COUNT; state++)
			if (census.states[state])
				json_put(&writer->json, states, thread_state_name(state),
					 json_integer(census.states[state]));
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

void writer_fill_finding(struct writer *writer, json_t *object, const struct finding *finding)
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
	json_put(&writer->json, object, "state", json_string(regime_name(verdict->regime)));
	json_put(&writer->json, object, "working_threads",
		 verdict->study.is_scaled ? json_rounded(verdict->study.working) : json_null());
	json_put(&writer->json, object, "may_undercount_allocation",
		 json_boolean(verdict->study.load.may_undercount_allocation));
	json_t *unseen = json_put(&writer->json, object, "not_seen", json_array());
	json_t *unchecked = json_put(&writer->json, object, "not_checked", json_object());
	for (size_t i = 0; i < verdict->check_count; i++) {
		const struct check *check = &verdict->checks[i];
		if (check->obstacle)
			json_put(&writer->json, unchecked, check->name,
				 json_string(check->obstacle));
		else if (!check->has_found)
			json_push(&writer->json, unseen, json_string(check->name));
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

static void fill_head(struct writer *writer, json_t *root)
{
	json_put(&writer->json, root, "format", json_integer(REPORT_JSON_FORMAT));
	fill_capture(writer, json_put(&writer->json, root, "capture", json_object()));
	fill_facts(writer, json_put(&writer->json, root, "target", json_object()), "target");
}

void writer_fill_report(struct writer *writer, json_t *root, const struct verdict *verdict,
			const struct json_extras *extras)
{
	writer->view = verdict->study.view;
	writer->model = &writer->view->model;
	fill_head(writer, root);
	if (model_fact(writer->model, FACT_POD))
		fill_facts(writer, json_put(&writer->json, root, "kubernetes", json_object()),
			   "kubernetes");
	if (model_fact(writer->model, FACT_TRIGGER))
		fill_facts(writer, json_put(&writer->json, root, "watch", json_object()), "watch");
	if (verdict->fleet)
		writer_fill_fleet(writer, json_put(&writer->json, root, "fleet", json_object()),
				  verdict->fleet);
	fill_profiles(writer, json_put(&writer->json, root, "profiles", json_object()),
		      extras->profile);
	fill_dumps(writer, json_put(&writer->json, root, "dumps", json_array()),
		   extras->thread_lists);
	fill_verdict(writer, json_put(&writer->json, root, "verdict", json_object()), verdict);
	json_t *findings = json_put(&writer->json, root, "findings", json_array());
	for (size_t i = 0; i < verdict->finding_count; i++)
		writer_fill_finding(writer, json_push(&writer->json, findings, json_object()),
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
	writer_fill_report(&writer, root, verdict, extras);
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
