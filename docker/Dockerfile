# The official PostgreSQL image with graphhash in it. From the top of the project:
#
#     docker build -f docker/Dockerfile -t graphhash .
#
# "--build-arg PG_MAJOR=17" chooses a PostgreSQL, and "--target gpu" adds what a GPU needs.
ARG PG_MAJOR=18

FROM rust:1.95-slim-bookworm AS rust

FROM postgres:${PG_MAJOR}-bookworm AS build
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make
COPY . /graphhash
RUN make -C /graphhash deb

FROM postgres:${PG_MAJOR}-bookworm AS installed
RUN --mount=from=build,source=/graphhash/build/dist,target=/dist dpkg --install /dist/*.deb

FROM build AS nvrtc
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip
RUN pip install --target /wheel -r /graphhash/crates/gpu/cuda/requirements.txt

# NVRTC compiles the kernels. The driver's libcuda comes from the host, when the container starts.
FROM installed AS gpu
COPY --from=nvrtc /wheel/nvidia/cuda_nvrtc/lib/libnvrtc.so.* \
    /wheel/nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.* /usr/local/lib/
RUN ldconfig
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["postgres", "-c", "shared_preload_libraries=graphhash"]

# The last stage is the default.
FROM installed AS cpu
