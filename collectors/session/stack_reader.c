#include "collectors/session/stack_reader.h"

#include "core/clock.h"
#include "hotspot/call_sites.h"
#include "hotspot/self_check.h"

#define COMPILATIONS "sun.ci.totalCompiles"

#define MAPS_MIN_AGE_NS (2 * NS_PER_SECOND)

/* Compiled code cannot be freed, replaced and run again in less time than this. */
#define CODE_MAX_AGE_NS (100 * NS_PER_MS)

/* See call_sites.h. */
#define CALL_SITES_MAX_AGE_NS (2 * NS_PER_SECOND)

/* Redefining a class frees methods too, and nothing counts that. */
#define METHODS_MAX_AGE_NS (5 * NS_PER_SECOND)

void stack_reader_init(struct stack_reader *reader, struct target *target, struct model *model)
{
	*reader = (struct stack_reader){.target = target, .model = model};
}

void stack_reader_deinit(struct stack_reader *reader)
{
	unwinder_destroy(reader->unwinder);
	reader->unwinder = NULL;
	hotspot_deinit(&reader->vm);
}

bool stack_reader_can_walk(struct stack_reader *reader)
{
	/* Not cached while the memory cannot be read, because an agent may give access later. */
	struct target *target = reader->target;
	struct libraries *libraries = &target->libraries;
	struct library *jvm = libraries_at(libraries, target->jvm_library);
	if (reader->can_walk != TRISTATE_UNKNOWN || target->memory.fd < 0 || !jvm)
		return reader->can_walk == TRISTATE_YES;

	struct hotspot_source source = {
		.memory = &target->memory,
		.vmstructs = target_vmstructs(target),
		.model = reader->model,
		.major = target->version.major,
		.library = {jvm->start, jvm->end},
		.stub_list_at = libraries_find_symbol(libraries, jvm, "_ZN12StubCodeDesc5_listE"),
		.return_barrier_at = libraries_find_symbol(
			libraries, jvm, "_ZN12StubRoutines19_cont_returnBarrierE"),
		.loops_have_pc_descs =
			target_flag(target, "DebugNonSafepoints") == TRISTATE_YES ||
			target_flag(target, "UseCountedLoopSafepoints") == TRISTATE_YES,
	};
	bool fits = hotspot_init(&reader->vm, &source);
	if (fits && release_support(source.major) == RELEASE_UNTESTED)
		reader->failed_check = self_check_run(
			&source, perfdata_read_number(&target->perfdata, COMPILATIONS));
	reader->can_walk = fits && !reader->failed_check ? TRISTATE_YES : TRISTATE_NO;
	return reader->can_walk == TRISTATE_YES;
}

int stack_reader_explain(const struct stack_reader *reader, struct error *err)
{
	const char *unknown = reader->vm.layout.unknown;
	int major = reader->target->version.major;
	if (reader->can_walk == TRISTATE_UNKNOWN)
		return error_set(err, ERROR_UNSUPPORTED, "run `jdiag doctor` to see why",
				 "jdiag cannot read this JVM's memory");
	if (!major)
		error_set(err, ERROR_UNSUPPORTED, NULL, "its Java version is unknown");
	else if (release_support(major) == RELEASE_UNSUPPORTED)
		error_set(err, ERROR_UNSUPPORTED, NULL, "Java %d is too old", major);
	else if (!reader->target->vmstructs.entries.count)
		error_set(err, ERROR_UNSUPPORTED, NULL, "it has no VMStructs tables");
	else if (unknown)
		error_set(err, ERROR_UNSUPPORTED, NULL,
			  "this build of Java %d does not describe %.*s as others do", major,
			  (int)strcspn(unknown, "|"), unknown);
	else if (reader->failed_check)
		error_set(err, ERROR_UNSUPPORTED, NULL,
			  "in a self-check on Java %d, its %s could not be read", major,
			  reader->failed_check);
	else
		return error_set(err, ERROR_UNSUPPORTED, "try again in a few seconds",
				 "the JVM has not set up its code cache yet");
	error_prefix(err, "jdiag does not know this JVM's layout");
	return error_set_next(
		err, "this jdiag knows Java %d to %d; %s", release_oldest(), release_newest(),
		major > release_newest() ? "use a newer jdiag"
					 : "the JVM may still give a thread dump through attach");
}

