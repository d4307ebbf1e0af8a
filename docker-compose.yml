# The service, whose log shows its API key:
#   docker compose up
# The same, with trees grown on Dask workers:
#   WEALD_DASK_SCHEDULER=tcp://dask-scheduler:8786 docker compose --profile cluster up

x-build: &build
  context: .
  args:
    REQUIREMENTS: requirements/cluster.txt

# Dask runs the code of whoever reaches it, so it gets no published port and no route out.
x-dask: &dask
  profiles: [cluster]
  build: *build
  networks: [dask]
  init: true
  restart: unless-stopped
  healthcheck:
    disable: true

services:
  weald:
    build: *build
    ports:
      - "127.0.0.1:8000:8000"
    volumes:
      - data:/data
    environment:
      WEALD_API_KEY: ${WEALD_API_KEY:-}
      WEALD_DASK_SCHEDULER: ${WEALD_DASK_SCHEDULER:-}
    networks: [default, dask]
    init: true
    restart: unless-stopped
    stop_grace_period: 30s # longer than WEALD_DRAIN_SECONDS

  dask-scheduler:
    <<: *dask
    command: [dask, scheduler, --no-dashboard]

  dask-worker:
    <<: *dask
    command: [dask, worker, "tcp://dask-scheduler:8786", --no-dashboard]
    depends_on: [dask-scheduler]
    deploy:
      replicas: 2

networks:
  dask:
    internal: true

volumes:
  data:
