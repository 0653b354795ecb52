#include "hotspot/loop_candidates.h"

#include <sys/param.h>

#include "hotspot/bytecodes.h"
#include "hotspot/metadata.h"

/* HotSpot's defaults: it compiles, and inlines, no method with more bytecodes than these. */
#define HUGE_METHOD_BYTES 8000
#define FREQ_INLINE_BYTES 325

#define CALLS_MAX 96 /* that one search follows */
#define CALL_MAX_DEPTH 4
#define TO_END UINT32_MAX

/* A part of one method's bytecodes that may have run between the two PcDescs. */
struct part {
	uint64_t method;
	uint32_t from, to;
	uint32_t depth; /* 0 for a frame of a chain, and more for what that calls */
	size_t level;	/* the frame of the chain that it is, or that leads to it */
	uint32_t bci;	/* in that frame; set only if `depth` is above 0 */
};

/* The likeliest first. */
enum rank {
	RANK_HAS_LOOP,
	RANK_ABSTRACT,	     /* its implementations may have a loop */
	RANK_AROUND_PC_DESC, /* the next PcDesc is in its loop, as that of a trap can be */
};

struct candidate {
	struct part part;
	enum rank rank;
};

struct search {
	struct hotspot *vm;
	const struct inline_chain *chain;
	size_t fork; /* the last frame that it has in common with the PcDesc before the loop */
	size_t part_count, searched;
	struct part parts[3 * INLINE_MAX_DEPTH + CALLS_MAX];
	size_t calls;
	size_t count, with_loop;
	struct candidate candidates[CALLS_MAX];
};

static uint8_t opcode_at(struct hotspot *vm, const struct inline_chain *chain)
{
	struct code_position at = chain->frames[chain->count - 1];
	const struct java_method *method = metadata_method(vm, at.method);
	return method ? (uint8_t)memory_number(vm->memory, method->bytecodes.begin + at.bci, 1) : 0;
}

static void add_part(struct search *search, struct part part)
{
	if (search->part_count < COUNT_OF(search->parts) && part.from < part.to)
		search->parts[search->part_count++] = part;
}

static void add_candidate(struct search *search, struct part part, enum rank rank)
{
	for (size_t i = 0; i < search->count; i++)
		if (search->candidates[i].part.method == part.method)
			return;
	if (search->count == COUNT_OF(search->candidates))
		return;
	search->candidates[search->count++] = (struct candidate){part, rank};
	search->with_loop += rank == RANK_HAS_LOOP;
}

static void add_call(struct search *search, struct part caller, uint32_t bci, uint32_t operand)
{
	if (caller.depth >= CALL_MAX_DEPTH || search->calls++ >= CALLS_MAX)
		return;
	uint64_t callee = bytecodes_callee(search->vm, caller.method, operand);
	if (callee)
		add_part(search, (struct part){callee, 0, TO_END, caller.depth + 1, caller.level,
					       caller.depth ? caller.bci : bci});
}

static void add_loop(struct search *search, struct part part, uint32_t begin, uint32_t end)
{
	bool is_innermost = !part.depth && part.level + 1 == search->chain->count;
	part.bci = part.depth ? part.bci : begin;
	if (part.from <= begin && end < part.to)
		add_candidate(search, part, RANK_HAS_LOOP);
	else if (is_innermost && begin <= part.to && part.to < end)
		add_candidate(search, part, RANK_AROUND_PC_DESC);
}

static void search_part(struct search *search, struct part part)
{
	const struct java_method *method = metadata_method(search->vm, part.method);
	size_t size = method ? method->bytecodes.end - method->bytecodes.begin : SIZE_MAX;
	if (size > (part.depth ? FREQ_INLINE_BYTES : HUGE_METHOD_BYTES))
		return;
	if (!size && method->frame.line != LINE_NATIVE_METHOD)
		add_candidate(search, part, RANK_ABSTRACT);

	uint8_t bytes[HUGE_METHOD_BYTES];
	struct cursor code =
		hotspot_copy_metadata(search->vm, method->bytecodes.begin, bytes, size);
	struct instruction next;
	for (uint32_t bci = 0; (next = bytecodes_read(code, bci)).bytes; bci += next.bytes) {
		if (next.kind == INSTRUCTION_CALL && part.from <= bci && bci < part.to) {
			add_call(search, part, bci, next.operand);
		} else if (next.kind == INSTRUCTION_BACKWARD_BRANCH) {
			add_loop(search, part, next.operand, bci);
		}
	}
}

/* Breadth first, so that the limit of calls cuts off the deepest. */
static void search_parts(struct search *search)
{
	while (search->searched < search->part_count)
		search_part(search, search->parts[search->searched++]);
}

/* Adds what runs before the next PcDesc in its frames, starting at `bci` in the frame `level`. */
static void add_parts_up_to(struct search *search, size_t level, uint32_t bci)
{
	for (size_t i = search->chain->count; i-- > level;) {
		struct code_position at = search->chain->frames[i];
		add_part(search,
			 (struct part){at.method, i == level ? bci : 0, at.bci, .level = i});
	}
}

