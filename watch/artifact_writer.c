#include "watch/artifact_writer.h"

/* If another program keeps filling the disk, evicting more would empty the directory in vain. */
#define MAX_EVICTIONS_FOR_A_PROFILE 3

/*
 * Call it after a failed write, with its error. If the disk is full, evicts the oldest profiles,
 * twice as many with each call, and adds them to `evicted`. Returns whether to try again.
 */
static bool free_disk_space(struct artifact_writer *writer, enum watch_artifact kind, int *evicted,
			    struct error *err)
{
	seal_close_output(&writer->seal); /* the partial file still takes up space */
	if (err->code != ERROR_NO_SPACE)
		return false;
	error_set_next(err,
		       "free some disk space, put --dir on a larger disk, or lower --max-size");
	if (kind == WATCH_PROFILE && *evicted >= MAX_EVICTIONS_FOR_A_PROFILE)
		return false;
	struct error refusal;
	int count = artifact_dir_evict_profiles(writer->dir, *evicted + 1, false, &refusal);
	if (count == 0 && kind == WATCH_INCIDENT)
		count = artifact_dir_evict_profiles(writer->dir, *evicted + 1, true, &refusal);
	if (count < 0)
		*err = refusal;
	else
		*evicted += count;
	return count > 0;
}

int artifact_writer_init(struct artifact_writer *writer,
			 const struct artifact_writer_config *config, struct artifact_dir *dir,
			 struct error *err)
{
	*writer = (struct artifact_writer){*config, .dir = dir};
	int evicted = 0;
	while (config->prepare_seal(config->context, &writer->seal, err) < 0) {
		if (!free_disk_space(writer, WATCH_PROFILE, &evicted, err))
			return -1;
		seal_deinit(&writer->seal);
	}
	return 0;
}

void artifact_writer_deinit(struct artifact_writer *writer)
{
	seal_deinit(&writer->seal);
}

/* Incidents are still written until the directory has twice its size limit. */
static int check_size_limit(struct artifact_dir *dir, enum watch_artifact kind, struct error *err)
{
	int64_t allowed_excess = kind == WATCH_INCIDENT ? dir->config.max_bytes : 0;
	if (dir->excess_bytes > allowed_excess && artifact_dir_clean(dir, err) < 0)
		return -1;
	if (dir->excess_bytes > allowed_excess)
		return error_set(
			err, ERROR_LIMIT,
			"fix the --exec command, release holds, or raise --max-size",
			"an artifact was not written: --max-size is reached, and the remaining "
			"artifacts are on hold or not sent yet");
	return 0;
}

/* As a last resort on a full disk, it omits the HTML report. */
static int write_with_retries(struct artifact_writer *writer, const struct capture *capture,
			      enum watch_artifact kind, struct attachments *attachments,
			      struct error *err)
{
	int evicted = 0;
	while (seal_renew(&writer->seal, err) < 0 ||
	       seal_write_capture(&writer->seal, capture, &attachments->summary, &attachments->page,
				  NULL, err) < 0) {
		if (free_disk_space(writer, kind, &evicted, err))
			continue;
		if (err->code != ERROR_NO_SPACE || !attachments->page.length)
			return -1;
		buffer_deinit(&attachments->page);
	}
	return 0;
}

int artifact_writer_write(struct artifact_writer *writer, const struct capture *capture,
			  enum watch_artifact kind, struct error *err)
{
	if (check_size_limit(writer->dir, kind, err) < 0)
		return -1;
	writer->seal.name_suffix =
		kind == WATCH_PROFILE ? SEAL_PROFILE_SUFFIX : SEAL_INCIDENT_SUFFIX;

	/* An HTML report would be most of a profile's size; `jdiag report` can make it later. */
	AUTO_ATTACHMENTS struct attachments attachments = {
		.roles = writer->config.roles,
		.wants_page = kind == WATCH_INCIDENT,
		.is_urgent = writer->config.is_urgent,
		.diag = writer->config.diag,
	};
	attachments_make(&attachments, capture, seal_label(&writer->seal, capture).expires_unix_ns);
	if (write_with_retries(writer, capture, kind, &attachments, err) < 0)
		return error_prefix(err, "an artifact was not written");
	writer->has_omitted_verdict |= !attachments.has_verdict;
	return 0;
}
