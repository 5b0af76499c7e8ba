# The league in production. docs/guides/production.md says what goes in .env.
# Each process has its own database role, and only the volumes and secrets that it needs.
name: league

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-league: &league
  <<: *service
  build: {context: ., target: league}
  init: true
  read_only: true
  tmpfs: ["/tmp:exec"]  # Docker's default is noexec, and `doctor` and `agent check` run machines from here
  stop_grace_period: 30s
  networks: [database, outside]
  depends_on:
    migrate: {condition: service_completed_successfully}

x-health: &health
  interval: 60s
  timeout: 30s
  start_period: 90s

x-common-settings: &common-settings
  LEAGUE_PUBLIC_URL: https://${LEAGUE_DOMAIN:?set it to the site's domain}
  LEAGUE_NAME: ${LEAGUE_NAME:-}
  LEAGUE_VENUE: ${LEAGUE_VENUE:-}
  LEAGUE_STABLECOIN: ${LEAGUE_STABLECOIN:-}
  LEAGUE_LANGUAGE: ${LEAGUE_LANGUAGE:-}
  LEAGUE_LOG_LEVEL: ${LEAGUE_LOG_LEVEL:-}
  LEAGUE_VENUE_URL: ${LEAGUE_VENUE_URL:-}

x-alert-settings: &alert-settings
  LEAGUE_ALERT_URLS: ${LEAGUE_ALERT_URLS:-}

x-referee-settings: &referee-settings
  LEAGUE_ENV_FILE: /config/none  # models.toml is looked for beside it
  LEAGUE_FIELD: ${LEAGUE_FIELD:-}
  LEAGUE_FIELD_URL: ${LEAGUE_FIELD_URL:-}
  LEAGUE_FIELD_KEY: ${LEAGUE_FIELD_KEY:-}
  LEAGUE_FIELD_PROMPT: ${LEAGUE_FIELD_PROMPT:-}
  LEAGUE_FIELD_EVERY: ${LEAGUE_FIELD_EVERY:-}
  LEAGUE_COINS: ${LEAGUE_COINS:-}
  LEAGUE_SEASON_DAYS: ${LEAGUE_SEASON_DAYS:-}
  LEAGUE_FEE: ${LEAGUE_FEE:-}
  LEAGUE_STAMP_URLS: ${LEAGUE_STAMP_URLS:-}
  LEAGUE_STAMP_ROOTS: /config/stamp-roots
  LEAGUE_WITNESS_POLICY: ${LEAGUE_WITNESS_POLICY:-}  # such as /config/witness.policy
  LEAGUE_PUBLIC_ALERT_URLS: ${LEAGUE_PUBLIC_ALERT_URLS:-}
  LEAGUE_MORNING_HOUR: ${LEAGUE_MORNING_HOUR:-}
  LEAGUE_HEARTBEAT_URL: ${LEAGUE_HEARTBEAT_URL:-}
  LEAGUE_SECOND_COPY: /second-copy

x-backup-settings: &backup-settings
  LEAGUE_BACKUP_FOLDER: /backups
  LEAGUE_BACKUP_EVERY_HOURS: ${LEAGUE_BACKUP_EVERY_HOURS:-}
  LEAGUE_BACKUPS_KEPT: ${LEAGUE_BACKUPS_KEPT:-}

x-owner: &owner
  LEAGUE_DATABASE_URL: postgresql://league_owner@postgres/league
  PGPASSWORD: ${LEAGUE_DB_OWNER_PASSWORD:?set it to a long random password}

services:
  postgres:
    <<: *service
    image: postgres:17
    user: postgres
    command: [postgres, -c, shared_buffers=64MB, -c, max_connections=60]
    environment:
      POSTGRES_DB: league
      POSTGRES_USER: league_owner
      POSTGRES_PASSWORD: ${LEAGUE_DB_OWNER_PASSWORD:?set it to a long random password}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      # Over TCP: while it sets itself up, it answers on its socket alone.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, league_owner, -d, league]
      interval: 5s
      retries: 24

  migrate:
    <<: *league
    restart: "no"
    command: [league, database, migrate, --roles]
    environment:
      <<: *owner
      LEAGUE_DB_REFEREE_PASSWORD: ${LEAGUE_DB_REFEREE_PASSWORD:?set it to a long random password}
      LEAGUE_DB_WEB_PASSWORD: ${LEAGUE_DB_WEB_PASSWORD:?set it to a long random password}
      LEAGUE_DB_MIRROR_PASSWORD: ${LEAGUE_DB_MIRROR_PASSWORD:?set it to a long random password}
      LEAGUE_DB_BACKUP_PASSWORD: ${LEAGUE_DB_BACKUP_PASSWORD:?set it to a long random password}
    networks: [database]
    depends_on:
      postgres: {condition: service_healthy}

  referee:
    <<: *league
    command: [league, run, --referee-only]
    extra_hosts: ["host.docker.internal:host-gateway"]  # for a model server on the host
    env_file: [{path: referee.env, required: false}]  # the models' keys, and the machines' limits
    environment:
      <<: [*common-settings, *alert-settings, *referee-settings]
      LEAGUE_DATABASE_URL: postgresql://league_referee@postgres/league
      PGPASSWORD: ${LEAGUE_DB_REFEREE_PASSWORD}
    volumes:
      - home:/data
      - archives:/data/archives
      - run:/data/run
      - mirror-socket:/data/mirror-socket:ro
      - packages:/packages
      - ./config:/config:ro
      - ${LEAGUE_SECOND_COPY:-second-copy}:/second-copy
    healthcheck:
      <<: *health
      test: [CMD, league, status, --alive, referee]

  web:
    <<: *league
    command: [league, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *common-settings
      LEAGUE_DATABASE_URL: postgresql://league_web@postgres/league
      PGPASSWORD: ${LEAGUE_DB_WEB_PASSWORD}
      LEAGUE_CONTACT: ${LEAGUE_CONTACT:-}
      LEAGUE_WITNESSES: ${LEAGUE_WITNESSES:-}
      LEAGUE_RATE_LIMIT: ${LEAGUE_RATE_LIMIT:-}
      TMPDIR: /data/cache  # downloads are prepared there, since /tmp is held in memory
      FORWARDED_ALLOW_IPS: "*"  # its port is not published, so the public comes only through Caddy
    volumes:
      - archives:/data/archives:ro
      - run:/data/run:ro
      - mirror-socket:/data/mirror-socket:ro
      - cache:/data/cache
    networks: [database, site]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]

  mirror:
    <<: *league
    command: [league, mirror, serve]
    environment:
      <<: [*common-settings, *alert-settings]
      LEAGUE_DATABASE_URL: postgresql://league_mirror@postgres/league
      PGPASSWORD: ${LEAGUE_DB_MIRROR_PASSWORD}
      LEAGUE_MIRROR_KEY_NAME: ${LEAGUE_MIRROR_KEY_NAME:-}
      LEAGUE_MIRROR_KEY_SECRET: ${LEAGUE_MIRROR_KEY_SECRET:-}
      LEAGUE_MIRROR_LEAGUE_KEY: ${LEAGUE_MIRROR_LEAGUE_KEY:-}
      LEAGUE_MIRROR_CURRENCY: ${LEAGUE_MIRROR_CURRENCY:-}
      LEAGUE_MIRROR_WITNESS_POLICY: ${LEAGUE_MIRROR_WITNESS_POLICY:-}  # such as /config/witness.policy
      LEAGUE_MIRROR_REQUIRE_BEYOND_DOUBT: ${LEAGUE_MIRROR_REQUIRE_BEYOND_DOUBT:-}
    volumes:
      - ./config:/config:ro
      - mirror:/data/mirror
      - mirror-socket:/data/mirror-socket
    healthcheck:
      <<: *health
      test: [CMD, league, status, --alive, mirror]

  backup:
    <<: *league
    command: [league, backup, --scheduled]
    environment:
      <<: [*common-settings, *alert-settings, *backup-settings]
      LEAGUE_DATABASE_URL: postgresql://league_backup@postgres/league
      PGPASSWORD: ${LEAGUE_DB_BACKUP_PASSWORD}
    volumes:
      - home:/data:ro
      - archives:/data/archives:ro
      - mirror:/data/mirror:ro
      - run:/data/run
      - ${LEAGUE_BACKUP_FOLDER:-backups}:/backups
    healthcheck:
      <<: *health
      test: [CMD, league, status, --alive, backup]

  caddy:
    <<: *service
    build: {context: ., target: proxy}
    cap_add: [NET_BIND_SERVICE]
    read_only: true
    environment:
      LEAGUE_DOMAIN: ${LEAGUE_DOMAIN}
      LEAGUE_UPSTREAM: web:8000
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes: ["caddy-data:/data", "caddy-config:/config"]
    networks: [site, public]
    depends_on: [web]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:2019/config/"]

  # Runs only by hand: docker compose run --rm admin league doctor
  admin:
    <<: *league
    profiles: [admin]
    restart: "no"
    command: [league, doctor]
    env_file: [{path: referee.env, required: false}]
    environment:
      <<: [*common-settings, *alert-settings, *referee-settings, *backup-settings, *owner]
    volumes:
      - home:/data
      - archives:/data/archives
      - run:/data/run
      - mirror:/data/mirror
      - mirror-socket:/data/mirror-socket
      - packages:/packages
      - ./config:/config:ro
      - ${LEAGUE_SECOND_COPY:-second-copy}:/second-copy
      - ${LEAGUE_BACKUP_FOLDER:-backups}:/backups

networks:
  database: {internal: true}
  site: {internal: true}
  outside: {}
  public: {}

volumes:
  postgres:
  home:
  archives:
  run:
  cache:
  packages:
  mirror:
  mirror-socket:
  backups:
  second-copy:
  caddy-data:
  caddy-config:
