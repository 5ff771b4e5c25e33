# tollgate on PostgreSQL, reached only from this machine. docs/deploy.md has the steps.
name: tollgate

services:
  tollgate:
    build: ../..
    ports:
      - "127.0.0.1:8080:8080"
    environment:
      TOLLGATE_DATABASE: postgres://tollgate:${POSTGRES_PASSWORD:?put 64 random hex digits in .env}@postgres/tollgate?sslmode=disable
      TOLLGATE_KEY: ${TOLLGATE_KEY:?put 64 random hex digits in .env}
    volumes:
      - ./config:/etc/tollgate:ro
      - state:/var/lib/tollgate
    networks: [default, store]
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 35s
    restart: unless-stopped

  postgres:
    image: postgres:17
    user: postgres
    environment:
      POSTGRES_USER: tollgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put 64 random hex digits in .env}
    volumes:
      - database:/var/lib/postgresql/data
    networks: [store]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tollgate]
      interval: 2s
      retries: 30
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

networks:
  store:
    internal: true

volumes:
  state:
  database:
