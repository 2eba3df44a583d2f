// Package s3 keeps backups in a bucket of Amazon S3, or of a service like it.
// It is apart from package backup so that only its users link an S3 client.
package s3

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/savepoint-runtime/savepoint/backup"
	"github.com/savepoint-runtime/savepoint/internal/errs"
)

// Options say how to reach a bucket. A field that is empty comes from the environment.
type Options struct {
	// Endpoint is the URL of a service other than Amazon's: AWS_ENDPOINT_URL_S3, or AWS_ENDPOINT_URL.
	Endpoint string
	// Region is AWS_REGION or AWS_DEFAULT_REGION. Without one, the service is asked.
	Region string
	// AccessKeyID and SecretAccessKey are AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY,
	// with AWS_SESSION_TOKEN; or else AWS_PROFILE's in ~/.aws/credentials; or else those
	// of the role of the pod, the container or the machine.
	AccessKeyID, SecretAccessKey string
}

// bucket is a backup.Place.
type bucket struct {
	client *minio.Core
	name   string
	prefix string // empty, or ends with a slash
}

// New returns the place at an address like s3://bucket/prefix. The bucket must
// exist. New makes no request.
func New(address string, options Options) (backup.Place, error) {
	rest, isS3 := strings.CutPrefix(address, "s3://")
	name, prefix, _ := strings.Cut(rest, "/")
	// The address is not repeated, in case somebody has put a key into it.
	if !isS3 || strings.ContainsAny(rest, "@?") || s3utils.CheckValidBucketName(name) != nil || strings.Contains(name, ":") {
		return nil, errs.New(errs.InvalidInput, "the address is not like s3://bucket/prefix; keys go in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and a server in AWS_ENDPOINT_URL")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		if path.Clean("/"+prefix) != "/"+prefix {
			return nil, errs.New(errs.InvalidInput, `the bucket's prefix %q has an empty part, "." or ".."`, prefix)
		}
		prefix += "/"
	}
	endpoint, err := url.Parse(cmp.Or(options.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "https" && endpoint.Scheme != "http" || endpoint.Host == "" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errs.New(errs.InvalidInput, "the S3 endpoint must be like https://host or http://host:9000, with no user and no path")
	}
	keys, err := options.credentials()
	if err != nil {
		return nil, err
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds: keys, Secure: endpoint.Scheme == "https", MaxRetries: 5,
		Region: cmp.Or(options.Region, os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
	})
	if err != nil {
		return nil, errs.New(errs.InvalidInput, "the S3 endpoint: %w", err)
	}
	return &bucket{client, name, prefix}, nil
}

func (o Options) credentials() (*credentials.Credentials, error) {
	id, secret, token := o.AccessKeyID, o.SecretAccessKey, ""
	if id == "" && secret == "" {
		id, secret, token = os.Getenv("AWS_ACCESS_KEY_ID"), os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN")
	}
	switch {
	case id != "" && secret != "":
		return credentials.NewStaticV4(id, secret, token), nil
	case id != "" || secret != "":
		return nil, errs.New(errs.InvalidInput, "only one of the S3 access key's ID and its secret is set; give both, or neither")
	}
	role := &credentials.IAM{Client: &http.Client{Timeout: 10 * time.Second}}
	return credentials.NewChainCredentials([]credentials.Provider{&credentials.FileAWSCredentials{}, role}), nil
}

func (b *bucket) String() string { return strings.TrimSuffix("s3://"+b.name+"/"+b.prefix, "/") }

// within bounds a request, so that a connection that has stalled does not stop
// backups for good. It allows for 32 KiB a second.
func within(ctx context.Context, size int64) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, 5*time.Minute+time.Duration(size>>15)*time.Second)
}

// Put sends a checksum, so that the service refuses an object that arrives changed.
func (b *bucket) Put(ctx context.Context, name string, data []byte) error {
	ctx, cancel := within(ctx, int64(len(data)))
	defer cancel()
	_, err := b.client.Client.PutObject(ctx, b.name, b.prefix+name, bytes.NewReader(data), int64(len(data)),
		minio.PutObjectOptions{SendContentMd5: true, DisableMultipart: true, DisableContentSha256: true})
	return b.failure(err)
}

// Get asks again for an answer that breaks off, which the client does not.
func (b *bucket) Get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	const mostTries = 4
	for try := 1; ; try++ {
		data, err := b.get(ctx, name, offset, length)
		if try == mostTries || !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, io.EOF) {
			return data, err
		}
	}
}

func (b *bucket) get(ctx context.Context, name string, offset, length int64) ([]byte, error) {
	ctx, cancel := within(ctx, length)
	defer cancel()
	var options minio.GetObjectOptions
	if err := options.SetRange(offset, offset+max(length, 1)-1); err != nil {
		return nil, b.failure(err)
	}
	body, info, _, err := b.client.GetObject(ctx, b.name, b.prefix+name, options)
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return nil, nil // the object ends before offset
	} else if err != nil {
		return nil, b.failure(err)
	}
	defer body.Close()
	if info.Size >= 0 {
		length = min(length, info.Size)
	}
	// A body that is shorter than it was said to be is a broken connection, and no damage to the object.
	data := make([]byte, length)
	_, err = io.ReadFull(body, data)
	return data, b.failure(err)
}

func (b *bucket) List(ctx context.Context, folder string) (map[string]int64, error) {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	if folder != "" {
		folder += "/"
	}
	sizes := map[string]int64{}
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + folder, Recursive: true}) {
		if object.Err != nil {
			return nil, b.failure(object.Err)
		}
		sizes[strings.TrimPrefix(object.Key, b.prefix)] = object.Size
	}
	// The client ends a listing with no error when its context ends.
	return sizes, b.failure(ctx.Err())
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	ctx, cancel := within(ctx, 0)
	defer cancel()
	err := b.failure(b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{}))
	if errors.Is(err, errs.NotFound) {
		return nil
	}
	return err
}

// failure gives an error of the client its sentinel and its way out.
func (b *bucket) failure(err error) error {
	switch response := minio.ToErrorResponse(err); {
	case err == nil:
		return nil
	case response.Code == minio.NoSuchKey:
		return errs.New(errs.NotFound, "%w", err)
	case response.Code == minio.NoSuchBucket:
		return errs.New(errs.StorageFailed, "there is no bucket %q; make it, or check its name and the endpoint", b.name)
	case response.StatusCode == http.StatusForbidden:
		return errs.New(errs.StorageFailed, "%w; check the S3 keys, and that they may list, get, put and delete in %s", err, b)
	}
	return errs.New(errs.StorageFailed, "%w", err)
}
