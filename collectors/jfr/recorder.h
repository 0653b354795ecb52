/* Starts a Flight Recorder recording through attach, stops it, and reads it into the capture. */
#ifndef JDIAG_COLLECTORS_JFR_RECORDER_H
#define JDIAG_COLLECTORS_JFR_RECORDER_H

#include "collectors/session/session.h"

extern const struct collector jfr_collector;

#endif
