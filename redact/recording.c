#include "redact/recording.h"

#include "core/gzip.h"

int recording_redact(struct source *recording, struct gate *gate, bool is_gzipped, struct sink *out,
		     struct jfr_stats *stats, struct error *err)
{
	if (!is_gzipped)
		return jfr_rewrite(recording, &gate->redact_hook, out, stats, err);
	AUTO_GZIP_SINK struct gzip_sink gzip = {0};
	gzip_sink_init(&gzip, out);
	if (jfr_rewrite(recording, &gate->redact_hook, &gzip.sink, stats, err) < 0)
		return -1;
	return gzip_sink_finish(&gzip, err);
}

static void redact_in_place(struct buffer *recording, struct gate *gate, struct model *model)
{
	AUTO_BUFFER struct buffer original = buffer_take(recording);
	struct fd_source source = source_of(original.data, original.length, -1);
	struct buffer_sink out = sink_to_buffer(recording);
	struct error err;
	if (recording_redact(&source.source, gate, true, &out.sink, &(struct jfr_stats){0}, &err) ==
	    0)
		return;
	buffer_deinit(recording);
	error_prefix(&err, "the recording was left out, because it could not be redacted");
	model_add_outcome(model, "jfr", OUTCOME_PARTIAL, err.message, NULL);
}

int recording_redact_with_capture(struct buffer *recording, struct raw_capture *raw,
				  const struct policy *policy, struct capture **capture,
				  struct error *err)
{
	AUTO_GATE struct gate gate;
	gate_init(&gate, policy);
	if (gate_learn(&gate, raw, err) < 0)
		return -1;
	if (recording->length)
		redact_in_place(recording, &gate, &raw->model);
	return gate_redact(&gate, raw, capture, err);
}
