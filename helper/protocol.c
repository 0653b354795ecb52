#include "helper/protocol.h"

#include <string.h>
#include <sys/socket.h>

#include "core/cleanup.h"

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

ssize_t packet_send(int socket, const void *bytes, size_t count, int fd)
{
	union descriptor_message control = {.bytes = {0}};
	control.header.cmsg_len = CMSG_LEN(sizeof fd);
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
	struct iovec data = {(void *)bytes, count};
	struct msghdr message = {.msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = fd < 0 ? NULL : &control,
				 .msg_controllen = fd < 0 ? 0 : sizeof control};
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
}

ssize_t packet_receive(int socket, void *bytes, size_t size, int *fd)
{
	union descriptor_message control;
	struct iovec data = {bytes, size};
	struct msghdr message = {.msg_iov = &data,
				 .msg_iovlen = 1,
				 .msg_control = &control,
				 .msg_controllen = CMSG_LEN(sizeof *fd)};
	*fd = -1;
	ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
	const struct cmsghdr *header = count < 0 ? NULL : CMSG_FIRSTHDR(&message);
	if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof *fd))
		memcpy(fd, CMSG_DATA(header), sizeof *fd);
	return count;
}