static void clear_call_sites(struct stack_reader *reader)
{
	call_sites_clear(&reader->vm);
	reader->call_sites_cleared_ns = reader->code_checked_ns;
	reader->has_older_call_sites = false;
}

void stack_reader_refresh(struct stack_reader *reader)
{
	if (reader->can_walk != TRISTATE_YES)
		return;
	int64_t now_ns = clock_monotonic_ns();
	int64_t unloaded =
		perfdata_read_number(&reader->target->perfdata, "java.cls.unloadedClasses");
	bool unloading = unloaded < 0 || unloaded != reader->unloaded_classes ||
			 now_ns - reader->methods_checked_ns > METHODS_MAX_AGE_NS;
	if (unloading)
		reader->methods_checked_ns = now_ns;
	if (reader->code_checked_ns && unloaded != reader->unloaded_classes)
		reader->unloaded_ns = now_ns;
	reader->unloaded_classes = unloaded;
	if (!unloading && now_ns - reader->code_checked_ns < CODE_MAX_AGE_NS)
		return;

	/* Only a compilation can put new code at the address of old code. */
	int64_t compiled = perfdata_read_number(&reader->target->perfdata, COMPILATIONS);
	if (!unloading && compiled >= 0 && compiled == reader->compilations)
		return;
	reader->compilations = compiled;
	reader->code_checked_ns = now_ns;
	reader->has_older_call_sites = true;
	if (now_ns - reader->call_sites_cleared_ns > CALL_SITES_MAX_AGE_NS)
		clear_call_sites(reader);
	hotspot_refresh(&reader->vm, unloading);
}

bool stack_reader_has_unloaded(const struct stack_reader *reader, int64_t within_ns)
{
	return reader->unloaded_ns && clock_monotonic_ns() - reader->unloaded_ns < within_ns;
}

static bool is_generated(const struct stack_reader *reader, uint64_t pc)
{
	return reader->can_walk == TRISTATE_YES && hotspot_code_heap_of(&reader->vm, pc);
}

static void unwind(struct stack_reader *reader, struct frame_regs from,
		   struct unwind_result *unwound)
{
	struct libraries *libraries = &reader->target->libraries;
	unwound->end = UNWIND_FAILED;
	unwound->count = 0;
	if (!from.pc || is_generated(reader, from.pc))
		return;
	if (!libraries_at(libraries, from.pc) &&
	    clock_monotonic_ns() - reader->maps_read_ns > MAPS_MIN_AGE_NS) {
		target_refresh_maps(reader->target);
		reader->maps_read_ns = clock_monotonic_ns();
	}
	if (!reader->unwinder)
		reader->unwinder = unwinder_create(libraries);
	if (reader->unwinder)
		unwinder_run(reader->unwinder, reader->snapshot, from, unwound);
	for (size_t i = 0; i < unwound->count; i++)
		walk_push(&reader->walk,
			  libraries_frame(libraries, unwound->addresses[i], reader->model));
}

static void add_native_between(void *context, struct walk *walk, struct frame_regs from)
{
	(void)walk;
	struct unwind_result unwound;
	unwind(context, from, &unwound);
}

static void begin(struct stack_reader *reader, const struct snapshot *snapshot)
{
	struct walk *walk = &reader->walk;
	reader->snapshot = snapshot;
	walk->end = WALK_BROKEN;
	walk->count = walk->mounted_count = walk->monitor_count = 0;
}

void stack_reader_leaves(struct stack_reader *reader, const struct snapshot *snapshot)
{
	struct unwind_result top;
	begin(reader, snapshot);
	unwind(reader, snapshot->top, &top);
}

static void keep_java_frames(const struct model *model, struct walk *walk)
{
	size_t kept = 0, mounted = 0, monitor = 0;
	bool has_seen_java = false;
	for (size_t i = 0; i < walk->count; i++) {
		for (; monitor < walk->monitor_count && walk->monitors[monitor].depth <= i;
		     monitor++)
			walk->monitors[monitor].depth = (uint32_t)kept;
		/* Without add_native, other frames are only at the top. */
		if ((!has_seen_java || walk->add_native) &&
		    model_frame(model, walk->frames[i])->kind != FRAME_JAVA)
			continue;
		has_seen_java = true;
		walk->frames[kept++] = walk->frames[i];
		mounted += i < walk->mounted_count;
	}
	walk->count = kept;
	walk->mounted_count = mounted;
}

