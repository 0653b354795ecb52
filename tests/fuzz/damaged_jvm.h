/*
 * For the fuzzers of what reads a JVM's memory. The undamaged image is that of a real JVM, which
 * this starts and which ends with the fuzzer.
 */
#ifndef JDIAG_TESTS_FUZZ_DAMAGED_JVM_H
#define JDIAG_TESTS_FUZZ_DAMAGED_JVM_H

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "collectors/collect.h"
#include "collectors/session/stack_reader.h"
#include "helper/server.h"

#define MUTATIONS_MAX 64
#define STACK_BYTES (128 << 10)

enum mutation_kind {
	MUTATE_REGISTER,
	MUTATE_STACK,
	MUTATE_MEMORY,
	MUTATION_KIND_COUNT
};

struct mutation {
	uint64_t kind, position, offset, operation, value;
};

static struct {
	struct target target;
	struct hotspot_source source;

	struct mutation mutations[MUTATIONS_MAX];
	size_t mutation_count;
	uint64_t reads;
	uint8_t stack[STACK_BYTES];
} state;

/* A small step from the true value, or a copy of another, gets further than noise does. */
static inline uint64_t mutate(uint64_t word, const struct mutation *mutation)
{
	uint64_t other;
	memcpy(&other, state.stack + mutation->value % 512 * 8, sizeof other);
	switch (mutation->operation % 4) {
	case 0:
		return word + (uint64_t)(int16_t)mutation->value;
	case 1:
		return word ^ UINT64_C(1) << mutation->value % 64;
	case 2:
		return other;
	default:
		return mutation->value;
	}
}

static inline void mutate_bytes(uint8_t *bytes, size_t count, const struct mutation *mutation)
{
	uint64_t word = 0;
	size_t at = mutation->offset * 4 % count, width = count - at < 8 ? count - at : 8;
	memcpy(&word, bytes + at, width);
	word = mutate(word, mutation);
	memcpy(bytes + at, &word, width);
}

static inline size_t read_damaged(const struct memory *memory, uint64_t address, void *out,
				  size_t count)
{
	(void)memory;
	if (!count || !memory_read_constant(&state.target.memory, address, out, count))
		return 0;
	for (size_t i = 0; i < state.mutation_count; i++)
		if (state.mutations[i].kind == MUTATE_MEMORY &&
		    state.mutations[i].position == state.reads)
			mutate_bytes(out, count, &state.mutations[i]);
	state.reads++;
	return count;
}

static inline void damaged_jvm_read_mutations(struct cursor input)
{
	for (state.mutation_count = 0; input.left && state.mutation_count < MUTATIONS_MAX;
	     state.mutation_count++) {
		struct mutation *mutation = &state.mutations[state.mutation_count];
		mutation->kind = cursor_le(&input, 1) % MUTATION_KIND_COUNT;
		mutation->position = cursor_varint(&input);
		mutation->offset = cursor_varint(&input);
		mutation->operation = cursor_le(&input, 1);
		mutation->value = cursor_varint(&input);
	}
}

/* To be called first: the fuzzer is also started as the helper of another. */
static inline void damaged_jvm_serve(int argc, char **argv)
{
	int status = helper_server_main(argc, argv);
	if (status >= 0)
		_exit(status);
}

/* Returns once it has printed something. `home` may be NULL, for the java on the PATH. */
static inline void damaged_jvm_start(struct stack_reader *reader, struct model *model,
				     const char *const *command, const char *home)
{
	int input[2], output[2];
	if (pipe(input) < 0 || pipe(output) < 0)
		abort();
	int pid = fork();
	if (pid == 0) {
		char java[PATH_MAX];
		snprintf(java, sizeof java, "%s%sjava", home ? home : "", home ? "/bin/" : "");
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		execvp(java, (char *const *)(uintptr_t)command);
		_exit(127);
	}
	close(output[1]);

	char ready[6];
	struct error err;
	stack_reader_init(reader, &state.target, model);
	if (pid < 0 || read(output[0], ready, sizeof ready) <= 0 ||
	    target_open(&state.target, pid, &err) < 0 || !stack_reader_can_walk(reader))
		abort();
	state.source = reader->vm.source;
}

#endif
