# A Temporal server and ralph's workers for one repository. See docs/operations.md.
#   RALPH_REPO=… RALPH_TEAM_KEY=… RALPH_GIT_EMAIL=… docker compose up --detach --scale worker=3
name: ralph

x-database-password: &database-password ${POSTGRES_PASSWORD:-temporal}
x-admin: &admin
  image: temporalio/admin-tools:1.31.0
  restart: on-failure:10
  entrypoint: [/bin/sh, -euc]

services:
  postgres:
    image: postgres:16.10-alpine
    restart: unless-stopped
    networks: [database]
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *database-password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Check over TCP, because the temporary server that initialises the database listens only on a Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 5s
      retries: 30

  schema:
    <<: *admin
    networks: [database]
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PASSWORD: *database-password
    command:
      - |
        for pair in temporal:temporal temporal_visibility:visibility; do
          tool="temporal-sql-tool --plugin postgres12 --ep postgres -p 5432 -u temporal --db $${pair%:*}"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d /etc/temporal/schema/postgresql/v12/$${pair#*:}/versioned
        done

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    networks: [database, default]
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *database-password
      BIND_ON_IP: 0.0.0.0
      TEMPORAL_BROADCAST_ADDRESS: 127.0.0.1
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/dynamic.yaml
    configs:
      - { source: dynamic, target: /etc/temporal/dynamic.yaml }
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      retries: 60

  namespace:
    <<: *admin
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        temporal operator namespace describe --namespace default ||
          temporal operator namespace create --namespace default --retention 720h
        for name in RalphProject RalphPhase RalphTask; do
          # Retry, because a new namespace takes a few seconds to become available.
          until temporal operator search-attribute create --namespace default --name $$name --type Keyword; do sleep 2; done
        done

  ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
      interval: 10s

  worker:
    build:
      context: .
      dockerfile: docker/Dockerfile
      args:
        AGENTS: ${RALPH_AGENT_PACKAGES:-}
    restart: unless-stopped
    init: true
    # Docker's default profiles forbid the namespaces and mounts that the agents' sandbox needs.
    security_opt: [seccomp=unconfined, apparmor=unconfined]
    # After SIGTERM, a worker waits for its running agents to finish.
    stop_grace_period: 1h
    depends_on:
      namespace: { condition: service_completed_successfully }
    command:
      - --repo
      - ${RALPH_REPO:?the URL of the repository}
      - --slots
      - ${RALPH_SLOTS:-2}
      - --metrics
      - 0.0.0.0:9464
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      RALPH_TEAM_KEY: ${RALPH_TEAM_KEY:?the key of the team}
      GIT_AUTHOR_NAME: &name ${RALPH_GIT_NAME:-ralph}
      GIT_COMMITTER_NAME: *name
      GIT_AUTHOR_EMAIL: &email ${RALPH_GIT_EMAIL:?the address that commits carry}
      GIT_COMMITTER_EMAIL: *email
      # These variables are passed through from your shell, if they are set.
      RALPH_TEAM_ENCRYPT:
      GITHUB_TOKEN:
      GITHUB_API_URL:
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
      DEEPSEEK_API_KEY:
      GEMINI_API_KEY:
      GOOGLE_API_KEY:
      GOOGLE_GENERATIVE_AI_API_KEY:
      ANTHROPIC_AUTH_TOKEN:
      CLAUDE_CODE_OAUTH_TOKEN:
      CODEX_API_KEY:
      COPILOT_GITHUB_TOKEN:
      COPILOT_PROVIDER_API_KEY:
      COPILOT_PROVIDER_BEARER_TOKEN:
      AZURE_API_KEY:
      OPENCODE_API_KEY:
      OPENROUTER_API_KEY:
    volumes:
      # Anonymous volumes, so that each worker gets its own. The worktrees are in the home folder, beside .ralph.
      - /home/node
      - /home/node/.ralph
    healthcheck:
      test:
        [CMD, node, -e, "fetch('http://127.0.0.1:9464/metrics').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 30s

configs:
  dynamic:
    content: |
      # Postgres cannot store ids longer than this.
      limit.maxIDLength: [{value: 255}]

networks:
  # Agents run in the workers, and must not reach the database.
  database: { internal: true }

volumes:
  database:
