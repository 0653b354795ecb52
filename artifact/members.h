/*
 * The members of an artifact that is being read. The artifact is read once, because it may come
 * from a pipe, and no member may be used before all are verified. So they are stored: in memory up
 * to a limit, and beyond it compressed in a spool.
 */
#ifndef JDIAG_ARTIFACT_MEMBERS_H
#define JDIAG_ARTIFACT_MEMBERS_H

#include "artifact/digest.h"
#include "artifact/spool.h"
#include "artifact/tar.h"
#include "core/gzip.h"

#define MEMBERS_MAX_MEMORY_BYTES ((size_t)32 << 20)

#define MANIFEST_MEMBER "manifest.json"
#define SUMMARY_MEMBER "summary.txt"
#define MEMBER_GZIP_SUFFIX ".gz"

#define AUTO_MEMBER_READER __attribute__((cleanup(member_reader_deinit)))

/* A member as it is in the tar, and as the manifest lists it. */
struct member_info {
	char name[TAR_NAME_BYTES];
	uint64_t size;
	char sha256[DIGEST_TEXT_BYTES];
};

struct member {
	struct member_info info;
	bool is_spooled;
	uint64_t offset;
	uint64_t spooled_bytes;
};

struct members {
	struct table rows; /* struct member */
	bool keeps_content;
	struct buffer memory;
	struct spool *spool; /* NULL until it is needed */
};

/* Without `keeps_content`, members are only measured, and cannot be read. */
void members_init(struct members *members, bool keeps_content);

/* Wipes the plain text. Accepts a zeroed struct. */
void members_deinit(struct members *members);

/* Reads `content` to its end. `name` is zeroed to its end, and `size` is the most to expect. */
int members_add(struct members *members, const char name[TAR_NAME_BYTES], uint64_t size,
		struct source *content, struct error *err);

/* Call this after the last members_add, and before reading. */
int members_finish(struct members *members, struct error *err);

/* The member of exactly this name, or NULL. */
const struct member *members_find(const struct members *members, const char *name);

/* Whether format 2 stores a file of this name gzipped, with MEMBER_GZIP_SUFFIX added. */
bool member_is_gzipped_text(const char *plain_name);

/* Reads one member. Only one reader may be in use at a time. It must not be copied or moved. */
struct member_reader {
	struct source source;
	struct source *in;
	uint64_t count;
	struct fd_source memory;
	struct limited_source spooled;
	struct gzip_source unspooled;
	struct gzip_source inflated;
};

/* With `inflates`, it removes the member's own gzip. */
int member_reader_init(struct member_reader *reader, const struct members *members,
		       const struct member *member, bool inflates, struct error *err);
void member_reader_deinit(struct member_reader *reader);

#endif
