/* Splits text into words, and a camel-case word into parts. */
#ifndef JDIAG_REDACT_RULES_WORDS_H
#define JDIAG_REDACT_RULES_WORDS_H

#include "core/span.h"

/* Letters, digits and all that is not ASCII. */
bool is_word_character(char c);

/* Takes the word characters at the front, which may be none. */
struct span take_word(struct span *text);

/* Takes one part of a word that is not empty: "parseHTTPHeader2" has four. */
struct span take_part(struct span *word);

/* The digits at the end of the text, which may be none. */
struct span final_digits(struct span text);

/* "int", "void" and the like. */
bool is_primitive(struct span type);

/* Whether a class's name is like "(Lpkg.Order;I)V" or "[Lpkg.Order;". */
bool is_descriptor(struct span text);

/* Takes the next class of a descriptor; an empty one if there is none. */
struct span take_described_class(struct span *descriptor);

#endif
