#include "jvmti-agent/jvm/methods.h"

#include <stdlib.h>

#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/shared/os.h"

#define METHODS_MAX (1U << 19)
#define INDEX_FIRST_SIZE 8192

/*
 * Up to JDK 25, HotSpot never frees a jmethodID, so a JVM that keeps generating classes would grow
 * for as long as it is sampled. So at most this many classes loaded during captures get ids in the
 * JVM's lifetime. After that, the CLI's stack walker reads the stacks for which AsyncGetCallTrace
 * finds no ids.
 */
#define CLASSES_WITH_IDS_MAX 20000

struct methods {
	/* The control thread appends to `seen`, and the worker resolves its entries in order. */
	_Atomic uint32_t seen_count;
	_Atomic uint32_t resolved_count;
	uint32_t index_size;

	/* The classes loaded before the capture. The worker creates their ids in batches. */
	jclass *classes;
	jint class_count;
	jint done_class_count;

	uint64_t seen[METHODS_MAX];
	uint32_t index[2 * METHODS_MAX]; /* a hash table over `seen`; control thread only */
};

struct methods *methods_create(void)
{
	struct methods *methods = os_map(sizeof *methods);
	if (methods)
		methods->index_size = INDEX_FIRST_SIZE;
	return methods;
}

void methods_destroy(struct methods *methods)
{
	os_unmap(methods, sizeof *methods);
}

/* Returns the method's entry: its position in `seen` plus one, or 0 if it is not there yet. */
static uint32_t *index_entry(struct methods *methods, uint64_t method)
{
	for (uint64_t at = method * UINT64_C(0x9e3779b97f4a7c15) >> 32;; at++) {
		uint32_t *entry = &methods->index[at & (methods->index_size - 1)];
		if (!*entry || methods->seen[*entry - 1] == method)
			return entry;
	}
}

static bool add_id(struct methods *methods, uint64_t method)
{
	uint32_t count = methods->seen_count;
	if (!method || count == METHODS_MAX || *index_entry(methods, method))
		return false;

	/* The index grows in place, so that a small application touches few pages. */
	if (count == methods->index_size / 2) {
		memset(methods->index, 0, methods->index_size * sizeof *methods->index);
		methods->index_size *= 2;
		for (uint32_t i = 0; i < count; i++)
			*index_entry(methods, methods->seen[i]) = i + 1;
	}
	methods->seen[count] = method;
	*index_entry(methods, method) = count + 1;
	methods->seen_count = count + 1;
	return true;
}

bool methods_collect_ids(struct agent_session *session, const struct record_header *record)
{
	const struct record_sample *sample = (const void *)record;
	const struct record_dump_thread *dumped = (const void *)record;
	const struct protocol_frame *frames = NULL;
	size_t count = 0;
	if (record->type == RECORD_SAMPLE) {
		frames = (const void *)(sample + 1);
		count = sample->frame_count;
	} else if (record->type == RECORD_DUMP_THREAD) {
		frames = (const void *)(dumped + 1);
		count = dumped->frame_count;
	}

	/* A JVM that has generated this many classes is also unloading them. */
	if (record->type == RECORD_SAMPLE && sample->failure == FAILURE_NO_METHOD_ID &&
	    agent.classes_with_ids >= CLASSES_WITH_IDS_MAX)
		session->flushes_fast = true;

	bool any = false;
	for (size_t i = 0; session->config.resolves_methods && i < count; i++)
		any |= add_id(session->methods, frames[i].method);
	return any;
}

/* Returns the method's line number table, which the caller frees, or NULL. */
static struct protocol_line *read_lines(jmethodID method, uint16_t *count)
{
	jvmtiLineNumberEntry *entries;
	jint entry_count;
	if (!JVMTI(GetLineNumberTable, method, &entry_count, &entries))
		return NULL;
	if (entry_count > PROTOCOL_MAX_LINES)
		entry_count = PROTOCOL_MAX_LINES;
	struct protocol_line *lines = malloc((size_t)entry_count * sizeof *lines + 1);
	for (jint i = 0; lines && i < entry_count; i++)
		lines[(*count)++] = (struct protocol_line){(uint16_t)entries[i].start_location,
							   (uint16_t)entries[i].line_number};
	jvmti_free(entries);
	return lines;
}

