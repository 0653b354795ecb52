#include "core/model/capture_private.h"

#include "core/model/limits.h"

struct capture {
	struct model model;
	struct redaction redaction;
};

void raw_capture_init(struct raw_capture *raw)
{
	model_init(&raw->model);
}

void raw_capture_deinit(struct raw_capture *raw)
{
	model_deinit(&raw->model);
}

int capture_mark_redacted(struct raw_capture *raw, const struct redaction *redaction,
			  struct capture **capture, struct error *err)
{
	*capture = malloc(sizeof **capture);
	if (!*capture)
		return error_no_memory(err);
	**capture = (struct capture){.model = raw->model, .redaction = *redaction};
	model_init(&raw->model);
	return 0;
}

const struct model *capture_model(const struct capture *capture)
{
	return &capture->model;
}

const struct redaction *capture_redaction(const struct capture *capture)
{
	return &capture->redaction;
}

void capture_to_raw(struct capture *capture, struct raw_capture *raw)
{
	model_deinit(&raw->model);
	raw->model = capture->model;
	free(capture);
}

int capture_merge(struct merger *merger, struct capture **into, const struct capture *from,
		  struct error *err)
{
	if (*into) {
		struct redaction *redaction = &(*into)->redaction;
		redaction->applied &= from->redaction.applied;
		for (size_t kind = 0; kind < STRING_KIND_COUNT; kind++)
			redaction->changed[kind] += from->redaction.changed[kind];
	} else {
		AUTO_RAW_CAPTURE struct raw_capture empty;
		raw_capture_init(&empty);
		if (capture_mark_redacted(&empty, &from->redaction, into, err) < 0)
			return -1;
	}
	return merger_add(merger, &(*into)->model, &from->model, 0, err);
}

void capture_add_outcome(struct capture *capture, const char *collector, enum outcome_status status,
			 const char *message, const char *next)
{
	model_add_outcome(&capture->model, collector, status, message, next);
}

void capture_report_limits(struct capture *capture, const char *next)
{
	model_report_limits(&capture->model, OUTCOME_OK, next);
}

void capture_destroy(struct capture *capture)
{
	if (capture)
		model_deinit(&capture->model);
	free(capture);
}

void capture_cleanup(struct capture **capture)
{
	capture_destroy(*capture);
}
