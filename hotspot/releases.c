#include "hotspot/releases.h"

#include <stdint.h>

#include "core/cleanup.h"

#define F(name) (UINT64_C(1) << FEATURE_##name)

/* Each release has the features of the previous row, plus `gains` and minus `loses`. */
static const struct {
	int major;
	enum release_support support;
	uint64_t gains, loses;
} releases[] = {
	{8, RELEASE_TESTED,
	 F(METHOD_ID_POINTERS) | F(METASPACE_IN_HEAP_INFO) | F(BCI_IN_COLLECTION), 0},
	{9, RELEASE_TESTED, F(MIRROR_IN_FRAME) | F(NAMES_THREADS), F(BCI_IN_COLLECTION)},
	{10, RELEASE_TESTED, 0, 0},
	{11, RELEASE_TESTED, F(ALLOCATION_SAMPLING), 0},
	{12, RELEASE_UNTESTED, 0, 0},
	{13, RELEASE_UNTESTED, 0, 0},
	{14, RELEASE_UNTESTED, F(REPLACES_SOCKET), 0},
	{15, RELEASE_UNTESTED, 0, 0},
	{16, RELEASE_UNTESTED, F(ELASTIC_METASPACE) | F(OOP_HANDLES) | F(JFR_ALLOCATION_SAMPLE), 0},
	{17, RELEASE_TESTED, F(HANDSHAKES) | F(MUTEX_NAME_POINTER), 0},
	{18, RELEASE_UNTESTED, 0, 0},
	{19, RELEASE_UNTESTED, F(VIRTUAL_THREADS), 0},
	{20, RELEASE_TESTED, F(NONZERO_STREAMS), 0},
	{21, RELEASE_TESTED, F(LOAD_WARNING) | F(TWO_ZGCS), 0},
	{22, RELEASE_TESTED, 0, 0},
	{23, RELEASE_TESTED, 0, 0},
	{24, RELEASE_TESTED, F(OWNER_IS_ID) | F(UNBLOCKER_THREAD) | F(ZGC_HAS_GENERATIONS),
	 F(TWO_ZGCS)},
	{25, RELEASE_TESTED, F(STREAMS_REPLIES), F(METASPACE_IN_HEAP_INFO)},
	{26, RELEASE_TESTED, 0, F(METHOD_ID_POINTERS)},
	{27, RELEASE_TESTED, 0, 0},
};

bool release_has(int major, enum feature feature)
{
	uint64_t features = 0;
	for (size_t i = 0; i < COUNT_OF(releases) && releases[i].major <= major; i++)
		features = (features | releases[i].gains) & ~releases[i].loses;
	return features >> feature & 1;
}

enum release_support release_support(int major)
{
	for (size_t i = 0; i < COUNT_OF(releases); i++)
		if (releases[i].major == major)
			return releases[i].support;
	return major > release_newest() ? RELEASE_UNTESTED : RELEASE_UNSUPPORTED;
}

int release_oldest(void)
{
	return releases[0].major;
}

int release_newest(void)
{
	return releases[COUNT_OF(releases) - 1].major;
}
