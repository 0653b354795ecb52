#include "heap/schema.h"

#include <string.h>

#include "core/cleanup.h"
#include "core/text.h"

static const struct {
	const char *name;
	enum heap_trait trait;
} traits[] = {
	{"java/lang/ref/Reference", TRAIT_WEAK_REFERENCE},
	{"java/lang/ref/SoftReference", TRAIT_SOFT_REFERENCE},
	{"java/lang/ref/FinalReference", TRAIT_FINAL_REFERENCE},
	{"java/util/LinkedHashMap", TRAIT_LINKED_MAP},
	{"java/lang/ThreadLocal", TRAIT_THREAD_LOCAL},
	{"java/lang/ThreadLocal$ThreadLocalMap$Entry", TRAIT_THREAD_LOCAL_ENTRY},
	{"java/nio/DirectByteBuffer", TRAIT_BUFFER},
	{"java/util/zip/Inflater", TRAIT_INFLATER},
	{"java/util/zip/Deflater", TRAIT_DEFLATER},
	{"java/lang/ClassLoader", TRAIT_CLASS_LOADER},
	{"java/io/FileDescriptor", TRAIT_DESCRIPTOR},
};

/* The ends of the names of the collections in java.util, and of the classes around their nodes. */
static const char *const collection_suffixes[] = {
	"Map",	 "Set",	   "List",	  "Queue",	"Deque",	  "Hashtable", "Vector",
	"Stack", "Arrays", "Collections", "Properties", "ReferenceArray", "Reference", "Optional",
};

static const char *text_of(const struct heap_schema *schema, string_id id)
{
	return strings_get(&schema->names, id)->text;
}

static bool is_container(const char *name)
{
	if (name[0] == '[' || text_starts_with(name, "java/lang/ThreadLocal$ThreadLocalMap") ||
	    strstr(name, "ThreadPoolExecutor$DelayedWorkQueue"))
		return true;
	if (!text_starts_with(name, "java/util/"))
		return false;
	size_t outer = strcspn(name, "$");
	for (size_t i = 0; i < COUNT_OF(collection_suffixes); i++) {
		size_t length = strlen(collection_suffixes[i]);
		if (outer >= length &&
		    memcmp(name + outer - length, collection_suffixes[i], length) == 0)
			return true;
	}
	return false;
}

static bool is_of_cleaner(const char *class, const char *field)
{
	if (strcmp(class, "java/lang/ref/Finalizer") == 0)
		return strcmp(field, "queue") != 0;
	return text_starts_with(class, "jdk/internal/ref/Cleaner") ||
	       text_starts_with(class, "java/nio/BufferCleaner") ||
	       strcmp(class, "jdk/internal/ref/PhantomCleanable") == 0 ||
	       strcmp(class, "sun/misc/Cleaner") == 0;
}

static enum heap_field_role role_of(const char *class, const char *field, bool is_static)
{
	if (strcmp(class, "java/lang/ref/Reference") == 0 && !is_static)
		return strcmp(field, "referent") == 0	  ? FIELD_REFERENT
		       : strcmp(field, "discovered") == 0 ? FIELD_IGNORED
		       : strcmp(field, "next") == 0	  ? FIELD_NEXT
							  : FIELD_INTERNAL;
	if (is_of_cleaner(class, field))
		return FIELD_CLEANER;
	if (is_static)
		return FIELD_PLAIN;
	return is_container(class) || strcmp(class, "java/lang/String") == 0 ? FIELD_INTERNAL
									     : FIELD_PLAIN;
}

void heap_schema_init(struct heap_schema *schema)
{
	strings_init(&schema->names);
	schema->classes = table_of(sizeof(struct heap_class), 0, HEAP_MAX_CLASSES);
	schema->fields =
		table_of(sizeof(struct heap_field), sizeof(struct heap_field), HEAP_MAX_FIELDS);
	table_append(&schema->classes, &(struct heap_class){0});
	for (uint32_t edge = 0; edge < HEAP_FIRST_FIELD; edge++)
		table_intern(&schema->fields,
			     &(struct heap_field){.name = edge, .role = FIELD_INTERNAL});
}

void heap_schema_deinit(struct heap_schema *schema)
{
	strings_deinit(&schema->names);
	table_deinit(&schema->classes);
	table_deinit(&schema->fields);
}

heap_class_id heap_schema_add_class(struct heap_schema *schema, const char *name, size_t length,
				    heap_class_id super)
{
	struct heap_class class = {
		.name = strings_intern(&schema->names, STRING_CLASS, name, length)};
	if (!class.name || super >= schema->classes.count ||
	    schema->fields.count < HEAP_FIRST_FIELD)
		return 0;
	const char *text = text_of(schema, class.name);
	class.is_container = is_container(text);
	class.trait = heap_schema_class(schema, super)->trait;
	for (size_t i = 0; i < COUNT_OF(traits); i++)
		if (strcmp(text, traits[i].name) == 0)
			class.trait = (uint8_t)traits[i].trait;
	uint32_t id = table_append(&schema->classes, &class);
	return id == TABLE_NONE ? 0 : id;
}

heap_field_id heap_schema_add_field(struct heap_schema *schema, heap_class_id class,
				    const char *name, size_t length, bool is_static)
{
	if (!class || class >= schema->classes.count)
		return 0;
	struct heap_field field = {
		.class_name = heap_schema_class(schema, class)->name,
		.name = strings_intern(&schema->names, STRING_METHOD, name, length),
		.is_static = is_static,
	};
	const char *text = text_of(schema, field.name);
	field.is_capture = text_starts_with(text, "arg$") || text_starts_with(text, "val$") ||
			   text_starts_with(text, "this$");
	field.role = (uint16_t)role_of(text_of(schema, field.class_name), text, is_static);
	uint32_t id = table_intern(&schema->fields, &field);
	return id == TABLE_NONE ? 0 : id;
}

bool heap_schema_is_built_in_loader(const struct heap_schema *schema, heap_class_id class)
{
	const char *name = text_of(schema, heap_schema_class(schema, class)->name);
	return text_starts_with(name, "jdk/internal/loader/ClassLoaders$") ||
	       text_starts_with(name, "sun/misc/Launcher$");
}
