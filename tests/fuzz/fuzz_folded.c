/* Whatever is read is written again with no control character. */
#include "formats/folded/folded.h"

#include "core/model/capture_private.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_CAPTURE struct capture *capture = NULL;
	struct error err;
	struct span text = span_over(data, size);
	if (!folded_recognise(text) || folded_read(text, PROFILE_ALLOC, &raw, &err) < 0 ||
	    capture_mark_redacted(&raw, &(struct redaction){0}, &capture, &err) < 0)
		return 0;

	const struct folded_options options = {.profile = PROFILE_ALLOC, .by_thread = true};
	AUTO_BUFFER struct buffer out = {0};
	struct buffer_sink sink = sink_to_buffer(&out);
	if (folded_write(capture, NULL, &options, &sink.sink, &err) < 0)
		abort();
	for (size_t at = 0; at < out.length; at++)
		if (out.data[at] < ' ' && out.data[at] != '\n')
			abort();
	return 0;
}
