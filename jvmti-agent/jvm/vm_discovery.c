#include "jvmti-agent/jvm/vm_discovery.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#define ABSENT UINTPTR_MAX

/* More than enough for the C library's frames that start a thread. */
#define THREAD_START_BYTES 512

/* gHotSpotVMStructs, and the offsets of the fields of its entries. */
struct field_table {
	const char *entries;
	uintptr_t stride, type, name, is_static, offset, address;
	bool incomplete;
};

void vm_find_library(struct vm *vm, JavaVM *java)
{
	/* Find libjvm by a function's address: it may not be in the global scope, or on disk. */
	Dl_info info;
	if (!vm->library && dladdr((void *)(*java)->GetEnv, &info))
		vm->library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (vm->library)
		vm->agct = dlsym(vm->library, "AsyncGetCallTrace");
}

static uintptr_t exported_value(const struct vm *vm, const char *name, bool *incomplete)
{
	const uintptr_t *variable = vm->library ? dlsym(vm->library, name) : NULL;
	*incomplete |= !variable;
	return variable ? *variable : 0;
}

static struct field_table open_table(const struct vm *vm)
{
	struct field_table table = {0};
	bool *incomplete = &table.incomplete;
	table.entries = (const char *)exported_value(vm, "gHotSpotVMStructs", incomplete);
	table.stride = exported_value(vm, "gHotSpotVMStructEntryArrayStride", incomplete);
	table.type = exported_value(vm, "gHotSpotVMStructEntryTypeNameOffset", incomplete);
	table.name = exported_value(vm, "gHotSpotVMStructEntryFieldNameOffset", incomplete);
	table.is_static = exported_value(vm, "gHotSpotVMStructEntryIsStaticOffset", incomplete);
	table.offset = exported_value(vm, "gHotSpotVMStructEntryOffsetOffset", incomplete);
	table.address = exported_value(vm, "gHotSpotVMStructEntryAddressOffset", incomplete);
	return table;
}

/* The field's offset, a static field's address, or ABSENT. */
static uintptr_t find_field(const struct field_table *table, const char *type, const char *name)
{
	for (const char *entry = table->entries;; entry += table->stride) {
		const char *entry_type = *(const char *const *)(entry + table->type);
		if (!entry_type)
			return ABSENT;
		if (strcmp(entry_type, type) != 0 ||
		    strcmp(*(const char *const *)(entry + table->name), name) != 0)
			continue;
		bool is_static = *(const int32_t *)(entry + table->is_static);
		return *(const uintptr_t *)(entry + (is_static ? table->address : table->offset));
	}
}

static uintptr_t require_field(struct field_table *table, const char *type, const char *name)
{
	uintptr_t found = find_field(table, type, name);
	table->incomplete |= found == ABSENT;
	return found;
}

static uintptr_t thread_field(struct field_table *table, const char *name)
{
	uintptr_t found = find_field(table, "JavaThread", name);
	return found == ABSENT ? require_field(table, "Thread", name) : found;
}

/* 0 if HotSpot describes no such constant. */
static int int_constant(const struct vm *vm, const char *name)
{
	bool incomplete = false;
	const char *entry = (const char *)exported_value(vm, "gHotSpotVMIntConstants", &incomplete);
	uintptr_t stride = exported_value(vm, "gHotSpotVMIntConstantEntryArrayStride", &incomplete);
	uintptr_t name_at = exported_value(vm, "gHotSpotVMIntConstantEntryNameOffset", &incomplete);
	uintptr_t value_at =
		exported_value(vm, "gHotSpotVMIntConstantEntryValueOffset", &incomplete);
	for (; !incomplete && entry && *(const char *const *)(entry + name_at); entry += stride)
		if (strcmp(*(const char *const *)(entry + name_at), name) == 0)
			return *(const int32_t *)(entry + value_at);
	return 0;
}

static void discover_thread_states(struct vm *vm, struct field_table *table)
{
	int in_java = int_constant(vm, "_thread_in_Java");
	vm->state_factor = in_java == VM_THREAD_IN_JAVA ? 1 : 2;
	table->incomplete |=
		in_java * vm->state_factor != VM_THREAD_IN_JAVA ||
		int_constant(vm, "_thread_in_vm") * vm->state_factor != VM_THREAD_IN_VM ||
		int_constant(vm, "_thread_blocked") * vm->state_factor != VM_THREAD_BLOCKED;
}

static uintptr_t word_at(const struct field_table *table, uintptr_t address)
{
	return table->incomplete ? 0 : *(const uintptr_t *)address;
}

static void discover_code_cache(struct vm *vm, struct field_table *table)
{
	uintptr_t low = find_field(table, "CodeCache", "_low_bound"), high;
	if (low != ABSENT) {
		high = require_field(table, "CodeCache", "_high_bound");
	} else { /* JDK 8 has a single heap. */
		uintptr_t space = word_at(table, require_field(table, "CodeCache", "_heap")) +
				  require_field(table, "CodeHeap", "_memory");
		low = space + require_field(table, "VirtualSpace", "_low_boundary");
		high = space + require_field(table, "VirtualSpace", "_high_boundary");
	}
	vm->code_low = word_at(table, low);
	vm->code_high = word_at(table, high);
	vm->call_stub_return =
		word_at(table, require_field(table, "StubRoutines", "_call_stub_return_address"));
}

/*
 * From JDK 11 to 24 three more fields are needed, which VMStructs omits. They are used only if the
 * fields around them are exactly where they are in those releases.
 */
static void discover_tlab_statistics(struct vm_tlab *tlab, const struct field_table *table)
{
	const char *type = "ThreadLocalAllocBuffer";
	const uintptr_t word = sizeof(uintptr_t), average_bytes = 24;
	uintptr_t waste_limit = find_field(table, type, "_refill_waste_limit");
	tlab->end = find_field(table, type, "_end");
	tlab->desired_words = find_field(table, type, "_desired_size");
	tlab->refills = find_field(table, type, "_number_of_refills");
	tlab->slow_allocations = find_field(table, type, "_slow_allocations");
	tlab->refill_waste = find_field(table, type, "_slow_refill_waste");
	if (tlab->refill_waste == ABSENT)
		tlab->refill_waste = find_field(table, type, "_refill_waste");
	tlab->bytes_at_gc = waste_limit + word;
	tlab->filled_words = tlab->slow_allocations / word * word + word;

	/* The fix of the sampler removed _bytes_since_last_sample_point, after `bytes_at_gc`. */
	tlab->has_biased_sampler =
		tlab->end < tlab->desired_words && tlab->desired_words < waste_limit &&
		waste_limit < tlab->refills && tlab->refills == tlab->bytes_at_gc + 2 * word &&
		tlab->refills < tlab->refill_waste && tlab->refill_waste < tlab->slow_allocations &&
		tlab->slow_allocations < tlab->thread_allocated &&
		tlab->filled_words + word + average_bytes == tlab->thread_allocated;
}

static void discover_tlab(struct vm_tlab *tlab, struct field_table table)
{
	tlab->in_thread = thread_field(&table, "_tlab");
	tlab->thread_allocated = thread_field(&table, "_allocated_bytes") - tlab->in_thread;
	tlab->start = require_field(&table, "ThreadLocalAllocBuffer", "_start");
	tlab->top = require_field(&table, "ThreadLocalAllocBuffer", "_top");
	if (table.incomplete || tlab->thread_allocated > VM_TLAB_MAX_BYTES - sizeof(int64_t) ||
	    tlab->start > tlab->thread_allocated || tlab->top > tlab->thread_allocated)
		return;
	tlab->view_bytes = tlab->thread_allocated + sizeof(int64_t);
	discover_tlab_statistics(tlab, &table);
}

jfieldID vm_find_field(JNIEnv *jni, jclass class, const char *name, const char *type)
{
	jfieldID field = class ? (*jni)->GetFieldID(jni, class, name, type) : NULL;
	(*jni)->ExceptionClear(jni);
	return field;
}

static jmethodID find_static_method(JNIEnv *jni, jclass class, const char *name, const char *type)
{
	jmethodID method = (*jni)->GetStaticMethodID(jni, class, name, type);
	(*jni)->ExceptionClear(jni);
	return method;
}

