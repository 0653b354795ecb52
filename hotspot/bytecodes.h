/* Reads a method's bytecodes as HotSpot has rewritten them, for their loops and calls. */
#ifndef JDIAG_HOTSPOT_BYTECODES_H
#define JDIAG_HOTSPOT_BYTECODES_H

#include "hotspot/hotspot.h"

struct instruction {
	enum {
		INSTRUCTION_OTHER,
		INSTRUCTION_BACKWARD_BRANCH, /* `operand` is the bci of its target */
		INSTRUCTION_CALL,	     /* `operand` is for bytecodes_callee */
	} kind;
	uint32_t operand;
	uint32_t bytes; /* 0 at the end of the code, or if the instruction is not known */
};

bool bytecodes_is_branch(uint8_t opcode);
bool bytecodes_is_call(uint8_t opcode);

/* `code` is all of the method's bytecodes. */
struct instruction bytecodes_read(struct cursor code, uint32_t bci);

/*
 * The Method that a call in the Method at `caller` names, or 0. For a virtual call that is the
 * declared one, which may be abstract.
 */
uint64_t bytecodes_callee(const struct hotspot *vm, uint64_t caller, uint32_t operand);

#endif
