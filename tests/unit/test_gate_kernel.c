/* Which kernel functions keep their names under the policy "external". */
#include "formats/pprof/pprof.h"
#include "proc/kernel_symbols.h"
#include "tests/unit/gate_helpers.h"

static const struct {
	const char *name, *module;
	bool is_kept;
} functions[] = {
	{"vfs_read", CORE_KERNEL_MODULE, true},
	{"sys_futex", NULL, true},
	{"sys_451", NULL, true},
	{"ep_poll", NULL, true},
	{"acmehsm_wait_reply", NULL, false},
	{"sys_acmehsm", NULL, false},
	{"acmehsm_read", "acmehsm", false},
};

static void check_external(struct raw_capture *raw)
{
	AUTO_CAPTURE struct capture *capture =
		gated_with_policy("{\"extends\": \"external\"}", raw);
	const struct model *model = capture_model(capture);
	assert_int_equal(model->samples.count, COUNT_OF(functions));
	AUTO_BUFFER struct buffer shape = {0};
	for (uint32_t row = 0; row < COUNT_OF(functions); row++) {
		const struct sample *sample = model_sample(model, row);
		int64_t i = sample->time_ns - 1;
		frame_id frame = model_stack(model, sample->stack)->frame;
		assert_string_equal(
			gated_shape(model_text(model, model_frame(model, frame)->name), &shape),
			functions[i].is_kept ? functions[i].name : "*");
	}
}

static void add_functions(struct raw_capture *raw)
{
	raw_capture_init(raw);
	struct model *model = &raw->model;
	model->profiles[PROFILE_CPU].taken = true;
	for (uint32_t i = 0; i < COUNT_OF(functions); i++) {
		frame_id frame =
			kernel_function_frame(model, functions[i].name, functions[i].module);
		model_add_sample(model,
				 &(struct sample){.time_ns = i + 1,
						  .weight = 1,
						  .count = 1,
						  .stack = model_push_frame(model, 0, frame)});
	}
}

static void only_the_core_kernel_keeps_its_names(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	add_functions(&raw);
	check_external(&raw);
}

static void a_stored_profile_gives_the_same(void **state)
{
	(void)state;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	add_functions(&raw);
	AUTO_CAPTURE struct capture *stored = gated(&raw, true);
	AUTO_BUFFER struct buffer file = {0};
	struct buffer_sink sink = sink_to_buffer(&file);
	struct error err;
	assert_int_equal(pprof_write(stored, NULL, PROFILE_CPU, &sink.sink, &err), 0);
	assert_int_equal(pprof_read(file.data, file.length, &raw, &err), 0);
	check_external(&raw);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_core_kernel_keeps_its_names),
		cmocka_unit_test(a_stored_profile_gives_the_same),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
