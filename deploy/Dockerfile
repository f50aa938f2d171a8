# From the top of the repository: docker build -f deploy/Dockerfile -t podmend:0.1.0 .
FROM docker.io/library/rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# `cargo rustc` gives the flag to the binary alone: procedural macros cannot be linked statically.
RUN cargo rustc --profile dist --locked --bin podmend -- -C target-feature=+crt-static

FROM scratch
LABEL org.opencontainers.image.title="podmend" org.opencontainers.image.licenses="Apache-2.0"
COPY --from=build /src/target/dist/podmend /podmend
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/podmend"]
