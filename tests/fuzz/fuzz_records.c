/* The agent's stream of records, from a JVM whose memory and libraries cannot be read. */
#include "collectors/agent/cpu_time.h"
#include "collectors/agent/samples.h"
#include "collectors/waits/figures.h"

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
	struct capture_session session = {.request = &(struct collect_request){0},
					  .raw = &raw,
					  .model = &raw.model,
					  .target.proc_fd = -1};
	memory_init(&session.target.memory, -1);
	vthread_waits_init(&session.vthread_waits);
	wait_log_init(&session.waits);
	stack_reader_init(&session.stacks, &session.target, session.model);

	struct samples samples;
	samples_init(&samples, &session);
	samples.wall_reuses_cpu_stack = samples.infers_thread_starts = true;
	for (int event = 0; event < EVENT_COUNT; event++)
		samples.limit_ns[event] = NS_PER_SECOND;
	feed(&samples, cursor_over(data, size));
	cpu_time_add_missed_by_ticks(&samples, (int64_t)size * NS_PER_MS);
	samples_complete(&samples, NS_PER_SECOND);
	wait_figures_complete(&session.waits, session.model);
	check_samples(session.model);

	samples_deinit(&samples);
	table_deinit(&session.names);
	table_deinit(&session.running);
	vthread_waits_deinit(&session.vthread_waits);
	wait_log_deinit(&session.waits);
	stack_reader_deinit(&session.stacks);
	memory_deinit(&session.target.memory);
	return 0;
}
