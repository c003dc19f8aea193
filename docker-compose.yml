# Gateway, Triton, Prometheus and Grafana, with no GPU. See docs/deployment.md.
name: unicap

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-bundle: &bundle
  type: bind
  source: ${UNICAP_MODEL:-./model/starter}
  target: /bundle
  read_only: true

services:
  # Writes Triton's model repository if it is not up to date, and exits.
  export:
    <<: *confined
    build: .
    command: [export, /models, --cpu-only]
    environment:
      UNICAP_MODEL: /bundle
      UNICAP_PRECISION: ${UNICAP_PRECISION:-}
    volumes:
      - *bundle
      - cache:/cache
      - models:/models
    healthcheck:
      disable: true

  # It has no authentication, so none of its ports is published.
  triton:
    <<: *confined
    image: nvcr.io/nvidia/tritonserver:26.09-py3
    user: "10001:10001"
    command:
      - tritonserver
      - --model-repository=/models
      - --http-port=8000
      - --grpc-port=8001
      - --metrics-port=8002
      - --exit-timeout-secs=30
    volumes:
      - models:/models:ro
    depends_on:
      export:
        condition: service_completed_successfully
    healthcheck:
      test: [CMD, curl, -fsS, --noproxy, "*", "http://127.0.0.1:8000/v2/health/ready"]
      interval: 5s
      timeout: 5s
      start_period: 5m
    stop_grace_period: 35s
    restart: unless-stopped

  gateway:
    <<: *confined
    build: .
    environment:
      UNICAP_MODEL: /bundle
      UNICAP_TRITON_URL: triton:8001
      UNICAP_PRECISION: ${UNICAP_PRECISION:-}
      UNICAP_API_KEY: ${UNICAP_API_KEY:-}
      # The server cannot tell that its ports are published on loopback alone. Prometheus calls it gateway.
      UNICAP_ALLOWED_HOSTS: gateway,${UNICAP_ALLOWED_HOSTS:-}
    ports:
      - 127.0.0.1:${UNICAP_PORT:-8000}:8000
      - 127.0.0.1:${UNICAP_GRPC_PORT:-50051}:50051
    volumes:
      - *bundle
      - cache:/cache
    read_only: true
    tmpfs: [/tmp]
    # This also stops the gateway first, so that it drains while Triton still answers.
    depends_on:
      triton:
        condition: service_healthy
    # Docker's own 10 s would cut the drain short.
    stop_grace_period: 45s
    restart: unless-stopped

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    ports:
      - 127.0.0.1:${PROMETHEUS_PORT:-9090}:9090
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    restart: unless-stopped

  grafana:
    <<: *confined
    image: grafana/grafana:12.3.1
    environment:
      # Anyone who reaches the port may look, and there is no admin/admin account to forget about.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/latency.json
    ports:
      - 127.0.0.1:${GRAFANA_PORT:-3000}:3000
    volumes:
      - ./deploy/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./deploy/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    restart: unless-stopped

volumes:
  cache:
  models:
  prometheus:
