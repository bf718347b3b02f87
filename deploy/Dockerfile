# Build from the repository's root: docker build -f deploy/Dockerfile -t toolfold:0.1.0 .
# Linted with hadolint, but not yet built with a container engine.
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked -p toolfold

FROM debian:bookworm-slim
# tini reaps what stdio servers leave behind. Add their runtimes in an image built from this one.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /var/lib/toolfold toolfold
COPY --from=build /source/target/release/toolfold /usr/local/bin/
USER 10001
ENV TOOLFOLD_HOME=/var/lib/toolfold
EXPOSE 8080
ENTRYPOINT ["tini", "--", "toolfold", "--config", "/etc/toolfold/config.json"]
CMD ["serve", "--http", "0.0.0.0:8080"]
