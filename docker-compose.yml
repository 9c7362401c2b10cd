# One step starts it. The first time, it also makes the secrets, among them your API key, in .env:
#
#   test -f .env || (umask 077; for n in POSTGRES_PASSWORD REDIS_PASSWORD UNMINGLE_API_KEY; do
#     echo "$n=$(openssl rand -hex 24)"; done > .env); docker compose up --build -d
name: unmingle

x-unmingle: &unmingle
  image: ${COMPOSE_PROJECT_NAME}:local # So that two stacks on one host upgrade apart.
  pull_policy: never
  # Your settings go in either of the last two. A later file wins.
  env_file: [compose.env, {path: .env, required: false}, {path: unmingle.env, required: false}]
  environment: &without-key
    UNMINGLE_API_KEY: "" # It is in .env, but the service keeps only its hash.
  volumes: ["data:/data"]
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    migrate: {condition: service_completed_successfully}
    redis: {condition: service_healthy}

services:
  migrate:
    <<: *unmingle
    build: {context: ., args: {EXTRAS: "${UNMINGLE_EXTRAS:-}"}}
    command: [migrate]
    environment:
      <<: *without-key
      UNMINGLE_FIRST_KEY: ${UNMINGLE_API_KEY:?see the top of docker-compose.yml}
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  api:
    <<: *unmingle
    command: [api, --host, 0.0.0.0, --port, "8000"]
    ports: ["${UNMINGLE_LISTEN:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      timeout: 5s
      start_period: 30s

  worker:
    <<: *unmingle
    command: [worker]
    healthcheck:
      test: [CMD, unmingle, health, worker]
      interval: 30s
      timeout: 20s
      start_period: 5m

  sweeper:
    <<: *unmingle
    command: [sweeper]
    healthcheck:
      test: [CMD, unmingle, health, sweeper]
      interval: 30s
      timeout: 20s
      start_period: 30s

  # It holds nothing that the database does not, so it needs no disk.
  redis:
    image: redis:7-alpine
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?see the top of docker-compose.yml}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?see the top of docker-compose.yml}
    restart: unless-stopped
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      retries: 15

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: unmingle
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see the top of docker-compose.yml}
    volumes: ["database:/var/lib/postgresql/data"]
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the image first runs a temporary server on the socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, unmingle]
      interval: 2s
      retries: 30

volumes:
  data:
  database:
