# Run from the project's root directory:
#   docker build --platform linux/amd64 -f deploy/Dockerfile -t jdiag .
# deploy/image/build builds the same image without Docker.
FROM debian:12 AS build
WORKDIR /src
COPY . .
RUN bash -c 'source scripts/setup.sh && install_missing "${BUILD_PACKAGES[@]}" busybox-static && \
    choose_jdk && build build'
RUN deploy/image/assemble build /image

FROM scratch
COPY --from=build /image /
USER 65532:65532
ENV PATH=/bin
ENV HOME=/tmp
WORKDIR /tmp
LABEL org.opencontainers.image.title=jdiag
CMD ["sh"]
