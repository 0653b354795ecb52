/* HotSpot's frames on x86-64, in words below the frame pointer (see frame_x86.hpp). */
#ifndef JDIAG_ARCH_X86_64_FRAME_LAYOUT_H
#define JDIAG_ARCH_X86_64_FRAME_LAYOUT_H

enum {
	WORDS_TO_SENDER_SP = 1,
	WORDS_TO_METHOD = 3,
	WORDS_TO_CALL_WRAPPER = 6,

	/* These are one word lower if the frame has a mirror slot. */
	WORDS_TO_LOCALS = 6,
	WORDS_TO_BCP = 7,
	WORDS_TO_MONITOR_TOP = 8,
};

#endif
