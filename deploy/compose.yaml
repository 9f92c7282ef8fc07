# A master, a worker in each of two racks, a NATS server on each of the three, and Jaeger.
name: troupe

x-node: &node
  image: troupe
  restart: unless-stopped
  stop_grace_period: 90s
  depends_on:
    init: { condition: service_completed_successfully }

services:
  init:
    image: troupe
    build: { context: .., dockerfile: deploy/Dockerfile }
    command:
      - sh
      - -c
      - cp "$$(runtime init master worker-1@r1 worker-2@r2)" /join/join.json
    volumes: [master:/data, join:/join]

  master:
    <<: *node
    hostname: master
    command: >-
      runtime up --role namenode,secondary-namenode,jobtracker,gateway
      --jaeger http://jaeger:14268 -D troupe.gateway.address=0.0.0.0
      -D troupe.trace.ui=http://localhost:16686
    ports: ["127.0.0.1:50030:50030"]
    volumes: [master:/data]

  worker-1:
    <<: *node
    hostname: worker-1
    command: >-
      runtime up --join /join/join.json --role datanode,tasktracker --rack r1
      --jaeger http://jaeger:14268
    volumes: [worker-1:/data, join:/join:ro]

  worker-2:
    <<: *node
    hostname: worker-2
    command: >-
      runtime up --join /join/join.json --role datanode,tasktracker --rack r2
      --jaeger http://jaeger:14268
    volumes: [worker-2:/data, join:/join:ro]

  jaeger:
    image: jaegertracing/all-in-one:1.31
    command: [--memory.max-traces=2000]
    ports: ["127.0.0.1:16686:16686"]

volumes: { master: {}, worker-1: {}, worker-2: {}, join: {} }
