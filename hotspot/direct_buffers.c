#include "hotspot/direct_buffers.h"

#include "hotspot/klass.h"

#define BYTES_MAX (INT64_C(1) << 50)

/* The fields got names in capitals after JDK 8. Returns -1 on failure. */
static int64_t read_counter(struct objects *objects, uint64_t bits, const char *name,
			    const char *old_name)
{
	const struct hotspot *vm = objects->vm;
	uint64_t counter =
		objects_reference_field(objects, objects_mirror(objects, bits), bits,
					objects_has_field(objects, bits, name) ? name : old_name);
	uint64_t class = objects_class(objects, counter);
	if (!klass_has_name(&vm->layout, vm->memory, class,
			    "java/util/concurrent/atomic/AtomicLong"))
		return -1;
	int64_t value = (int64_t)objects_number_field(objects, counter, class, "value", 8);
	return value < BYTES_MAX ? value : -1;
}

bool direct_buffers_read(struct objects *objects, uint64_t bits, struct direct_buffers *buffers)
{
	uint64_t epoch = objects_gc_epoch(objects);
	const char *limit =
		objects_has_field(objects, bits, "MAX_MEMORY") ? "MAX_MEMORY" : "maxMemory";
	*buffers = (struct direct_buffers){
		.bytes = read_counter(objects, bits, "RESERVED_MEMORY", "reservedMemory"),
		.count = read_counter(objects, bits, "COUNT", "count"),
		.limit_bytes = (int64_t)objects_number_field(objects, objects_mirror(objects, bits),
							     bits, limit, 8),
	};
	if (buffers->limit_bytes < 0 || buffers->limit_bytes >= BYTES_MAX)
		buffers->limit_bytes = 0;

	/* In a pause, an object that has not been overwritten still has its class and its value. */
	return buffers->bytes >= 0 && buffers->count >= 0 && objects_gc_epoch(objects) == epoch;
}
