/* Scrubbing a scrubbed dump must succeed, and leave its heap as it is. */
#include "formats/histogram.h"
#include "formats/hprof/scrubber.h"
#include "tests/fuzz/redact_hook.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool scrub(const void *data, size_t size, struct buffer *out, struct buffer *heap)
{
	AUTO_BUFFER struct buffer front = {0}, postponed = {0};
	struct buffer_sink sinks[] = {sink_to_buffer(&front), sink_to_buffer(heap),
				      sink_to_buffer(out), sink_to_buffer(&postponed)};
	AUTO_HPROF_SCRUBBER struct hprof_scrubber scrubber;
	hprof_scrubber_init(&scrubber, &sinks[0].sink, &sinks[1].sink);
	scrubber.postponed = &sinks[3].sink;
	struct fd_source in = source_of(data, size, -1);
	struct error err;
	if (hprof_scrub(&scrubber, &in.source, &err) < 0)
		return false;
	in = source_of(postponed.data, postponed.length, -1);
	if (hprof_scrub_postponed(&scrubber, &in.source, &err) < 0)
		abort();
	in = source_of(front.data, front.length, -1);
	if (hprof_redact_metadata(&scrubber, &in.source, fuzz_redact_hook(), &sinks[2].sink, &err) <
	    0)
		abort();
	buffer_append(out, heap->data, heap->length);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_TABLE struct table rows = {0};
	histogram_parse(span_over(data, size), &raw, &rows, &(struct error){0});

	AUTO_BUFFER struct buffer once = {0};
	AUTO_BUFFER struct buffer twice = {0};
	AUTO_BUFFER struct buffer heap = {0};
	AUTO_BUFFER struct buffer again = {0};
	if (scrub(data, size, &once, &heap) &&
	    (!scrub(once.data, once.length, &twice, &again) || again.length != heap.length ||
	     memcmp(again.data, heap.data, heap.length) != 0))
		abort();
	return 0;
}
