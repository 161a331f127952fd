# Copy .env.example to .env and fill it in. docs/docker.md has the steps.
name: countersign

x-service: &service
  restart: unless-stopped
  logging:
    driver: local

x-countersign: &countersign
  <<: *service
  build:
    context: .
    args:
      - BASE_IMAGE
  # Reaps the processes that git leaves behind.
  init: true
  # Time for a worker to checkpoint its runs and hand them over.
  stop_grace_period: 60s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [default, storage]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

# A variable without a value is passed on from .env, if it is set there.
x-environment: &environment
  APP_ID: ${APP_ID:?Register the App first, and put its number in .env}
  PRIVATE_KEY: ${PRIVATE_KEY:?Put the App's private key in .env}
  WEBHOOK_SECRET: ${WEBHOOK_SECRET:?Put the App's webhook secret in .env}
  DATABASE_URL: postgres://countersign:${POSTGRES_PASSWORD:?Make one with openssl rand -hex 24}@postgres/countersign
  REDIS_URL: redis://:${REDIS_PASSWORD:?Make one with openssl rand -hex 24}@redis
  GITHUB_API_URL:
  COUNTERSIGN_API_TOKEN:
  COUNTERSIGN_PUBLIC_URL:
  COUNTERSIGN_LEASE_SECONDS:
  COUNTERSIGN_REDELIVER_SECONDS:
  COUNTERSIGN_RETENTION_DAYS:
  COUNTERSIGN_SWEEP_SECONDS:
  COUNTERSIGN_METRICS_TOKEN:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_EXPORTER_OTLP_HEADERS:
  OTEL_EXPORTER_OTLP_PROTOCOL:
  LOG_LEVEL:
  LOG_FORMAT: ${LOG_FORMAT:-json}

# Passed on to workers when they are set. Add any other variable that your provider or the operator's file needs.
x-providers: &providers
  AI_GATEWAY_API_KEY:
  ANTHROPIC_API_KEY:
  ANTHROPIC_BASE_URL:
  AWS_ACCESS_KEY_ID:
  AWS_BEARER_TOKEN_BEDROCK:
  AWS_REGION:
  AWS_SECRET_ACCESS_KEY:
  AWS_SESSION_TOKEN:
  AZURE_API_KEY:
  AZURE_OPENAI_API_KEY:
  AZURE_OPENAI_ENDPOINT:
  AZURE_RESOURCE_NAME:
  BASETEN_API_KEY:
  CEREBRAS_API_KEY:
  DASHSCOPE_API_KEY:
  DEEPINFRA_API_KEY:
  DEEPSEEK_API_KEY:
  FIREWORKS_API_KEY:
  GEMINI_API_KEY:
  GOOGLE_API_KEY:
  GOOGLE_APPLICATION_CREDENTIALS:
  GOOGLE_GENERATIVE_AI_API_KEY:
  GOOGLE_VERTEX_API_KEY:
  GOOGLE_VERTEX_LOCATION:
  GOOGLE_VERTEX_PROJECT:
  GROQ_API_KEY:
  HF_TOKEN:
  LLAMA_API_KEY:
  LLAMA_BASE_URL:
  LMSTUDIO_API_KEY:
  LMSTUDIO_BASE_URL:
  MINIMAX_API_KEY:
  MISTRAL_API_KEY:
  MOONSHOT_API_KEY:
  NEBIUS_API_KEY:
  NOVITA_API_KEY:
  NVIDIA_API_KEY:
  OLLAMA_API_KEY:
  OLLAMA_BASE_URL:
  OPENAI_API_KEY:
  OPENAI_BASE_URL:
  OPENROUTER_API_KEY:
  OVHCLOUD_API_KEY:
  SCALEWAY_API_KEY:
  SILICONFLOW_API_KEY:
  TOGETHER_API_KEY:
  VLLM_API_KEY:
  VLLM_BASE_URL:
  XAI_API_KEY:
  XIAOMI_API_KEY:
  ZAI_API_KEY:
  ZHIPU_API_KEY:

services:
  web:
    <<: *countersign
    command: [serve, --role, web]
    environment: *environment
    ports:
      - ${WEB_ADDRESS:-127.0.0.1:3000}:3000

  worker:
    <<: *countersign
    command: [serve, --role, worker]
    deploy:
      replicas: ${WORKERS:-1}
    environment:
      <<: [*environment, *providers]
      COUNTERSIGN_DATA: &data ${COUNTERSIGN_DATA:?Name a folder of the host that user 1000 owns}
      COUNTERSIGN_MODEL: ${COUNTERSIGN_MODEL:?Name a model, as provider/model}
      COUNTERSIGN_SANDBOX: docker
      COUNTERSIGN_IMAGE:
      COUNTERSIGN_CONFIG:
      COUNTERSIGN_CONCURRENCY:
    group_add:
      - ${DOCKER_GID:?Set it to the number of the group that owns the engine's socket}
    volumes:
      # Whoever can use this socket is root on the host.
      - type: bind
        source: ${DOCKER_SOCKET:-/var/run/docker.sock}
        target: /var/run/docker.sock
        bind: { create_host_path: false }
      # The engine looks for a sandbox's mounts on the host, so the path must be the same on both sides.
      - type: bind
        source: *data
        target: *data
        bind: { create_host_path: false }

  postgres:
    <<: *service
    image: postgres:17
    # Each process of the App takes about ten.
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    shm_size: 256m
    stop_grace_period: 60s
    networks: [storage]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that first creates the database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, countersign]
      interval: 5s
      start_period: 60s

  redis:
    <<: *service
    image: redis:8
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    stop_grace_period: 60s
    networks: [storage]
    volumes:
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s

networks:
  storage:
    internal: true

volumes:
  postgres:
  redis:
