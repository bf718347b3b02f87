# Three replicas behind nginx, with Redis as their store. Checked with `docker compose config`, but
# not yet run with a container engine.
#
#   export TOOLFOLD_SECRET=$(openssl rand -hex 32) REDIS_PASSWORD=$(openssl rand -hex 32)
#   export TOOLFOLD_ENCRYPTION_KEY=$(openssl rand -hex 32)   # keep it: the logins need it
#   docker compose -f deploy/compose.yaml up --build --detach
#   docker compose -f deploy/compose.yaml run --rm toolfold token new ada
name: toolfold

services:
  toolfold:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    deploy:
      replicas: 3
    environment:
      REDIS_PASSWORD: ${REDIS_PASSWORD:?}
      TOOLFOLD_ENCRYPTION_KEY: ${TOOLFOLD_ENCRYPTION_KEY:?}
      TOOLFOLD_SECRET: ${TOOLFOLD_SECRET:?}
    volumes:
      - ./config.json:/etc/toolfold/config.json:ro
    read_only: true
    tmpfs:
      - /var/lib/toolfold:uid=10001
      - /tmp
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on: [redis]

  redis:
    image: redis:7
    command: [redis-server, --appendonly, "yes", --requirepass, "${REDIS_PASSWORD:?}"]
    volumes:
      - store:/data
    restart: unless-stopped

  # It looks the replicas up when it starts, so restart it after scaling them.
  nginx:
    image: nginx:stable
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
    ports:
      - 127.0.0.1:8080:8080
    restart: unless-stopped
    depends_on: [toolfold]

volumes:
  store:
