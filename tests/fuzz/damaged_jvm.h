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

#define BLOWS_MAX 64
#define STACK_BYTES (128 << 10)

enum aim {
	AIM_REGISTER,
	AIM_STACK,
	AIM_MEMORY,
	AIM_COUNT
};

struct blow {
	uint64_t aim, place, offset, manner, value;
};

static struct {
	struct target target;
	struct hotspot_source source;

	struct blow blows[BLOWS_MAX];
	size_t blow_count;
	uint64_t reads;
	uint8_t stack[STACK_BYTES];
} state;

/* A small step from the true value, or a copy of another, gets further than noise does. */
static inline uint64_t strike(uint64_t word, const struct blow *blow)
{
	uint64_t other;
	memcpy(&other, state.stack + blow->value % 512 * 8, sizeof other);
	switch (blow->manner % 4) {
	case 0:
		return word + (uint64_t)(int16_t)blow->value;
	case 1:
		return word ^ UINT64_C(1) << blow->value % 64;
	case 2:
		return other;
	default:
		return blow->value;
	}
}

static inline void strike_bytes(uint8_t *bytes, size_t count, const struct blow *blow)
{
	uint64_t word = 0;
	size_t at = blow->offset * 4 % count, width = count - at < 8 ? count - at : 8;
	memcpy(&word, bytes + at, width);
	word = strike(word, blow);
	memcpy(bytes + at, &word, width);
}

static inline size_t read_damaged(const struct memory *memory, uint64_t address, void *out,
				  size_t count)
{
	(void)memory;
	if (!count || !memory_read_constant(&state.target.memory, address, out, count))
		return 0;
	for (size_t i = 0; i < state.blow_count; i++)
		if (state.blows[i].aim == AIM_MEMORY && state.blows[i].place == state.reads)
			strike_bytes(out, count, &state.blows[i]);
	state.reads++;
	return count;
}

static inline void damaged_jvm_read_blows(struct cursor input)
{
	for (state.blow_count = 0; input.left && state.blow_count < BLOWS_MAX; state.blow_count++) {
		struct blow *blow = &state.blows[state.blow_count];
		blow->aim = cursor_le(&input, 1) % AIM_COUNT;
		blow->place = cursor_varint(&input);
		blow->offset = cursor_varint(&input);
		blow->manner = cursor_le(&input, 1);
		blow->value = cursor_varint(&input);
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
