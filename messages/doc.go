// Package messages holds the protobuf types of Savepoint: the header of a
// stored record, and every message between actors. Games do not need it.
package messages

//go:generate go run github.com/bufbuild/buf/cmd/buf@v1.75.0 generate