static void discover_thread_members(struct vm *vm, JNIEnv *jni, jobject current_thread,
				    bool has_virtual_threads)
{
	jclass class = vm->thread_class;
	vm->list_threads =
		find_static_method(jni, class, has_virtual_threads ? "getAllThreads" : "getThreads",
				   "()[Ljava/lang/Thread;");
	vm->name = vm_find_field(jni, class, "name", "Ljava/lang/String;");
	if (has_virtual_threads) {
		vm->java_id = vm_find_field(jni, class, "tid", "J");
		vm->field_holder =
			vm_find_field(jni, class, "holder", "Ljava/lang/Thread$FieldHolder;");
	}
	jobject field_holder =
		vm->field_holder ? (*jni)->GetObjectField(jni, current_thread, vm->field_holder)
				 : NULL;
	vm->status =
		vm_find_field(jni, field_holder ? (*jni)->GetObjectClass(jni, field_holder) : class,
			      "threadStatus", "I");
}

static bool discover_own_thread(struct vm *vm, JNIEnv *jni, bool has_virtual_threads)
{
	jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
	vm->eetop = vm_find_field(jni, class, "eetop", "J");
	jmethodID current =
		vm->eetop ? find_static_method(jni, class, "currentThread", "()Ljava/lang/Thread;")
			  : NULL;
	jobject current_thread =
		current ? (*jni)->CallStaticObjectMethod(jni, class, current) : NULL;
	(*jni)->ExceptionClear(jni);
	if (!current_thread)
		return false;
	vm->thread_class = (*jni)->NewGlobalRef(jni, class);
	discover_thread_members(vm, jni, current_thread, has_virtual_threads);

	/* The JNIEnv is a field of the JavaThread. */
	uintptr_t thread = (uintptr_t)(*jni)->GetLongField(jni, current_thread, vm->eetop);
	vm->thread_jni = (uintptr_t)jni - thread;
	long key_count = sysconf(_SC_THREAD_KEYS_MAX);
	for (vm->thread_key = 0; thread && vm->thread_key < key_count; vm->thread_key++)
		if ((uintptr_t)pthread_getspecific(vm->thread_key) == thread)
			return true;
	return false;
}

static uintptr_t thread_view_bytes(const struct vm *vm)
{
	const uintptr_t offsets[] = {vm->thread_state, vm->thread_last_java_pc,
				     vm->thread_last_java_sp, vm->thread_last_java_fp,
				     vm->thread_stack_base};
	uintptr_t last = 0;
	for (size_t i = 0; i < sizeof offsets / sizeof *offsets; i++)
		last = offsets[i] > last ? offsets[i] : last;
	return last + sizeof(uintptr_t);
}

void vm_discover_layout(struct vm *vm, JNIEnv *jni, bool has_virtual_threads)
{
	struct field_table table = open_table(vm);
	if (vm->known || table.incomplete || !table.entries)
		return;
	vm->thread_state = thread_field(&table, "_thread_state");
	uintptr_t anchor = thread_field(&table, "_anchor");
	vm->thread_last_java_pc =
		anchor + require_field(&table, "JavaFrameAnchor", "_last_Java_pc");
	vm->thread_last_java_sp =
		anchor + require_field(&table, "JavaFrameAnchor", "_last_Java_sp");
	vm->thread_last_java_fp =
		anchor + require_field(&table, "JavaFrameAnchor", "_last_Java_fp");
	vm->thread_stack_base = thread_field(&table, "_stack_base");
	vm->thread_stack_size = thread_field(&table, "_stack_size");
	vm->thread_os_thread = thread_field(&table, "_osthread");
	vm->os_thread_id = require_field(&table, "OSThread", "_thread_id");
	vm->os_thread_state = find_field(&table, "OSThread", "_state") + 1;
	discover_thread_states(vm, &table);
	discover_code_cache(vm, &table);
	discover_tlab(&vm->tlab, table);
	vm->view_bytes = thread_view_bytes(vm);
	vm->known = !table.incomplete && vm->view_bytes <= VM_THREAD_MAX_BYTES &&
		    discover_own_thread(vm, jni, has_virtual_threads);
}

/*
 * glibc keeps the thread's descriptor and thread-local variables at the stack's base. They would be
 * about half of a typical stack copy.
 */
void vm_discover_stack_reserve(struct vm *vm, JNIEnv *jni, const void *first_frame)
{
	uintptr_t base = vm_view_of(vm, (const uint8_t *)jni - vm->thread_jni).stack_base;
	uintptr_t end = (uintptr_t)first_frame + THREAD_START_BYTES;
	vm->stack_reserved_bytes = base > end ? base - end : 0;
	vm->main_tid = (uint32_t)getpid();
}
