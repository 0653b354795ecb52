#include "proc/kernel_symbols.h"

#include <fcntl.h>
#include <string.h>

#include "core/clock.h"

#define LINE_MAX_BYTES 1024
#define READ_BYTES 4096 /* the kernel gives no more at a time */

/* An address further than this from the symbol before it is in code that has no symbols. */
#define FUNCTION_MAX_BYTES (128 << 10)

struct kernel_symbol {
	uint64_t address;
	uint32_t name; /* an offset in `names`. The module's name follows it, and may be empty */
};

void kernel_symbols_init(struct kernel_symbols *symbols)
{
	*symbols = (struct kernel_symbols){
		.rows = table_of(sizeof(struct kernel_symbol), 0, KERNEL_SYMBOLS_MAX_ROWS),
		.fd = -1};
}

void kernel_symbols_deinit(struct kernel_symbols *symbols)
{
	if (symbols->rows.row_bytes)
		fd_close(&symbols->fd);
	table_deinit(&symbols->rows);
	buffer_deinit(&symbols->names);
	buffer_deinit(&symbols->line);
}

static void append_name(struct buffer *names, struct span name)
{
	buffer_append(names, name.at, span_length(name));
	buffer_append_byte(names, 0);
}

/* "ffffffffc0a01230 t nfs_readdir\t[nfs]". Before each function can be padding, "__pfx_NAME". */
static void parse_line(struct kernel_symbols *symbols, struct span line)
{
	struct kernel_symbol symbol = {.name = (uint32_t)symbols->names.length};
	struct span address = span_take_until(&line, ' '), type = span_take_until(&line, ' ');
	if (span_length(type) != 1 || !*type.at || !strchr("tTwW", *type.at) ||
	    span_starts_with(line, "__pfx_") || !span_take_number(&address, 16, &symbol.address) ||
	    !symbol.address)
		return;
	append_name(&symbols->names, span_take_until(&line, '\t'));
	span_take(&line, "[");
	span_take_last(&line, "]");
	append_name(&symbols->names, line);
	if (!symbols->names.failure)
		table_append(&symbols->rows, &symbol);
}

void kernel_symbols_parse(struct kernel_symbols *symbols, const void *text, size_t length)
{
	struct buffer *partial = &symbols->line;
	buffer_append(partial, text, length);
	struct span rest = span_over(buffer_text(partial), partial->length);
	while (span_find(rest, '\n'))
		parse_line(symbols, span_take_until(&rest, '\n'));
	size_t kept = span_length(rest) <= LINE_MAX_BYTES ? span_length(rest) : 0;
	buffer_consume(partial, partial->length - kept);
}

static int by_address(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;
	if (a->address != b->address)
		return a->address < b->address ? -1 : 1;
	return (a->name > b->name) - (a->name < b->name);
}

void kernel_symbols_complete(struct kernel_symbols *symbols)
{
	/* Only the symbols of modules are out of order. */
	const struct kernel_symbol *rows = symbols->rows.rows;
	bool is_sorted = true;
	for (uint32_t i = 1; is_sorted && i < symbols->rows.count; i++)
		is_sorted = rows[i - 1].address <= rows[i].address;
	if (!is_sorted)
		qsort(symbols->rows.rows, symbols->rows.count, sizeof *rows, by_address);
	fd_close(&symbols->fd);
	symbols->is_loaded = true;
}

/* With pread, because a checkpoint's process shares the descriptor and also reads from it. */
static bool read_some(struct kernel_symbols *symbols)
{
	char text[READ_BYTES];
	if (symbols->fd < 0)
		symbols->fd = open("/proc/kallsyms", O_RDONLY | O_CLOEXEC);
	ssize_t count = pread(symbols->fd, text, sizeof text, symbols->offset);
	if (count <= 0)
		return false;
	symbols->offset += count;
	kernel_symbols_parse(symbols, text, (size_t)count);
	return symbols->offset < KERNEL_SYMBOLS_MAX_FILE_BYTES;
}

bool kernel_symbols_load(struct kernel_symbols *symbols, int64_t until_ns)
{
	while (!symbols->is_loaded && clock_monotonic_ns() < until_ns)
		if (!read_some(symbols))
			kernel_symbols_complete(symbols);
	return symbols->is_loaded;
}

bool kernel_symbols_are_visible(void)
{
	/* Before Linux 6.15, some hundred per-CPU variables come before the first function. */
	const off_t enough_bytes = 64 << 10;
	struct kernel_symbols symbols;
	kernel_symbols_init(&symbols);
	while (!symbols.rows.count && symbols.offset < enough_bytes && read_some(&symbols))
		;
	bool are_visible = symbols.rows.count > 0;
	kernel_symbols_deinit(&symbols);
	return are_visible;
}

frame_id kernel_function_frame(struct model *model, const char *name, const char *module)
{
	struct frame frame = {.kind = FRAME_KERNEL,
			      .name = model_intern_span(model, STRING_SYMBOL,
							span_over(name, strcspn(name, "."))),
			      .module = model_intern(model, STRING_PATH, module)};
	return model_intern_frame(model, &frame);
}

frame_id kernel_symbols_frame(const struct kernel_symbols *symbols, uint64_t address,
			      struct model *model)
{
	const struct kernel_symbol *rows = symbols->rows.rows;
	uint32_t low = 0;
	for (uint32_t high = symbols->is_loaded ? symbols->rows.count : 0; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		if (rows[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - rows[low - 1].address > FUNCTION_MAX_BYTES)
		return kernel_function_frame(model, "", NULL);
	const char *name = (const char *)symbols->names.data + rows[low - 1].name;
	const char *module = strchr(name, 0) + 1;
	return kernel_function_frame(model, name, *module ? module : CORE_KERNEL_MODULE);
}