/* Returns false if the ring is full and the method must be tried again. */
static bool resolve_method(struct agent_session *session, JNIEnv *jni, jmethodID method)
{
	/*
	 * The first call can crash on a stale id (JDK-8339725), so the CLI sets resolves_methods
	 * only for JDK builds with that fix. The local reference then keeps the class loaded.
	 */
	jclass class;
	if (!JVMTI(GetMethodDeclaringClass, method, &class)) {
		session->flushes_fast = true;
		return true;
	}
	char *class_name = NULL, *method_name = NULL, *file = NULL;
	bool done = true;
	if (JVMTI(GetClassSignature, class, &class_name, NULL) &&
	    JVMTI(GetMethodName, method, &method_name, NULL, NULL)) {
		if (!JVMTI(GetSourceFileName, class, &file))
			file = NULL;
		struct record_method record = {.method = (uintptr_t)method,
					       .class_bytes = text_bytes(class_name),
					       .name_bytes = text_bytes(method_name),
					       .file_bytes = text_bytes(file)};
		struct protocol_line *lines = read_lines(method, &record.line_count);
		const struct record_part parts[] = {
			{&record, sizeof record},
			{lines, record.line_count * sizeof *lines},
			{class_name, record.class_bytes},
			{method_name, record.name_bytes},
			{file, record.file_bytes},
		};
		done = ring_write(&session->ring, RECORD_METHOD, parts, 5);
		free(lines);
	}
	jvmti_free(class_name);
	jvmti_free(method_name);
	jvmti_free(file);
	(*jni)->DeleteLocalRef(jni, class);
	return done;
}

void methods_resolve_pending(struct agent_session *session, JNIEnv *jni)
{
	struct methods *methods = session->methods;
	while (methods->resolved_count < methods->seen_count && !agent.vm_dead &&
	       resolve_method(session, jni, (jmethodID)methods->seen[methods->resolved_count]))
		methods->resolved_count++;
}

bool methods_resolve_up_to(struct agent_session *session, JNIEnv *jni, uint64_t written)
{
	bool all_collected = session->ring.tail >= written;
	methods_resolve_pending(session, jni);
	return all_collected && session->methods->resolved_count == session->methods->seen_count;
}

static void create_ids(jclass class)
{
	jmethodID *ids;
	jint count;
	if (JVMTI(GetClassMethods, class, &count, &ids))
		jvmti_free(ids);
}

void methods_begin_ids(struct methods *methods)
{
	/* AsyncGetCallTrace refuses to work unless ClassLoad is on and has a callback. */
	jvmti_set_event(JVMTI_EVENT_CLASS_LOAD, true);
	if (agent.classes_with_ids < CLASSES_WITH_IDS_MAX)
		jvmti_set_event(JVMTI_EVENT_CLASS_PREPARE, true);
	if (!JVMTI(GetLoadedClasses, &methods->class_count, &methods->classes))
		methods->class_count = 0;
}

bool methods_create_ids(struct methods *methods, JNIEnv *jni, int64_t until_ns)
{
	bool may_create = agent.classes_with_ids < CLASSES_WITH_IDS_MAX;
	while (methods->done_class_count < methods->class_count && os_now_ns() < until_ns) {
		jclass class = methods->classes[methods->done_class_count++];
		if (may_create)
			create_ids(class);
		(*jni)->DeleteLocalRef(jni, class);
	}
	return methods->done_class_count == methods->class_count;
}

void methods_end_ids(struct methods *methods, JNIEnv *jni)
{
	jvmti_set_event(JVMTI_EVENT_CLASS_PREPARE, false);
	jvmti_set_event(JVMTI_EVENT_CLASS_LOAD, false);
	while (methods->done_class_count < methods->class_count)
		(*jni)->DeleteLocalRef(jni, methods->classes[methods->done_class_count++]);
	jvmti_free(methods->classes);
	methods->classes = NULL;
}

void JNICALL methods_on_class_load(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
	(void)jvmti, (void)jni, (void)thread, (void)class;
}

void JNICALL methods_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
	(void)jvmti, (void)jni, (void)thread;
	if (agent.classes_with_ids < CLASSES_WITH_IDS_MAX) {
		agent.classes_with_ids++;
		create_ids(class);
	}
}
