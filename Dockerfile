FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w" -o /tollgate ./cmd/tollgate

# For a server that is a command, build on this image and add its runtime.
FROM alpine:3
RUN addgroup -g 10001 tollgate \
  && adduser -D -u 10001 -G tollgate -h /var/lib/tollgate -s /sbin/nologin tollgate \
  && chmod 0700 /var/lib/tollgate
COPY --from=build /tollgate /usr/local/bin/tollgate
USER 10001:10001
ENV HOME=/var/lib/tollgate TOLLGATE_CONFIG=/etc/tollgate/tollgate.toml
VOLUME /var/lib/tollgate
EXPOSE 8080
HEALTHCHECK --interval=10s --start-period=30s CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["tollgate"]
CMD ["serve", "--http", "0.0.0.0:8080", "--log", "json"]
