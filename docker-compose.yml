# The service, whose log shows its API key:
#   docker compose up
# The same, with trees grown on Dask workers:
#   WEALD_DASK_SCHEDULER=tcp://dask-scheduler:8786 docker compose --profile cluster up
# Two replicas on PostgreSQL and S3, behind nginx on port 8080:
#   docker compose --profile replicas up proxy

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

x-backend: &backend
  profiles: [replicas]
  networks: [backend]
  restart: unless-stopped

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: weald
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:-only-on-the-internal-network}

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
    read_only: true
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

  replica:
    <<: *backend
    build: *build
    volumes:
      - replica-data:/data # shared, so that both use the key that the first one makes
    environment:
      <<: *s3-keys
      WEALD_API_KEY: ${WEALD_API_KEY:-}
      WEALD_DATABASE_URL: postgresql://weald@postgres/weald
      PGPASSWORD: &password ${POSTGRES_PASSWORD:-only-on-the-internal-network}
      WEALD_STORAGE_URL: s3://weald/models
      AWS_ENDPOINT_URL: http://s3:8333
      AWS_REGION: us-east-1
    depends_on:
      postgres: { condition: service_healthy }
      s3: { condition: service_started }
    read_only: true
    init: true
    stop_grace_period: 30s
    deploy:
      replicas: 2

  postgres:
    <<: *backend
    image: postgres:18
    volumes:
      - postgres:/var/lib/postgresql
    environment:
      POSTGRES_USER: weald
      POSTGRES_PASSWORD: *password
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, weald]
      interval: 2s
      retries: 30

  # SeaweedFS makes the bucket when the first file is written.
  s3:
    <<: *backend
    image: chrislusf/seaweedfs:4.18
    command: [server, -s3, -ip=127.0.0.1, -s3.ip.bind=0.0.0.0, -master.peers=none, -master.telemetry=false]
    volumes:
      - s3:/data
    environment: *s3-keys

  proxy:
    <<: *backend
    image: nginx:1.28
    ports:
      - "127.0.0.1:8080:8080"
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    networks: [default, backend]
    depends_on:
      replica: { condition: service_healthy }

networks:
  dask:
    internal: true
  backend:
    internal: true

volumes:
  data:
  replica-data:
  postgres:
  s3:
