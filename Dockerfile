FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home toolkiln \
    && install -d -o toolkiln -m 700 /state
COPY --from=build /source/target/release/toolkiln /usr/local/bin/toolkiln
USER 10001
ENV TOOLKILN_STATE_DIR=/state
VOLUME /state
WORKDIR /api
ENTRYPOINT ["toolkiln"]
