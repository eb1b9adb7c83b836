# Redis, PostgreSQL and workers. The passwords come from a .env file: see docs/production.md.
name: reviewmill

x-reviewmill: &reviewmill
  build: .
  init: true
  environment:
    REVIEWMILL_DB: postgresql://reviewmill@postgres/reviewmill
    PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    REVIEWMILL_BROKER: redis://:${REDIS_PASSWORD:?Put REDIS_PASSWORD in .env}@redis:6379/0
    REVIEWMILL_PROCESSES: ${REVIEWMILL_PROCESSES:-}
    REVIEWMILL_THREADS: ${REVIEWMILL_THREADS:-}
  # Dumps, and any reviewmill.toml, plugins and checkpoints: every service must see the same.
  working_dir: /data
  volumes:
    - ${DATA_FOLDER:-./data}:/data:ro
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *reviewmill
  command: [worker]
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    # A worker that is alive, and can write, keeps its name in the database.
    test: [CMD-SHELL, 'reviewmill status --json | grep -q "\"$$(hostname):"']
    interval: 60s
    timeout: 30s
    start_period: 60s

services:
  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: reviewmill
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - postgres:/var/lib/postgresql/data
    shm_size: 1gb
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=reviewmill]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?Put REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports:
      - 127.0.0.1:${REDIS_PORT:-6379}:6379
    volumes:
      - redis:/data
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12

  worker: *worker

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args:
        EXTRAS: "[gpu]"
    command: [worker, --device, cuda]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

  # For single commands: docker compose run --rm cli enqueue reviews.csv --wait
  cli:
    <<: *reviewmill
    profiles: [cli]
    command: [status]

volumes:
  postgres:
  redis:
