FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X github.com/callward-dev/callward/internal/cli.version=$VERSION" -o /callward ./cmd/callward \
    && mkdir -m 0700 /data

FROM gcr.io/distroless/static:nonroot
COPY --from=build /callward /usr/local/bin/callward
COPY --from=build --chown=nonroot:nonroot --chmod=0700 /data /data
ENV CALLWARD_DATA=/data CALLWARD_LISTEN=0.0.0.0:8787
VOLUME /data
EXPOSE 8787
HEALTHCHECK CMD ["callward", "status"]
ENTRYPOINT ["callward"]
CMD ["serve"]
