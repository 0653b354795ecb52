#include "formats/jfr/export/types.h"

#define MAX_FIELDS 9

enum field_kind {
	PLAIN,
	POOLED,
	ARRAY,
	TIME,
	SPAN,
	BYTES,
};

struct field {
	const char *name;
	enum exported_type type;
	enum field_kind kind;
};

enum type_category {
	VALUE,
	SIMPLE,
	ANNOTATION,
	UNIT,
	EVENT,
};

// clang-format off
#define START {"startTime", EXPORTED_LONG, TIME}
#define DURATION {"duration", EXPORTED_LONG, SPAN}
#define THREAD(name) {name, EXPORTED_THREAD, POOLED}
#define STACK {"stackTrace", EXPORTED_STACK, POOLED}
#define STATE {"state", EXPORTED_STATE, POOLED}
#define CLASS(name) {name, EXPORTED_CLASS, POOLED}
#define SYMBOL(name) {name, EXPORTED_SYMBOL, POOLED}
#define TEXT(name) {name, EXPORTED_STRING, PLAIN}
#define LONG(name) {name, EXPORTED_LONG, PLAIN}
#define INT(name) {name, EXPORTED_INT, PLAIN}
#define FLAG(name) {name, EXPORTED_BOOLEAN, PLAIN}

static const struct {
	const char *name;
	enum type_category category;
	const char *label;
	struct field fields[MAX_FIELDS];
} types[EXPORTED_END] = {
	[EXPORTED_BOOLEAN] = {.name = "boolean"},
	[EXPORTED_INT] = {.name = "int"},
	[EXPORTED_LONG] = {.name = "long"},
	[EXPORTED_STRING] = {.name = "java.lang.String"},
	[EXPORTED_LABEL] = {"jdk.jfr.Label", ANNOTATION, NULL, {TEXT("value")}},
	[EXPORTED_CATEGORY] = {"jdk.jfr.Category", ANNOTATION, NULL,
		{{"value", EXPORTED_STRING, ARRAY}}},
	[EXPORTED_CONTENT_TYPE] = {.name = "jdk.jfr.ContentType", .category = ANNOTATION},
	[EXPORTED_TIMESTAMP] = {"jdk.jfr.Timestamp", UNIT, NULL, {TEXT("value")}},
	[EXPORTED_TIMESPAN] = {"jdk.jfr.Timespan", UNIT, NULL, {TEXT("value")}},
	[EXPORTED_DATA_AMOUNT] = {"jdk.jfr.DataAmount", UNIT, NULL, {TEXT("value")}},
	[EXPORTED_SYMBOL] = {"jdk.types.Symbol", SIMPLE, NULL, {TEXT("string")}},
	[EXPORTED_PACKAGE] = {"jdk.types.Package", VALUE, NULL, {SYMBOL("name")}},
	[EXPORTED_LOADER] = {"jdk.types.ClassLoader", VALUE, NULL, {CLASS("type"), SYMBOL("name")}},
	[EXPORTED_CLASS] = {"java.lang.Class", VALUE, NULL,
		{{"classLoader", EXPORTED_LOADER, POOLED}, SYMBOL("name"),
		 {"package", EXPORTED_PACKAGE, POOLED}, INT("modifiers")}},
	[EXPORTED_METHOD] = {"jdk.types.Method", VALUE, NULL,
		{CLASS("type"), SYMBOL("name"), SYMBOL("descriptor"), INT("modifiers"),
		 FLAG("hidden")}},
	[EXPORTED_FRAME_TYPE] = {"jdk.types.FrameType", SIMPLE, NULL, {TEXT("description")}},
	[EXPORTED_FRAME] = {"jdk.types.StackFrame", VALUE, NULL,
		{{"method", EXPORTED_METHOD, POOLED}, INT("lineNumber"), INT("bytecodeIndex"),
		 {"type", EXPORTED_FRAME_TYPE, POOLED}}},
	[EXPORTED_STACK] = {"jdk.types.StackTrace", VALUE, NULL,
		{FLAG("truncated"), {"frames", EXPORTED_FRAME, ARRAY}}},
	[EXPORTED_THREAD_GROUP] = {"jdk.types.ThreadGroup", VALUE, NULL,
		{{"parent", EXPORTED_THREAD_GROUP, POOLED}, TEXT("name")}},
	[EXPORTED_THREAD] = {"java.lang.Thread", VALUE, NULL,
		{TEXT("osName"), LONG("osThreadId"), TEXT("javaName"), LONG("javaThreadId"),
		 {"group", EXPORTED_THREAD_GROUP, POOLED}}},
	[EXPORTED_STATE] = {"jdk.types.ThreadState", SIMPLE, NULL, {TEXT("name")}},
	[EXPORTED_SETTING] = {"jdk.ActiveSetting", EVENT, "Recording Setting",
		{START, DURATION, THREAD("eventThread"), STACK, LONG("id"), TEXT("name"),
		 TEXT("value")}},
	[EXPORTED_EXECUTION] = {"jdk.ExecutionSample", EVENT, "Method Profiling Sample",
		{START, THREAD("sampledThread"), STACK, STATE}},
	[EXPORTED_WALL] = {"profiler.WallClockSample", EVENT, "Wall Clock Sample",
		{START, THREAD("sampledThread"), STACK, STATE, INT("samples")}},
	[EXPORTED_ALLOCATION] = {"jdk.ObjectAllocationSample", EVENT, "Object Allocation Sample",
		{START, THREAD("eventThread"), STACK, CLASS("objectClass"),
		 {"weight", EXPORTED_LONG, BYTES}}},
	[EXPORTED_MONITOR] = {"jdk.JavaMonitorEnter", EVENT, "Java Monitor Blocked",
		{START, DURATION, THREAD("eventThread"), STACK, CLASS("monitorClass"),
		 THREAD("previousOwner"), LONG("address")}},
	[EXPORTED_PARK] = {"jdk.ThreadPark", EVENT, "Java Thread Park",
		{START, DURATION, THREAD("eventThread"), STACK, CLASS("parkedClass"),
		 {"timeout", EXPORTED_LONG, SPAN}, LONG("until"), LONG("address")}},
};
// clang-format on

