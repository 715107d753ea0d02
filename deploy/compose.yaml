# One Kafka broker and three members on one machine, for a trial.
name: headrace

x-member: &member
  image: headrace:0.2.0
  pull_policy: never
  command:
    - start
    - --kafka=kafka:9092
    - --listen=0.0.0.0:7400
    - --dashboard=0.0.0.0:7401
    - --token-file=/run/secrets/token
    - --tls-cert=/run/secrets/tls.crt
    - --tls-key=/run/secrets/tls.key
  # A secret that is added here and at the end is one that jobs can name.
  secrets: [token, tls.crt, tls.key]
  environment:
    HEADRACE_SECRETS: /run/secrets
  # A quarter of it is each job's default --state-memory.
  mem_limit: 2g
  depends_on:
    kafka:
      condition: service_healthy
  healthcheck:
    test: [CMD, headrace, cluster]
    interval: 10s
  restart: unless-stopped
  stop_grace_period: 90s

services:
  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      start_period: 60s
    restart: unless-stopped

  one:
    <<: *member
    hostname: one
    ports: ["127.0.0.1:7400:7400", "127.0.0.1:7401:7401"]
  two:
    <<: *member
    hostname: two
  three:
    <<: *member
    hostname: three

secrets:
  token: {file: secrets/token}
  tls.crt: {file: secrets/tls.crt}
  tls.key: {file: secrets/tls.key}

volumes:
  kafka:
