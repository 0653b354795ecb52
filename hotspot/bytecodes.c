#include "hotspot/bytecodes.h"

#define IFEQ 153
#define GOTO 167
#define TABLESWITCH 170
#define LOOKUPSWITCH 171
#define INVOKEVIRTUAL 182
#define INVOKEINTERFACE 185
#define WIDE 196
#define IINC 132
#define IFNULL 198
#define IFNONNULL 199
#define GOTO_W 200

/* HotSpot's own, the same from JDK 8 to 27. */
#define FAST_INVOKEVFINAL 227
#define FAST_LINEARSWITCH 228
#define FAST_BINARYSWITCH 229

#define SUPERCLASSES_MAX 16
#define OVERLOADS_MAX 32
#define ARRAY_DATA 8 /* the offset of the elements in HotSpot's Array<T> */

/*
 * The length of each instruction, by opcode; 0 if it varies or is not known. Where HotSpot has
 * joined several instructions, this is the length of the first, since the others are still there.
 */
static const char lengths[] = "1111111111111111"
			      "2323322222111111"
			      "1111111111111111"
			      "1111112222211111"
			      "1111111111111111"
			      "1111111111111111"
			      "1111111111111111"
			      "1111111111111111"
			      "1111311111111111"
			      "1111111113333333"
			      "3333333332001111"
			      "1133333335532311"
			      "3311043355033333"
			      "3333333333331111"
			      "2223002313331200";

static int64_t signed_at(struct cursor code, size_t offset, size_t width)
{
	cursor_bytes(&code, offset);
	uint64_t number = cursor_be(&code, width);
	return width == 2 ? (int16_t)number : (int32_t)number;
}

static int64_t length_at(struct cursor code, uint32_t bci, uint8_t opcode)
{
	size_t table = (bci + 4) & ~3U;
	int64_t first = signed_at(code, table + 4, 4), padded = (int64_t)table - bci;
	if (opcode == TABLESWITCH)
		return padded + 12 + 4 * (signed_at(code, table + 8, 4) - first + 1);
	if (opcode == LOOKUPSWITCH || opcode == FAST_LINEARSWITCH || opcode == FAST_BINARYSWITCH)
		return padded + 8 + 8 * first;
	if (opcode == WIDE)
		return (uint8_t)signed_at(code, bci, 2) == IINC ? 6 : 4;
	return opcode < sizeof lengths - 1 ? lengths[opcode] - '0' : 0;
}

bool bytecodes_is_branch(uint8_t opcode)
{
	return (opcode >= IFEQ && opcode <= GOTO) || opcode == IFNULL || opcode == IFNONNULL ||
	       opcode == GOTO_W;
}

bool bytecodes_is_call(uint8_t opcode)
{
	return (opcode >= INVOKEVIRTUAL && opcode <= INVOKEINTERFACE) ||
	       opcode == FAST_INVOKEVFINAL;
}

struct instruction bytecodes_read(struct cursor code, uint32_t bci)
{
	struct cursor at = code;
	cursor_bytes(&at, bci);
	uint8_t opcode = (uint8_t)cursor_le(&at, 1);
	int64_t length = at.failed ? 0 : length_at(code, bci, opcode);
	if (length <= 0 || (uint64_t)length > at.left + 1)
		return (struct instruction){0};

	struct instruction instruction = {.bytes = (uint32_t)length};
	if (bytecodes_is_branch(opcode)) {
		int64_t distance = signed_at(code, bci + 1, opcode == GOTO_W ? 4 : 2);
		if (distance <= 0 && -distance <= bci) {
			instruction.kind = INSTRUCTION_BACKWARD_BRANCH;
			instruction.operand = (uint32_t)(bci + distance);
		}
	} else if (bytecodes_is_call(opcode)) {
		/* HotSpot has replaced the operand by an index into the pool's cache. */
		instruction.kind = INSTRUCTION_CALL;
		instruction.operand = (uint32_t)cursor_le(&at, 2);
	}
	return instruction;
}

static uint64_t pool_of(const struct hotspot *vm, uint64_t const_method)
{
	return memory_word(vm->memory, const_method + vm->layout.const_pool);
}

static uint64_t pool_slot(const struct hotspot *vm, uint64_t pool, uint64_t index)
{
	if (!index || index >= memory_number(vm->memory, pool + vm->layout.pool_length, 4))
		return 0;
	return memory_word(vm->memory, pool + vm->layout.pool_bytes + 8 * index);
}

