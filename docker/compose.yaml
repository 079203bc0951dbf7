# POSTGRES_PASSWORD=… docker compose -f docker/compose.yaml up
# POSTGRES_PASSWORD=… docker compose -f docker/compose.yaml --profile gpu up gpu
name: graphhash

x-server: &server
  environment:
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the postgres user}
  shm_size: 1gb  # parallel queries outgrow the default
  configs:
    - source: extension
      target: /docker-entrypoint-initdb.d/graphhash.sql
  healthcheck:
    # By TCP, which is off while the image sets up a new cluster.
    test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
    interval: 5s
    start_period: 1m

services:
  cpu:
    <<: *server
    build: {context: .., dockerfile: docker/Dockerfile, target: cpu}
    ports: ["127.0.0.1:5432:5432"]
    volumes: ["cpu-data:/var/lib/postgresql"]

  gpu:
    <<: *server
    profiles: [gpu]
    init: true  # as process 1, the server would take the death of an orphaned helper for a crash
    build: {context: .., dockerfile: docker/Dockerfile, target: gpu}
    ports: ["127.0.0.1:5433:5432"]
    volumes: ["gpu-data:/var/lib/postgresql"]
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

configs:
  extension:
    content: CREATE EXTENSION graphhash;

volumes:
  cpu-data:
  gpu-data:
