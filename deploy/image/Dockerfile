# One image for the driver, the scheduler and the workers. From the top of the clone:
#   docker build -f deploy/image/Dockerfile -t dbn:0.1.0 .
FROM python:3.11.14-slim-bookworm AS base

# Compiled kernels serve one kind of processor, so name one that all servers can stand in for.
FROM base AS base-amd64
ENV NUMBA_CPU_NAME=x86-64-v3 NUMBA_CPU_FEATURES=""
FROM base AS base-arm64
ENV NUMBA_CPU_NAME=generic

FROM base-${TARGETARCH}
ENV NUMBA_CACHE_DIR=/home/dbn/kernels
# Workers reuse freed memory. See "Sizing" in docs/operations.md.
ENV MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=67108864
COPY pyproject.toml README.md deploy/image/constraints.txt deploy/image/compile_kernels.py /src/
COPY dbn /src/dbn
RUN pip install --no-cache-dir --constraint /src/constraints.txt /src
RUN useradd --create-home --uid 10001 dbn
USER 10001
WORKDIR /home/dbn
RUN python /src/compile_kernels.py
CMD ["dbn", "--help"]
