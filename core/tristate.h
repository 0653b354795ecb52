/* A yes-or-no answer that may not be known. */
#ifndef JDIAG_CORE_TRISTATE_H
#define JDIAG_CORE_TRISTATE_H

enum tristate {
	TRISTATE_UNKNOWN,
	TRISTATE_NO,
	TRISTATE_YES
};

#endif
