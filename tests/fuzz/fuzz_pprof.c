/* Whatever is read must also survive both writers, and our own pprof must read back. */
#include "core/model/capture_private.h"
#include "formats/folded/folded.h"
#include "formats/pprof/pprof.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_CAPTURE struct capture *capture = NULL;
	struct error err;
	if (pprof_import(data, size, PROFILE_CPU, &raw, &err) < 0 || !raw.model.samples.count ||
	    capture_mark_redacted(&raw, &(struct redaction){0}, &capture, &err) < 0)
		return 0;

	const struct model *model = capture_model(capture);
	struct folded_options options = {.profile = model_sample(model, 0)->profile,
					 .by_thread = true};
	uint32_t count = 0;
	for (uint32_t i = 0; i < model->samples.count; i++)
		count += model_sample(model, i)->profile == options.profile;
	AUTO_BUFFER struct buffer out = {0};
	struct buffer_sink sink = sink_to_buffer(&out);
	if (pprof_write(capture, NULL, options.profile, &sink.sink, &err) < 0 ||
	    pprof_read(out.data, out.length, &raw, &err) < 0 || raw.model.samples.count != count ||
	    folded_write(capture, NULL, &options, &sink.sink, &err) < 0)
		abort();
	return 0;
}
