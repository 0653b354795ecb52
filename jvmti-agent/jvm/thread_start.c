#include "jvmti-agent/jvm/thread_start.h"

#include "jvmti-agent/jvm/jvmti_calls.h"
#include "jvmti-agent/shared/emit.h"
#include "jvmti-agent/shared/os.h"

#define STEPS_MAX 8
#define LOCAL_REFERENCES 256
#define SEARCH_GAP_NS (20 * MILLISECOND)
#define ACC_STATIC 8

/* A search is slow. It waits longer if threads start so often that it would run all the time. */
#define BUSY_STARTS_PER_SEARCH 10
#define BUSY_SEARCH_GAP_NS (200 * MILLISECOND)

/* The fields that lead from a thread to its task, through the JDK's executors and wrappers. */
static const char *const task_fields[] = {"holder",   "task", "target", "firstTask",
					  "callable", "fn",   "this$0", "threadFactory"};

#define TASK_FIELD_COUNT (sizeof task_fields / sizeof *task_fields)

/* The field's index in task_fields, or TASK_FIELD_COUNT. */
static size_t rank_of(jclass class, jfieldID field)
{
	char *name, *type;
	jint modifiers = ACC_STATIC;
	if (!JVMTI(GetFieldName, class, field, &name, &type, NULL))
		return TASK_FIELD_COUNT;
	size_t rank = 0;
	while (rank < TASK_FIELD_COUNT && strcmp(task_fields[rank], name) != 0)
		rank++;
	bool is_reference = rank < TASK_FIELD_COUNT && *type == 'L' &&
			    JVMTI(GetFieldModifiers, class, field, &modifiers) &&
			    !(modifiers & ACC_STATIC);
	jvmti_free(name);
	jvmti_free(type);
	return is_reference ? rank : TASK_FIELD_COUNT;
}

/* Avoids GetFieldID, which would allocate an exception for each field that does not exist. */
static jobject follow_task_field(JNIEnv *jni, jobject object, jclass class)
{
	jobject best = NULL;
	size_t best_rank = TASK_FIELD_COUNT;
	for (; class; class = (*jni)->GetSuperclass(jni, class)) {
		jfieldID *fields;
		jint count;
		if (!JVMTI(GetClassFields, class, &count, &fields))
			break;
		for (jint i = 0; i < count; i++) {
			size_t rank = rank_of(class, fields[i]);
			jobject value = rank < best_rank
						? (*jni)->GetObjectField(jni, object, fields[i])
						: NULL;
			if (value) {
				best = value;
				best_rank = rank;
			}
		}
		jvmti_free(fields);
	}
	return best;
}

/*
 * Follows task_fields to the first class outside the JDK. Returns its signature, which the caller
 * frees, or NULL.
 */
static char *find_task(JNIEnv *jni, jobject object)
{
	for (int steps = 0; object && steps < STEPS_MAX; steps++) {
		jclass class = (*jni)->GetObjectClass(jni, object);
		jobject loader = NULL;
		char *signature;
		if (JVMTI(GetClassLoader, class, &loader) && loader)
			return JVMTI(GetClassSignature, class, &signature, NULL) ? signature : NULL;
		object = follow_task_field(jni, object, class);
	}
	return NULL;
}

void thread_start_report(struct agent_session *session, JNIEnv *jni, jthread thread, uint32_t tid)
{
	int64_t time_ns = agent_time_ns(session);
	uint32_t starts = ++session->starts_since_task_search;
	char *task = NULL;
	if (time_ns >= session->next_task_search_ns &&
	    (*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) == JNI_OK) {
		int64_t began_ns = os_own_cpu_ns();
		session->starts_since_task_search = 0;
		session->next_task_search_ns =
			time_ns +
			(starts > BUSY_STARTS_PER_SEARCH ? BUSY_SEARCH_GAP_NS : SEARCH_GAP_NS);
		task = find_task(jni, thread);
		(*jni)->PopLocalFrame(jni, NULL);
		session->governor.app_threads_ns += os_own_cpu_ns() - began_ns;
	}
	struct record_thread record = {
		.time_ns = time_ns, .tid = tid, .name_bytes = text_bytes(task)};
	const struct record_part parts[] = {{&record, sizeof record}, {task, record.name_bytes}};
	ring_write(&session->ring, RECORD_THREAD_START, parts, 2);
	jvmti_free(task);
}
