#include "collectors/session/facts.h"

#include <string.h>
#include <sys/utsname.h>

#include "core/model/jvm_condition.h"

void facts_append_main(const struct target *target, struct buffer *out)
{
	const struct buffer *main = &target->command_line.main;
	const char *command = perfdata_text(&target->perfdata, "sun.rt.javaCommand");
	if (main->length)
		buffer_append(out, main->data, main->length);
	else
		buffer_append(out, command, strcspn(command, " ")); /* its arguments follow */
}

const char *facts_java_version(const struct target *target, char text[JAVA_VERSION_TEXT_BYTES])
{
	if (target->runtime == RUNTIME_OPENJ9)
		return "OpenJ9";
	const char *stated = perfdata_text(&target->perfdata, "java.property.java.version");
	return *stated || !target->version.major ? stated
						 : java_version_format(target->version, text);
}

/* HotSpot's own list also has the options from files and from the environment. */
static bool record_options_from_memory(struct target *target, struct model *model)
{
	const struct vmstructs *vmstructs = target_vmstructs(target);
	struct memory *memory = &target->memory;
	uint64_t list =
		memory_word(memory, vmstructs_value(vmstructs, "Arguments::_jvm_args_array"));
	uint64_t count =
		memory_number(memory, vmstructs_value(vmstructs, "Arguments::_num_jvm_args"), 4);
	char option[STRING_MAX_BYTES];
	for (uint64_t i = 0; list && i < count && i < FACTS_MAX_ROWS / 2; i++)
		if (memory_read_constant_text(memory, memory_word(memory, list + 8 * i), option,
					      sizeof option))
			model_set_text(model, FACT_JVM_ARGUMENTS, option);
	return list != 0;
}

/* The counter that lists them is unsafe: it joins them with spaces, and a secret can contain one.
 */
static void record_options(struct target *target, struct model *model)
{
	if (target->vmstructs.entries.count && record_options_from_memory(target, model))
		return;
	const struct command_line *line = &target->command_line;
	for (const char *option = NULL; (option = command_line_next(line, option));)
		model_set_text(model, FACT_JVM_ARGUMENTS, option);
}

static void record_heap_limit(struct target *target, struct model *model)
{
	uint64_t bytes = memory_word(
		&target->memory,
		vmstructs_flag_address(&target->vmstructs, &target->memory, "MaxHeapSize"));
	if (bytes && bytes <= INT64_MAX)
		model_set_number(model, FACT_HEAP_MAX, (int64_t)bytes);
}

static void record_flag(struct target *target, const char *name, enum fact_id id,
			struct model *model)
{
	enum tristate value = target_flag(target, name);
	if (value != TRISTATE_UNKNOWN)
		model_set_number(model, id, value == TRISTATE_YES);
}

void facts_record_precision(struct target *target, struct model *model)
{
	record_flag(target, "DebugNonSafepoints", FACT_DEBUG_NON_SAFEPOINTS, model);
	record_flag(target, "UseCountedLoopSafepoints", FACT_LOOP_SAFEPOINTS, model);
}

static void record_machine(const struct target *target, struct model *model)
{
	struct utsname machine;
	if (uname(&machine) == 0) {
		model_set_text(model, FACT_HOST, machine.nodename);
		model_set_text(model, FACT_KERNEL, machine.release);
	}
	model_set_number(model, FACT_CPUS, target->status.cpus);

	const struct cgroup *cgroup = &target->cgroup;
	if (cgroup->version)
		model_set_number(model, FACT_CGROUP_VERSION, cgroup->version);
	if (cgroup->millicores)
		model_set_number(model, FACT_CPU_LIMIT, cgroup->millicores);
	if (cgroup->memory_limit_bytes)
		model_set_number(model, FACT_MEMORY_LIMIT, cgroup->memory_limit_bytes);
	if (cgroup->memory.tightest)
		model_set_number(model, FACT_MEMORY_LIMIT_SHARED, true);
}

void facts_record(struct target *target, struct model *model)
{
	model_set_number(model, FACT_PID, target->pid);
	model_set_number(model, FACT_NAMESPACE_PID, target->status.namespace_pid);
	model_set_number(model, FACT_UID, target->status.uid);
	model_set_number(model, FACT_GID, target->status.gid);
	model_set_number(model, FACT_THREADS, target->stat.threads);
	model_set_number(model, FACT_UPTIME_NS, target->stat.age_ns);

	char version[JAVA_VERSION_TEXT_BYTES];
	AUTO_BUFFER struct buffer main = {0};
	facts_append_main(target, &main);
	const struct mapped_file *library = maps_find_library(&target->maps, "libjvm.so");
	model_set_text(model, FACT_JAVA_VERSION, facts_java_version(target, version));
	model_set_text(model, FACT_VM_NAME, target->vm_name);
	model_set_text(model, FACT_VM_VERSION, target->vm_version);
	model_set_text(model, FACT_JVM_LIBRARY, library ? library->path : NULL);
	model_set_text(model, FACT_MAIN, buffer_text(&main));
	record_options(target, model);
	record_heap_limit(target, model);
	facts_record_precision(target, model);
	record_machine(target, model);
}

void facts_record_condition(const struct target_probe *probe, struct model *model)
{
	if (probe->stopped || probe->starting)
		model_set_jvm_condition(model, probe->stopped ? JVM_CONDITION_STOPPED
							      : JVM_CONDITION_STARTING);
}
