#include "hotspot/heap/roots.h"

#include <string.h>
#include <sys/param.h>

#include "hotspot/vm_threads.h"

#define GROUPS_MAX HEAP_MAX_CLASSES
#define STACK_MAX_BYTES (16 << 20)

/* From oopStorage.inline.hpp. A block has its references, a bit for each that is in use, and its
 * owner. */
#define STORAGE_BLOCK_WORDS 64
#define STORAGE_WORDS_SEARCHED 4
#define ACTIVE_ARRAY_COUNT 8
#define ACTIVE_ARRAY_BLOCKS 24

#define HANDLE_BLOCK_WORDS 32

static uint64_t vmstructs_entry(const struct roots *roots, const char *names)
{
	return vmstructs_value(roots->objects->vm->source.vmstructs, names);
}

static void add(struct table *table, uint64_t value)
{
	if (value)
		(table->key_bytes ? table_intern : table_append)(table, &value);
}

/* Every class and interface is in the tree of java.lang.Object's subclasses. */
static void list_classes(struct roots *roots)
{
	const struct hotspot *vm = roots->classes->objects->vm;
	add(&roots->groups,
	    memory_word(vm->memory, roots->objects->thread_class + vm->layout.class_super));
	for (uint32_t i = 0; i < roots->groups.count; i++) {
		uint64_t klass = *(uint64_t *)table_row(&roots->groups, i);
		add(&roots->groups,
		    memory_word(vm->memory, klass + vm->layout.class_first_subclass));
		add(&roots->groups, memory_word(vm->memory, klass + vm->layout.class_next_sibling));
	}
}

static void list_threads(struct roots *roots)
{
	AUTO_TABLE struct table threads = {0};
	vm_threads_list(roots->objects->vm, &threads);
	const struct listed_thread *thread;
	for (uint32_t i = 0; (thread = table_row(&threads, i)); i++)
		add(&roots->groups, thread->address);
}

static bool has_oop_storage(const struct roots *roots)
{
	return vmstructs_has_type(roots->objects->vm->source.vmstructs,
				  "JNIHandles::_global_handles", "OopStorage*");
}

/* VMStructs does not describe an OopStorage. Its array of blocks is the one whose blocks it owns.
 */
static void list_handle_blocks(struct roots *roots)
{
	const struct memory *memory = roots->objects->vm->memory;
	uint64_t first = memory_word(memory, vmstructs_entry(roots, "JNIHandles::_global_handles"));
	if (!has_oop_storage(roots)) {
		uint64_t next = vmstructs_entry(roots, "JNIHandleBlock::_next");
		for (uint32_t i = 0; first && i == roots->groups.count; i++) {
			add(&roots->groups, first);
			first = memory_word(memory, first + next);
		}
		return;
	}
	for (uint64_t i = 0; first && i < STORAGE_WORDS_SEARCHED && !roots->groups.count; i++) {
		uint64_t array = memory_word(memory, first + 8 * i);
		uint64_t count = MIN(memory_word(memory, array + ACTIVE_ARRAY_COUNT), GROUPS_MAX);
		for (uint64_t k = 0; k < count; k++) {
			uint64_t block = memory_word(memory, array + ACTIVE_ARRAY_BLOCKS + 8 * k);
			if (memory_word(memory, block + UINT64_C(8) * (STORAGE_BLOCK_WORDS + 1)) !=
			    first)
				break;
			add(&roots->groups, block);
		}
	}
}

static void read_handle_block(struct roots *roots, uint64_t block)
{
	const struct memory *memory = roots->objects->vm->memory;
	uint64_t words[STORAGE_BLOCK_WORDS + 1] = {0}, *in_use = &words[STORAGE_BLOCK_WORDS];
	if (has_oop_storage(roots)) {
		memory_read(memory, block, words, sizeof words);
	} else {
		uint64_t top = memory_number(
			memory, block + vmstructs_entry(roots, "JNIHandleBlock::_top"), 4);
		memory_read(memory, block + vmstructs_entry(roots, "JNIHandleBlock::_handles"),
			    words, sizeof *words * HANDLE_BLOCK_WORDS);
		*in_use = (UINT64_C(1) << MIN(top, HANDLE_BLOCK_WORDS)) - 1;
	}
	for (unsigned i = 0; i < STORAGE_BLOCK_WORDS; i++)
		if (*in_use >> i & 1)
			add(&roots->words, objects_decode(roots->objects, words[i]));
}

