#include "watch/target_tracker.h"

#include <string.h>

#include "core/clock.h"

/* The time of the previous JVM's exit is known only to about this precision. */
#define EXIT_TIME_TOLERANCE_NS (2 * NS_PER_SECOND)

int target_tracker_init(struct target_tracker *tracker, const struct target_tracker_config *config,
			struct error *err)
{
	const char *selector = config->selector ? config->selector : "";
	bool is_name = selector[strspn(selector, "0123456789")] != 0;
	*tracker = (struct target_tracker){*config, .is_pid_selector = *selector && !is_name,
					   .name_part = is_name ? selector : NULL};
	return target_tracker_search(tracker, err);
}

void target_tracker_deinit(struct target_tracker *tracker)
{
	buffer_deinit(&tracker->main_class);
}

void target_tracker_update(struct target_tracker *tracker, const struct model *model,
			   int64_t now_ns)
{
	if (*model_fact_text(model, FACT_MAIN)) {
		buffer_truncate(&tracker->main_class, 0);
		buffer_append_text(&tracker->main_class, model_fact_text(model, FACT_MAIN));
	}
	tracker->uid = model_fact_number(model, FACT_UID, tracker->uid);
	tracker->last_seen_ns = now_ns;
}

/*
 * A JVM that was already running before the exit is another replica on the same host, not the
 * successor. The exception is the only JVM that matches a selector other than a pid.
 */
int target_tracker_choose_successor(const struct target_tracker *tracker, const struct model *names,
				    const struct table *jvms, int64_t now_ns)
{
	int64_t max_uptime_ns = now_ns - tracker->last_seen_ns + EXIT_TIME_TOLERANCE_NS;
	bool is_only_match = !tracker->is_pid_selector && jvms->count == 1;
	const struct discovered_jvm *jvm, *oldest = NULL;
	for (uint32_t i = 0; (jvm = table_row(jvms, i)); i++) {
		bool has_same_name =
			tracker->name_part || strcmp(model_text(names, jvm->main),
						     buffer_text(&tracker->main_class)) == 0;
		bool is_candidate = has_same_name && jvm->uid == tracker->uid &&
				    (jvm->uptime_ns < max_uptime_ns || is_only_match);
		if (is_candidate && (!oldest || jvm->uptime_ns > oldest->uptime_ns))
			oldest = jvm;
	}
	return oldest ? oldest->pid : 0;
}

static int search_successor(struct target_tracker *tracker, struct error *err)
{
	const char *part =
		tracker->name_part ? tracker->name_part : buffer_text(&tracker->main_class);
	if (!*part)
		return 0;
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_TABLE struct table jvms = {0};
	int64_t now_ns = clock_monotonic_ns();
	if (collect_discover_jvms(part, &raw, &jvms, err) < 0)
		return -1;
	tracker->pid = target_tracker_choose_successor(tracker, &raw.model, &jvms, now_ns);
	return 0;
}

int target_tracker_search(struct target_tracker *tracker, struct error *err)
{
	if (tracker->last_seen_ns)
		return search_successor(tracker, err);
	if (tracker->config.select_pid(tracker->config.context, &tracker->pid, err) == 0)
		return 0;
	return err->code == ERROR_GONE ? 0 : -1;
}
