/* Helpers for the tests of redaction and of thread dumps. */
#ifndef JDIAG_TESTS_UNIT_GATE_HELPERS_H
#define JDIAG_TESTS_UNIT_GATE_HELPERS_H

#include "formats/threaddump/threaddump.h"
#include "policy/pseudonym.h"
#include "redact/gate.h"
#include "tests/unit/capture_builder.h"

/* Passes `raw` through the default policy, or through one that keeps everything. */
static inline struct capture *gated(struct raw_capture *raw, bool redact)
{
	AUTO_POLICY struct policy policy = {0};
	struct capture *capture = NULL;
	struct error err;
	assert_int_equal(policy_load(NULL, NULL, &policy, &err), 0);
	if (!redact)
		assert_int_equal(policy_keep_everything(&policy, &err), 0);
	assert_int_equal(gate_redact_once(raw, &policy, &capture, &err), 0);
	return capture;
}

/* Replaces `out` with the text, in which each pseudonym is a star. */
static inline const char *gated_shape(const char *text, struct buffer *out)
{
	buffer_truncate(out, 0);
	for (struct span rest = span_of(text); !span_is_empty(rest);)
		buffer_append_byte(out, pseudonym_take(&rest) ? '*' : (uint8_t)*rest.at++);
	return buffer_text(out);
}

/* `json` is a policy's text, or NULL for the default. */
static inline struct capture *gated_with_policy(const char *json, struct raw_capture *raw)
{
	AUTO_POLICY struct policy policy = {0};
	struct capture *capture = NULL;
	struct error err;
	json = json ? json : "{}";
	assert_int_equal(policy_parse(json, strlen(json), &policy, &err), 0);
	assert_int_equal(gate_redact_once(raw, &policy, &capture, &err), 0);
	return capture;
}

struct gated_example {
	const char *text;
	const char *shape; /* NULL if the text is kept */
};

/* All the texts are in one capture. */
static inline void gated_check_together(const char *policy, enum string_kind kind,
					const struct gated_example *examples, size_t count)
{
	struct raw_capture raw;
	raw_capture_init(&raw);
	string_id first = strings_count(&raw.model.strings);
	for (size_t i = 0; i < count; i++)
		assert_int_equal(model_intern(&raw.model, kind, examples[i].text), first + i);
	AUTO_CAPTURE struct capture *capture = gated_with_policy(policy, &raw);
	AUTO_BUFFER struct buffer shape = {0};
	for (uint32_t i = 0; i < count; i++)
		assert_string_equal(
			gated_shape(model_text(capture_model(capture), first + i), &shape),
			examples[i].shape ? examples[i].shape : examples[i].text);
}

static inline struct capture *gated_dump(const char *text, bool redact)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct error err;
	assert_int_equal(threaddump_parse(text, strlen(text), 0, &raw, &err), 0);
	return gated(&raw, redact);
}

/* Replaces `out` with the capture's first dump. */
static inline const char *gated_print(const struct capture *capture, struct buffer *out)
{
	struct buffer_sink sink = sink_to_buffer(out);
	struct error err;
	buffer_truncate(out, 0);
	assert_int_equal(threaddump_print(capture, 0, &sink.sink, &err), 0);
	return buffer_text(out);
}

static inline const char *gated_thread_name(const struct model *model, uint32_t index)
{
	thread_id thread = model_dump_thread(model, model_dump(model, 0), index)->thread;
	return model_text(model, model_thread(model, thread)->name);
}

#endif