/* Adds what runs after a PcDesc, in its frames from `level` on. */
static void add_parts_from(struct search *search, const struct inline_chain *chain, size_t level)
{
	size_t fork = chain == search->chain ? chain->count : search->fork;
	for (size_t i = chain->count; i-- > level;) {
		struct code_position at = chain->frames[i];
		struct part part = {at.method, at.bci + 1, TO_END, .level = i};
		if (i > fork) {
			part.depth = (uint32_t)(i - fork);
			part.level = fork;
			part.bci = chain->frames[fork].bci;
		}
		add_part(search, part);
	}
}

/*
 * The code of a call is where its bytecode is. But C2 moves traps and the slow paths of allocations
 * to the end, so such a PcDesc can be from anywhere.
 */
static void add_parts_between(struct search *search, const struct inline_chain *before)
{
	const struct inline_chain *after = search->chain;
	size_t fork = 0;
	while (fork + 1 < MIN(before->count, after->count) &&
	       before->frames[fork].bci == after->frames[fork].bci &&
	       before->frames[fork + 1].method == after->frames[fork + 1].method)
		fork++;
	search->fork = fork;
	uint8_t opcode = opcode_at(search->vm, after);
	bool is_in_place = bytecodes_is_call(opcode) || bytecodes_is_branch(opcode);
	if (is_in_place && before->count && before->frames[fork].bci < after->frames[fork].bci) {
		add_parts_up_to(search, fork, before->frames[fork].bci + 1);
		add_parts_from(search, before, fork + 1);
	} else if (is_in_place) {
		add_parts_up_to(search, 0, 0);
		add_parts_from(search, before, 0);
	} else {
		add_parts_from(search, before, 0);
		add_parts_up_to(search, 0, 0);
		if (!before->count)
			add_parts_from(search, after, 0);
	}
}

static size_t nesting_of(const struct candidate *candidate)
{
	return candidate->part.level + candidate->part.depth;
}

/* By rank, and then the least deeply inlined first. The remainder by CALLS_MAX is the index. */
static size_t order_of(const struct search *search, size_t index)
{
	const struct candidate *candidate = &search->candidates[index];
	return ((size_t)candidate->rank * 2 * INLINE_MAX_DEPTH + nesting_of(candidate)) *
		       CALLS_MAX +
	       index;
}

/* Small loops deep in a library must not crowd out an interface that the method itself calls. */
static void offer_last_place(const struct search *search, size_t last,
			     struct loop_candidates *found)
{
	const struct candidate *chosen = &search->candidates[last];
	if (chosen->rank != RANK_HAS_LOOP || found->count < LOOP_CANDIDATES_MAX)
		return;
	for (size_t i = 0; i < search->count; i++)
		if (search->candidates[i].rank == RANK_ABSTRACT &&
		    nesting_of(&search->candidates[i]) < nesting_of(chosen))
			chosen = &search->candidates[i];
	found->methods[found->count - 1] = chosen->part.method;
}

static void list_candidates(const struct search *search, struct loop_candidates *found)
{
	const struct part *outermost = &search->candidates[0].part;
	for (size_t i = 0; i < search->count; i++)
		if (search->candidates[i].part.level < outermost->level)
			outermost = &search->candidates[i].part;
	bool is_known = search->count == 1 && !outermost->depth;
	if (is_known && outermost->level + 1 == search->chain->count &&
	    search->chain->frames[outermost->level].bci)
		return;
	found->certain = *search->chain;
	found->certain.count = outermost->level + 1;
	found->certain.frames[outermost->level].bci = outermost->bci;
	size_t listed = is_known ? 0 : MIN(search->count, LOOP_CANDIDATES_MAX);
	for (size_t least = 0; found->count < listed;) {
		size_t best = SIZE_MAX;
		for (size_t i = 0; i < search->count; i++)
			if (order_of(search, i) >= least)
				best = MIN(best, order_of(search, i));
		least = best + 1;
		found->methods[found->count++] = search->candidates[best % CALLS_MAX].part.method;
		offer_last_place(search, best % CALLS_MAX, found);
	}
}

void loop_candidates_find(struct hotspot *vm, uint64_t compiled, const struct inline_chain *before,
			  const struct inline_chain *after, struct loop_candidates *found)
{
	const struct inline_chain whole = {1, {{compiled, 0}}};
	struct search search = {.vm = vm, .chain = after->count ? after : &whole};
	found->certain.count = found->count = 0;
	add_parts_between(&search, before);
	search_parts(&search);
	if (!search.with_loop) {
		if (after->count)
			add_parts_from(&search, after, 0);
		else
			add_part(&search, (struct part){compiled, 0, TO_END, .level = 0});
		search_parts(&search);
	}
	if (search.count)
		list_candidates(&search, found);
}
