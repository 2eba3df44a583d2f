//go:build 386 || arm || mips || mipsle

package errs

// Proto.Actor panics on 32-bit targets. Nearly every
// package imports this one, so the build stops here, with this message alone.
const _ int = "Savepoint needs a 64-bit target, such as GOARCH=amd64 or arm64"
