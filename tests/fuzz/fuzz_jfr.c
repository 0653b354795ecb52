/* Whatever is rewritten or exported must read back. */
#include "core/model/capture_private.h"
#include "formats/jfr/jfr.h"
#include "tests/fuzz/redact_hook.h"

#define MAX_EXPORTED 10000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static int import(const void *data, size_t size, struct raw_capture *raw, struct error *err)
{
	struct fd_source in = source_of(data, size, -1);
	struct jfr_import *import = NULL;
	bool failed = jfr_import_create(raw, &(struct jfr_import_options){.only_stacks = size % 2},
					&import, err) < 0 ||
		      jfr_import_add(import, &in.source, err) < 0 ||
		      jfr_import_finish(import, err) < 0;
	jfr_import_destroy(import);
	return -failed;
}

static int rewrite(const void *data, size_t size, struct buffer *out, struct error *err)
{
	struct fd_source in = source_of(data, size, -1);
	struct buffer_sink sink = sink_to_buffer(out);
	return jfr_rewrite(&in.source, fuzz_redact_hook(), &sink.sink, &(struct jfr_stats){0}, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct error err;
	AUTO_BUFFER struct buffer once = {0};
	AUTO_BUFFER struct buffer out = {0};
	if (rewrite(data, size, &once, &err) == 0 &&
	    rewrite(once.data, once.length, &out, &err) < 0)
		abort();

	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_CAPTURE struct capture *capture = NULL;
	if (import(data, size, &raw, &err) < 0 ||
	    capture_mark_redacted(&raw, &(struct redaction){0}, &capture, &err) < 0)
		return 0;
	const struct model *model = capture_model(capture);
	uint64_t count = 0;
	for (uint32_t i = 0; i < model->samples.count; i++)
		count += model_sample(model, i)->count;
	buffer_truncate(&out, 0);
	struct buffer_sink sink = sink_to_buffer(&out);
	if (count <= MAX_EXPORTED &&
	    (jfr_export(capture, &model->samples, PROFILE_COUNT, &sink.sink, &err) < 0 ||
	     import(out.data, out.length, &raw, &err) < 0))
		abort();
	return 0;
}