/*
 * The stack pointer of a thread in Java code is not known. Its stack is read as far as the first
 * page that has only zeros.
 */
static void read_stack(struct roots *roots, const struct vm_thread *thread)
{
	uint64_t least = thread->stack_base - MIN(thread->stack_bytes, STACK_MAX_BYTES);
	if (!thread->anchor.sp && thread->state != VM_STATE_IN_JAVA)
		return;
	least = MAX(least, thread->anchor.sp) / 8 * 8;
	uint64_t words[MEMORY_PAGE_BYTES / 8];
	for (uint64_t end = thread->stack_base / 8 * 8, bytes; end > least; end -= bytes) {
		bytes = MIN(end - least, sizeof words);
		uint64_t any = thread->anchor.sp;
		if (!memory_read(roots->objects->vm->memory, end - bytes, words, bytes))
			break;
		for (uint64_t i = bytes / 8; i--;) {
			add(&roots->words, words[i]);
			any |= words[i];
		}
		if (!any && thread->stack_base - end > 4 * sizeof words)
			break;
	}
	explicit_bzero(words, sizeof words);
}

static void forget_words(struct roots *roots)
{
	if (roots->words.count)
		explicit_bzero(roots->words.rows, (size_t)roots->words.count * sizeof(uint64_t));
	roots->words.count = roots->word = 0;
}

static void read_group(struct roots *roots, uint64_t address)
{
	struct vm_thread thread;
	if (roots->kind == HEAP_ROOT_CLASS) {
		if (!class_table_can_unload(roots->classes, address))
			add(&roots->words, objects_mirror(roots->classes->objects, address));
	} else if (roots->kind == HEAP_ROOT_JNI) {
		read_handle_block(roots, address);
	} else if (!vm_thread_read(roots->objects, address, &thread)) {
		return;
	} else if (roots->kind == HEAP_ROOT_THREAD) {
		add(&roots->words, thread.object);
		add(&roots->words, thread.virtual_object);
	} else {
		read_stack(roots, &thread);
	}
}

static void list_groups(struct roots *roots, heap_field_id kind)
{
	roots->kind = kind;
	roots->group = 0;
	table_deinit(&roots->groups);
	if (kind == HEAP_ROOT_CLASS)
		list_classes(roots);
	else if (kind == HEAP_ROOT_JNI)
		list_handle_blocks(roots);
	else
		list_threads(roots);
}

void roots_init(struct roots *roots, struct objects *objects, struct class_table *classes)
{
	*roots = (struct roots){
		.objects = objects,
		.classes = classes,
		.groups = table_of(sizeof(uint64_t), sizeof(uint64_t), GROUPS_MAX),
		.words = table_of(sizeof(uint64_t), 0, STACK_MAX_BYTES / 8),
	};
	list_groups(roots, HEAP_ROOT_CLASS);
}

void roots_deinit(struct roots *roots)
{
	forget_words(roots);
	table_deinit(&roots->groups);
	table_deinit(&roots->words);
}

bool roots_next(struct roots *roots, uint64_t *word)
{
	while (roots->word == roots->words.count) {
		forget_words(roots);
		roots->group += roots->has_group;
		const uint64_t *address = table_row(&roots->groups, roots->group);
		roots->has_group = address != NULL;
		if (address)
			read_group(roots, *address);
		else if (roots->kind < HEAP_ROOT_STACK)
			list_groups(roots, roots->kind + 1);
		else
			return false;
	}
	*word = *(uint64_t *)table_row(&roots->words, roots->word++);
	return true;
}

void roots_reread(struct roots *roots)
{
	forget_words(roots);
	roots->has_group = false;
}
