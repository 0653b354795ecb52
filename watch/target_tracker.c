#include "watch/target_tracker.h"

#include "cli/select_jvm.h"
#include "core/clock.h"

#define DOUBT_NS (2 * NS_PER_SECOND) /* about when the last one ended */

int target_tracker_init(struct target_tracker *tracker, struct invocation *call, struct error *err)
{
	const struct text_list *operands = &call->options->operands;
	const char *word = operands->count ? operands->words[0] : "";
	const char *part = word[strspn(word, "0123456789")] ? word : NULL;
	*tracker = (struct target_tracker){.is_named = part || !*word, .part = part};
	return target_tracker_search(tracker, call, err);
}

void target_tracker_deinit(struct target_tracker *tracker)
{
	buffer_deinit(&tracker->main);
}

void target_tracker_note(struct target_tracker *tracker, const struct model *model, int64_t now_ns)
{
	if (*model_fact_text(model, FACT_MAIN)) {
		buffer_truncate(&tracker->main, 0);
		buffer_append_text(&tracker->main, model_fact_text(model, FACT_MAIN));
	}
	tracker->uid = model_fact_number(model, FACT_UID, tracker->uid);
	tracker->seen_ns = now_ns;
}

/* Of several replicas on one host, only one that is new can be meant. */
static int search_successor(struct target_tracker *tracker, struct error *err)
{
	AUTO_RAW_CAPTURE struct raw_capture raw;
	raw_capture_init(&raw);
	AUTO_TABLE struct table jvms = {0};
	const char *part = tracker->part ? tracker->part : buffer_text(&tracker->main);
	if (!*part)
		return 0;
	int64_t gone_ns = clock_monotonic_ns() - tracker->seen_ns;
	if (collect_discover_jvms(part, &raw, &jvms, err) < 0)
		return -1;
	const struct discovered_jvm *jvm, *oldest = NULL;
	for (uint32_t i = 0; (jvm = table_row(&jvms, i)); i++) {
		bool is_alike =
			jvm->uid == tracker->uid &&
			(tracker->part || strcmp(model_text(&raw.model, jvm->main), part) == 0);
		bool is_new = jvm->uptime_ns < gone_ns + DOUBT_NS ||
			      (tracker->is_named && jvms.count == 1);
		if (is_alike && is_new && (!oldest || jvm->uptime_ns > oldest->uptime_ns))
			oldest = jvm;
	}
	tracker->pid = oldest ? oldest->pid : 0;
	return 0;
}

int target_tracker_search(struct target_tracker *tracker, struct invocation *call,
			  struct error *err)
{
	if (tracker->seen_ns)
		return search_successor(tracker, err);
	if (select_jvm(call->options, &call->policy, call->console, &tracker->pid, err) == 0)
		return 0;
	return err->code == ERROR_GONE ? 0 : -1;
}
