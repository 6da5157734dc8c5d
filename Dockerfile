FROM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/sketchd ./cmd/sketchd \
 && install -d -m 700 /out/data && install -d -m 1777 /out/root/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/root/ /
COPY --from=build /out/sketchd /sketchd
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV SKETCHD_DATA_DIR=/data
VOLUME /data
EXPOSE 9464
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["/sketchd", "health"]
ENTRYPOINT ["/sketchd"]
CMD ["run"]
