// Package integration tests the sketchd binary from outside, with franz-go as an independent client.
// The broker is an in-process fake or, under the build tag kafka, Apache Kafka.
package integration
