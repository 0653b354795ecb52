/* The agent's stream of records, from a JVM whose memory and libraries cannot be read. */
#include "collectors/agent/samples.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void feed(struct samples *samples, struct cursor rest)
{
	struct record_header header;
	for (struct cursor peek = rest; cursor_copy(&peek, &header, sizeof header); peek = rest) {
		if (header.bytes < sizeof header || header.bytes > rest.left)
			return;
		struct cursor record = cursor_split(&rest, header.bytes);
		samples_add(samples, header.type, &record);
	}
}

static void check_samples(const struct model *model)
{
	const struct sample *sample;
	for (uint32_t i = 0; (sample = table_row(&model->samples, i)); i++)
		if (sample->weight < 0 || sample->time_ns < 0 ||
		    sample->time_ns + sample->span_ns > NS_PER_SECOND ||
		    (sample->stack && sample->stack >= model_stack_count(model)))
			abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	struct run run = {.request = &(struct collect_request){0},
			  .raw = &raw,
			  .model = &raw.model,
			  .target.proc_fd = -1};
	memory_init(&run.target.memory, -1);
	virtual_waits_init(&run.virtual_waits);
	stack_reader_init(&run.stacks, &run.target, run.model);

	struct samples samples;
	samples_init(&samples, &run);
	samples.fills_gaps = samples.infers_starts = true;
	for (int event = 0; event < EVENT_COUNT; event++)
		samples.limit_ns[event] = NS_PER_SECOND;
	feed(&samples, cursor_over(data, size));
	samples_complete(&samples, NS_PER_SECOND);
	check_samples(run.model);

	samples_deinit(&samples);
	table_deinit(&run.names);
	table_deinit(&run.running);
	virtual_waits_deinit(&run.virtual_waits);
	stack_reader_deinit(&run.stacks);
	memory_deinit(&run.target.memory);
	return 0;
}
