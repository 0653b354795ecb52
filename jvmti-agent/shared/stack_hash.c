#include "jvmti-agent/shared/stack_hash.h"

#include "jvmti-agent/shared/emit.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
	return agent_multiply_and_fold(hash ^ word, UINT64_C(0x9e3779b97f4a7c15));
}

/* Addresses in the stack count from its top, so that threads with the same frames have one hash. */
static uint64_t mix_position(uint64_t hash, const struct snapshot *frames, uint64_t address)
{
	uint64_t words[ARCH_POSITION_WORDS];
	if (!arch_read_interpreted_position(frames, address, words))
		return hash;
	for (size_t i = 0; i < ARCH_POSITION_WORDS; i++) {
		uint64_t offset = words[i] - frames->stack_address;
		hash = mix(hash, offset < frames->stack_bytes ? offset : words[i]);
	}
	return hash;
}

uint64_t stack_hash_of(const struct agent_session *session, const struct record_sample *sample,
		       const void *stack)
{
	uint64_t from = arch_anchor_stack_start(sample->anchor.sp);
	uint64_t skipped = from - sample->stack_address;
	if (skipped >= sample->stack_bytes || skipped % sizeof(uint64_t) || session->flushes_fast)
		return 0;
	const struct snapshot frames = {.stack_address = from,
					.stack = (const uint8_t *)stack + skipped,
					.stack_bytes = sample->stack_bytes - skipped};

	const uint64_t code_low = agent.vm.code_low, code_bytes = agent.vm.code_high - code_low;
	const uint64_t *words = (const uint64_t *)frames.stack;
	uint64_t hash = mix(mix(frames.stack_bytes, sample->anchor.pc),
			    (uint64_t)sample->events << 8 | sample->state);
	for (size_t i = 0, count = frames.stack_bytes / sizeof *words; i < count; i++) {
		uint64_t code_offset = words[i] - code_low;
		if (code_offset < code_bytes)
			hash = mix_position(mix(hash, code_offset << 32 | i), &frames,
					    from + i * sizeof *words);
	}
	uint64_t period = (uint64_t)(sample->time_ns / PROTOCOL_HASH_PERIOD_NS);
	return (mix(hash, period) & ~PROTOCOL_HASH_PERIOD_MASK) |
	       (period & PROTOCOL_HASH_PERIOD_MASK);
}

static size_t index_of(uint64_t hash)
{
	return (hash >> 32) % SENT_STACKS_MAX;
}

/* Old return addresses can give each thread its own hash, and the shared table is small. */
bool stack_hash_was_sent(const struct agent_session *session, const struct thread_slot *wall_slot,
			 uint64_t hash)
{
	return hash && ((wall_slot && wall_slot->wall_stack_hash == hash) ||
			session->sent_stacks[index_of(hash)] == hash);
}

bool stack_hash_emit(struct agent_session *session, const struct thread_slot *wall_slot,
		     struct record_sample *sample, const void *frames, const char *subject,
		     const void *stack)
{
	uint64_t hash = sample->stack_hash;
	if (!sample->registers.sp && stack_hash_was_sent(session, wall_slot, hash))
		sample->stack_bytes = 0;
	if (!emit_sample(session, sample, frames, subject, stack))
		return false;

	/* Only now, so that every sample without the copy comes after this one in the ring. */
	if (hash && sample->stack_bytes)
		atomic_store_explicit(&session->sent_stacks[index_of(hash)], hash,
				      memory_order_release);
	return true;
}
