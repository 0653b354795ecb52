#include "report/page/tables.h"

#include <string.h>
#include <sys/param.h>

#include "core/prefix_tree.h"
#include "core/text.h"

#define MAX_NODES (16U << 20)

/* The name is stored in three parts, so that package and class names are stored only once. */
struct page_method {
	uint32_t package;
	uint32_t class;
	uint32_t name;
	uint32_t category;
};

struct page_frame {
	uint32_t method;
	uint32_t file;
	int32_t line;
};

static uint32_t intern(struct page_tables *tables, struct table *table, const void *row)
{
	uint32_t index = table_intern(table, row);
	tables->json.no_memory |= index == TABLE_NONE;
	return index == TABLE_NONE ? 0 : index;
}

void page_tables_init(struct page_tables *tables)
{
	*tables = (struct page_tables){
		.root = json_object(),
		.methods =
			table_of(sizeof(struct page_method), sizeof(struct page_method), MAX_NODES),
		.frames = table_of(sizeof(struct page_frame), sizeof(struct page_frame), MAX_NODES),
		.nodes = table_of(sizeof(struct stack_node), 0, MAX_NODES),
		.branches = prefix_tree_branches(MAX_NODES),
	};
	strings_init(&tables->texts);
	intern(tables, &tables->methods, &(struct page_method){.category = CATEGORY_LABEL});
	intern(tables, &tables->frames, &(struct page_frame){0});
	table_append(&tables->nodes, &(struct stack_node){.parent = TABLE_NONE});
}

void page_tables_deinit(struct page_tables *tables)
{
	json_decref(tables->root);
	strings_deinit(&tables->texts);
	table_deinit(&tables->methods);
	table_deinit(&tables->frames);
	table_deinit(&tables->nodes);
	table_deinit(&tables->branches);
	buffer_deinit(&tables->scratch);
}

static uint32_t add_piece(struct page_tables *tables, const char *start, const char *end)
{
	return strings_intern(&tables->texts, STRING_TRUSTED, start, (size_t)(end - start));
}

static const char *make_printable(struct page_tables *tables, const char *text)
{
	buffer_truncate(&tables->scratch, 0);
	text_append_printable(&tables->scratch, text);
	return buffer_text(&tables->scratch);
}

uint32_t page_tables_text(struct page_tables *tables, const char *text)
{
	text = make_printable(tables, text);
	return add_piece(tables, text, text + tables->scratch.length);
}

uint32_t page_tables_method(struct page_tables *tables, const char *name, const char *short_name,
			    enum frame_category category)
{
	size_t short_length = strlen(make_printable(tables, short_name));
	name = make_printable(tables, name);
	short_name = name + tables->scratch.length - MIN(short_length, tables->scratch.length);
	const char *dot = strrchr(short_name, '.'), *last = dot ? dot + 1 : short_name;
	struct page_method method = {.category = category};
	method.package = add_piece(tables, name, short_name);
	method.class = add_piece(tables, short_name, last);
	method.name = add_piece(tables, last, name + tables->scratch.length);
	return intern(tables, &tables->methods, &method);
}

uint32_t page_tables_frame(struct page_tables *tables, uint32_t method, const char *file,
			   int32_t line)
{
	return intern(tables, &tables->frames,
		      &(struct page_frame){method, page_tables_text(tables, file), line});
}

uint32_t page_tables_push(struct page_tables *tables, uint32_t parent, uint32_t frame)
{
	return prefix_tree_intern(&tables->nodes, &tables->branches, PREFIX_ROOT_IN_ROW_0,
				  &(struct stack_node){parent, frame});
}

enum frame_category frame_category_of(enum frame_kind kind, enum code_origin code_origin)
{
	if (kind == FRAME_MARKER)
		return CATEGORY_LABEL;
	if (kind == FRAME_KERNEL)
		return CATEGORY_KERNEL;
	if (kind != FRAME_JAVA && !frame_kind_is_retention(kind))
		return kind >= FRAME_BROKEN ? CATEGORY_BROKEN : CATEGORY_NATIVE;
	if (code_origin == ORIGIN_APPLICATION)
		return CATEGORY_APPLICATION;
	return code_origin >= ORIGIN_LIBRARY ? CATEGORY_LIBRARY : CATEGORY_JDK;
}

void page_tables_put(struct page_tables *tables, const char *key,
		     const struct column_table *columns)
{
	json_put(&tables->json, tables->root, key, column_table_to_json(columns));
}

static void put_stacks(struct page_tables *tables)
{
	AUTO_COLUMN_TABLE struct column_table methods = {
		.names = {"package", "class", "+name", "category"}};
	const struct page_method *method;
	for (uint32_t i = 0; (method = table_row(&tables->methods, i)); i++)
		COLUMN_TABLE_ADD(&methods, method->package, method->class, method->name,
				 method->category);
	page_tables_put(tables, "methods", &methods);

	AUTO_COLUMN_TABLE struct column_table frames = {.names = {"+method", "+file", "line"}};
	const struct page_frame *frame;
	for (uint32_t i = 0; (frame = table_row(&tables->frames, i)); i++)
		COLUMN_TABLE_ADD(&frames, frame->method, frame->file, frame->line);
	page_tables_put(tables, "frames", &frames);

	AUTO_COLUMN_TABLE struct column_table nodes = {.names = {"+parent", "+frame"}};
	const struct stack_node *node;
	for (uint32_t i = 0; (node = table_row(&tables->nodes, i)); i++)
		COLUMN_TABLE_ADD(&nodes, i ? node->parent : 0, node->frame);
	page_tables_put(tables, "nodes", &nodes);
}

int page_tables_append(struct page_tables *tables, struct buffer *out, struct error *err)
{
	if (tables->texts.rows.overflow || tables->nodes.overflow)
		return error_set(err, ERROR_LIMIT,
				 "select less with jdiag report --thread, --from and --to",
				 "there are too many different names or stacks for an HTML report");
	json_t *texts = json_put(&tables->json, tables->root, "texts", json_array());
	for (string_id id = 0; id < strings_count(&tables->texts); id++)
		json_push(&tables->json, texts, json_string(strings_get(&tables->texts, id)->text));
	put_stacks(tables);
	tables->json.no_memory |= tables->scratch.failure != ERROR_NONE;
	return json_write_for_html(&tables->json, tables->root, out, err);
}
