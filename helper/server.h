/* The entry point of the helper process. helper/client.h describes the helper and starts it. */
#ifndef JDIAG_HELPER_SERVER_H
#define JDIAG_HELPER_SERVER_H

/*
 * The helper is this same program, executed again, so main() must call this first. Returns -1 in
 * an ordinary run. In the helper it serves requests until jdiag ends, and returns the exit status.
 */
int helper_server_main(int argc, char **argv);

#endif