/* JDK 22 replaced the ConstantPoolCacheEntries by an array of ResolvedMethodEntry. */
static uint64_t pool_index_of(const struct hotspot *vm, uint64_t pool, uint32_t operand)
{
	const struct layout *layout = &vm->layout;
	uint64_t cache = memory_word(vm->memory, pool + layout->pool_cache), at = 0;
	if (layout_has(layout->cache_methods) && layout_has(layout->method_entry_bytes) &&
	    layout_has(layout->method_entry_index))
		at = memory_word(vm->memory, cache + layout->cache_methods) + ARRAY_DATA +
		     operand * layout->method_entry_bytes + layout->method_entry_index;
	else if (layout_has(layout->cache_bytes) && layout_has(layout->cache_entry_bytes) &&
		 layout_has(layout->cache_entry_indices))
		at = cache + layout->cache_bytes + operand * layout->cache_entry_bytes +
		     layout->cache_entry_indices;
	return cache && at ? memory_number(vm->memory, at, 2) : 0;
}

/* In JDK 8 the slot has the Klass itself, or an odd number if it is not resolved. */
static uint64_t pool_class(const struct hotspot *vm, uint64_t pool, uint64_t index)
{
	uint64_t slot = pool_slot(vm, pool, index);
	if (!layout_has(vm->layout.pool_classes))
		return slot % 8 ? 0 : slot;
	uint64_t classes = memory_word(vm->memory, pool + vm->layout.pool_classes);
	return slot ? memory_word(vm->memory, classes + ARRAY_DATA + 8 * (slot & UINT16_MAX)) : 0;
}

/* `field` is the offset of the index of its name or its signature. Returns that Symbol. */
static uint64_t symbol_of(const struct hotspot *vm, uint64_t method, uint64_t field)
{
	uint64_t const_method = memory_word(vm->memory, method + vm->layout.method_const);
	return pool_slot(vm, pool_of(vm, const_method),
			 memory_number(vm->memory, const_method + field, 2));
}

/* HotSpot sorts a class's methods by the address of their name. */
static uint64_t find_method(const struct hotspot *vm, uint64_t class, uint64_t name,
			    uint64_t signature)
{
	const struct layout *layout = &vm->layout;
	uint64_t methods = memory_word(vm->memory, class + layout->class_methods);
	uint64_t count = (uint16_t)memory_number(vm->memory, methods, 4), low = 0;
	for (uint64_t high = count; low < high;) {
		uint64_t middle = (low + high) / 2;
		uint64_t method = memory_word(vm->memory, methods + ARRAY_DATA + 8 * middle);
		if (symbol_of(vm, method, layout->const_name) < name)
			low = middle + 1;
		else
			high = middle;
	}
	for (uint64_t i = low; i < count && i < low + OVERLOADS_MAX; i++) {
		uint64_t method = memory_word(vm->memory, methods + ARRAY_DATA + 8 * i);
		if (symbol_of(vm, method, layout->const_name) != name)
			break;
		if (symbol_of(vm, method, layout->const_signature) == signature)
			return method;
	}
	return 0;
}

uint64_t bytecodes_callee(const struct hotspot *vm, uint64_t caller, uint32_t operand)
{
	const struct layout *layout = &vm->layout;
	if (!layout_has(layout->pool_cache) || !layout_has(layout->class_methods) ||
	    !layout_has(layout->const_signature))
		return 0;

	/* A Methodref and a NameAndType each have two indexes of 16 bits in their slot. */
	uint64_t pool = pool_of(vm, memory_word(vm->memory, caller + layout->method_const));
	uint32_t reference = (uint32_t)pool_slot(vm, pool, pool_index_of(vm, pool, operand));
	uint32_t name_and_type = (uint32_t)pool_slot(vm, pool, reference >> 16);
	uint64_t name = pool_slot(vm, pool, name_and_type & UINT16_MAX);
	uint64_t signature = pool_slot(vm, pool, name_and_type >> 16);
	uint64_t class = name ? pool_class(vm, pool, reference & UINT16_MAX) : 0, method = 0;
	for (int i = 0; class && !method && i < SUPERCLASSES_MAX; i++) {
		method = find_method(vm, class, name, signature);
		class = memory_word(vm->memory, class + layout->class_super);
	}
	return method;
}