/* Unwinds the native frames from the snapshot's top, and then walks the Java frames. */
static void walk_from_top(struct stack_reader *reader, const struct snapshot *snapshot)
{
	struct unwind_result top;
	unwind(reader, snapshot->top, &top);
	if (top.end == UNWIND_AT_BASE && !snapshot->anchor.sp)
		reader->walk.end = WALK_COMPLETE;
	else if (reader->can_walk == TRISTATE_YES)
		walk_stack(&reader->vm, snapshot,
			   top.end == UNWIND_LEFT_LIBRARIES ? &top.generated_caller : NULL,
			   &reader->walk);
}

/* Native code calls a few stubs: JNI's fast field getters, or the flush of the instruction cache.
 */
static void walk_from_calling_library(struct stack_reader *reader, const struct snapshot *snapshot)
{
	struct frame_regs caller;
	if (!arch_caller_of_frameless(snapshot, &caller) ||
	    !libraries_at(&reader->target->libraries, caller.pc))
		return;
	struct snapshot in_library = snapshot_from_frame(snapshot, caller);
	walk_from_top(reader, &in_library);
}

static bool has_only_a_stub(const struct stack_reader *reader)
{
	const struct walk *walk = &reader->walk;
	return walk->end == WALK_BROKEN && walk->count == 1 &&
	       model_frame(reader->model, walk->frames[0])->kind == FRAME_STUB;
}

void stack_reader_walk(struct stack_reader *reader, const struct snapshot *snapshot,
		       unsigned options)
{
	struct walk *walk = &reader->walk;
	begin(reader, snapshot);
	walk->wants_monitors = options & WALK_MONITORS;
	walk->add_native = options & WALK_NATIVE_BETWEEN ? add_native_between : NULL;
	walk->context = reader;
	walk_from_top(reader, snapshot);
	if (walk->end == WALK_BROKEN && reader->has_older_call_sites && snapshot->stack_bytes) {
		clear_call_sites(reader);
		begin(reader, snapshot);
		walk_from_top(reader, snapshot);
	}
	if (has_only_a_stub(reader))
		walk_from_calling_library(reader, snapshot);
	if (options & WALK_JAVA_ONLY)
		keep_java_frames(reader->model, walk);
}

void stack_reader_keep_carrier(struct stack_reader *reader, bool is_in_system_call)
{
	struct walk *walk = &reader->walk;
	size_t dropped = is_in_system_call ? 0 : walk->mounted_count;
	walk->count -= dropped;
	memmove(walk->frames, walk->frames + dropped, walk->count * sizeof *walk->frames);
	walk->mounted_count = 0;
}

stack_id stack_reader_part(struct stack_reader *reader, stack_id root, size_t from, size_t to)
{
	return model_intern_stack(reader->model, root, reader->walk.frames + from, to - from);
}

static stack_id root_of_walk(struct stack_reader *reader, const char *reason)
{
	const struct walk *walk = &reader->walk;
	if (walk->end == WALK_BROKEN)
		return model_broken_root(reader->model, reason);
	bool is_truncated =
		walk->mounted_count ? walk->mounted_truncated : walk->end == WALK_TRUNCATED;
	return is_truncated ? model_truncated_root(reader->model) : 0;
}

static size_t top_stack_depth(const struct walk *walk)
{
	return walk->mounted_count ? walk->mounted_count : walk->count;
}

stack_id stack_reader_stack(struct stack_reader *reader, const char *reason)
{
	return stack_reader_part(reader, root_of_walk(reader, reason), 0,
				 top_stack_depth(&reader->walk));
}

stack_id stack_reader_dump_stack(struct stack_reader *reader, const char *reason)
{
	return model_intern_dump_stack(reader->model, root_of_walk(reader, reason),
				       reader->walk.frames, top_stack_depth(&reader->walk));
}
