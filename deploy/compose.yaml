# A scheduler, two workers and MinIO on one machine. From this folder:
#   export MINIO_PASSWORD=$(openssl rand -hex 16)
#   docker compose up --detach --build
#   docker compose run --rm driver dbn simulate --random graph --rows 100000 --out s3://lake/demo
#   docker compose run --rm driver dbn fit s3://lake/demo --graph s3://lake/demo/_model.json --out s3://lake/model
# Whoever reaches a Dask scheduler can run code on it, so its port is not published.
name: dbn

x-dbn: &dbn
  image: dbn:0.1.0
  pull_policy: never
  init: true
  environment:
    AWS_ACCESS_KEY_ID: dbn
    AWS_SECRET_ACCESS_KEY: ${MINIO_PASSWORD:?choose a password of 8 characters or more}
    AWS_ENDPOINT_URL: http://minio:9000
    DASK_SCHEDULER_ADDRESS: tcp://scheduler:8786

services:
  scheduler:
    <<: *dbn
    build: {context: .., dockerfile: deploy/image/Dockerfile}
    command: [dask, scheduler, --no-dashboard]
    restart: unless-stopped

  worker:
    <<: *dbn
    command: [dask, worker, --nthreads, "1", --memory-limit, 2GiB, --no-dashboard]
    depends_on: [scheduler]
    deploy: {replicas: 2}
    restart: unless-stopped

  driver:
    <<: *dbn
    profiles: [driver]
    depends_on: [minio, worker]
    volumes: [../jobs:/home/dbn/jobs:ro]

  # MinIO no longer publishes images, so this is conda-forge's build.
  minio:
    build:
      dockerfile_inline: |
        FROM mambaorg/micromamba:2.3.2
        RUN micromamba install --yes --name base --channel conda-forge minio-server=2025.01.20
        RUN mkdir -p /home/mambauser/data/lake
    command: [minio, server, /home/mambauser/data]
    environment:
      MINIO_ROOT_USER: dbn
      MINIO_ROOT_PASSWORD: ${MINIO_PASSWORD:?}
      MINIO_BROWSER: "off"
      MINIO_UPDATE: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: [lake:/home/mambauser/data]
    restart: unless-stopped

volumes:
  lake:
