# Two replicas on one PostgreSQL, with a Dask scheduler and a worker for their trainings. See docs/replicas.md.
name: learnd

x-learnd: &learnd
  build:
    context: .
    args:
      EXTRAS: postgres,dask
  restart: unless-stopped
  init: true

x-replica: &replica
  <<: *learnd
  environment:
    LEARND_API_KEY: ${LEARND_API_KEY:?set it to a long random text}
    LEARND_DATABASE_URL: postgresql://learnd:${POSTGRES_PASSWORD:?set it to random letters and digits}@database/learnd
    LEARND_DASK_SCHEDULER: tcp://scheduler:8786
  networks: [default, storage, training]
  depends_on:
    database:
      condition: service_healthy
    scheduler:
      condition: service_started

x-dask: &dask
  <<: *learnd
  entrypoint: [dask]
  healthcheck:
    disable: true
  # Whoever reaches the scheduler can run code on its workers.
  networks: [training]

services:
  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8002:8000"]

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: learnd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to random letters and digits}
    volumes: [database:/var/lib/postgresql/data]
    networks: [storage]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=learnd]
      interval: 2s
      retries: 30

  scheduler:
    <<: *dask
    command: [scheduler, --host=scheduler, --port=8786, --no-dashboard]

  worker:
    <<: *dask
    command: [worker, "tcp://scheduler:8786", --nthreads=2, --no-dashboard]
    depends_on: [scheduler]

networks:
  storage:
    internal: true
  training:
    internal: true

volumes:
  database:
