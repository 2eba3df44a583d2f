package s3_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/savepoint-runtime/savepoint/backup/s3"
	"github.com/savepoint-runtime/savepoint/internal/harness/s3test"
	"github.com/savepoint-runtime/savepoint/storage"
)

// Every test gives keys and an endpoint on loopback, so that the client asks nobody else for either.
func options(endpoint string) s3.Options {
	return s3.Options{Endpoint: endpoint, Region: s3test.Region, AccessKeyID: s3test.AccessKeyID, SecretAccessKey: s3test.SecretAccessKey}
}

func TestBadAddressesAreRefusedWithoutRepeatingAKey(t *testing.T) {
	const good = "http://127.0.0.1:1"
	for _, c := range [][2]string{
		{"bucket/prefix", good}, {"s3://", good}, {"s3://id:hunter2@bucket", good}, {"s3://id:hunter2/x@bucket", good}, {"s3://bucket/a/../b", good},
		{"s3://bucket", "127.0.0.1:1"}, {"s3://bucket", "http://id:hunter2@127.0.0.1:1"}, {"s3://bucket", good + "/bucket"},
	} {
		if _, err := s3.New(c[0], options(c[1])); !errors.Is(err, storage.ErrInvalidInput) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v gives %v", c, err)
		}
	}
	if _, err := s3.New("s3://bucket", s3.Options{Endpoint: good, AccessKeyID: "id"}); !errors.Is(err, storage.ErrInvalidInput) {
		t.Errorf("half a key gives %v", err)
	}
}

func TestAFailureNeverPassesForAnEmptyPlace(t *testing.T) {
	server := s3test.New(t)
	wrongKey := options(server.URL)
	wrongKey.SecretAccessKey = "another"
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for _, c := range []struct {
		ctx           context.Context
		bucket, cause string
		options       s3.Options
	}{
		{t.Context(), "absent", "no bucket", options(server.URL)},
		{t.Context(), s3test.Bucket, "S3 keys", wrongKey},
		{ended, s3test.Bucket, "canceled", options(server.URL)},
	} {
		place, err := s3.New("s3://"+c.bucket+"/game", c.options)
		if err == nil {
			_, err = place.List(c.ctx, "")
		}
		if !errors.Is(err, storage.ErrStorageFailed) || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("got %v, want %q", err, c.cause)
		}
	}
}