static void annotate(struct jfr_tree *tree, uint32_t parent, enum exported_type type,
		     const char *key, const char *value)
{
	jfr_tree_add(tree, parent, "annotation");
	jfr_tree_set_number(tree, "class", type);
	jfr_tree_set(tree, key, value);
}

static void describe_field(struct jfr_tree *tree, uint32_t parent, const struct field *field)
{
	uint32_t element = jfr_tree_add(tree, parent, "field");
	jfr_tree_set(tree, "name", field->name);
	jfr_tree_set_number(tree, "class", field->type);
	jfr_tree_set(tree, "constantPool", field->kind == POOLED ? "true" : "");
	jfr_tree_set(tree, "dimension", field->kind == ARRAY ? "1" : "");
	if (field->kind == TIME || field->kind == SPAN)
		annotate(tree, element,
			 field->kind == TIME ? EXPORTED_TIMESTAMP : EXPORTED_TIMESPAN, "value",
			 "TICKS");
	if (field->kind == BYTES)
		annotate(tree, element, EXPORTED_DATA_AMOUNT, "value", "BYTES");
}

static void describe_type(struct jfr_tree *tree, uint32_t parent, enum exported_type id)
{
	enum type_category category = types[id].category;
	uint32_t element = jfr_tree_add(tree, parent, "class");
	jfr_tree_set(tree, "name", types[id].name);
	jfr_tree_set_number(tree, "id", id);
	jfr_tree_set(tree, "simpleType", category == SIMPLE ? "true" : "");
	if (category >= ANNOTATION)
		jfr_tree_set(tree, "superType",
			     category == EVENT ? "jdk.jfr.Event"
					       : "java.lang.annotation.Annotation");
	for (const struct field *field = types[id].fields; field->name; field++)
		describe_field(tree, element, field);
	if (category == UNIT)
		annotate(tree, element, EXPORTED_CONTENT_TYPE, "value", "");
	if (category == EVENT) {
		annotate(tree, element, EXPORTED_LABEL, "value", types[id].label);
		annotate(tree, element, EXPORTED_CATEGORY, "value-0", "Java Application");
	}
}

void exported_types_describe(struct jfr_tree *tree)
{
	uint32_t root = jfr_tree_add(tree, TABLE_NONE, "root");
	uint32_t metadata = jfr_tree_add(tree, root, "metadata");
	for (enum exported_type id = EXPORTED_BOOLEAN; id < EXPORTED_END; id++)
		describe_type(tree, metadata, id);
	jfr_tree_add(tree, root, "region");
	jfr_tree_set(tree, "gmtOffset", "0");
}
