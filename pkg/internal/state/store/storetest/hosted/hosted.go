// Package hosted gives tests the DynamoDB and S3 backend, on an emulator in
// the test's process. When TOLLGATE_TEST_DYNAMODB names a loopback endpoint,
// tables are made there instead.
//
// The emulator deletes expired items by the real clock, so a test's own clock
// should not lie in the past.
package hosted

import (
	"crypto/rand"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/sivchari/kumo"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/awsenv"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// Backend returns an empty backend that lasts as long as the test.
func Backend(tb testing.TB, now func() time.Time) store.Backend {
	tb.Helper()
	backend, err := awsenv.Backend(NewEnv(tb).Get, now)
	if err != nil {
		tb.Fatal(err)
	}
	return backend
}

// Env is the environment of a function that has a table and a bucket.
type Env map[string]string

// Get is the getenv that package awsenv takes.
func (e Env) Get(name string) string { return e[name] }

// ExactNumbers reports whether the table has DynamoDB's 38 digits. The
// emulator in the process has those of a float64.
func (e Env) ExactNumbers() bool { return e["AWS_ENDPOINT_URL_DYNAMODB"] != "" }

// emulator serves the whole process. Further ones would share its store, and
// starting one races with the others.
var emulator = sync.OnceValue(kumo.NewServer)

// NewEnv makes an empty table and bucket.
func NewEnv(tb testing.TB) Env {
	tb.Helper()
	name := "test-" + strings.ToLower(rand.Text())
	env := Env{
		"AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": emulator().URL,
		"AWS_ENDPOINT_URL_DYNAMODB": givenEndpoint(tb), "TOLLGATE_TABLE": name, "TOLLGATE_BUCKET": name,
	}
	createTable(tb, env)
	objects, err := awsenv.S3(env.Get)
	if err == nil {
		_, err = objects.CreateBucket(tb.Context(), &s3.CreateBucketInput{Bucket: &name})
	}
	if err != nil {
		tb.Fatal(err)
	}
	return env
}

func givenEndpoint(tb testing.TB) string {
	tb.Helper()
	endpoint := os.Getenv("TOLLGATE_TEST_DYNAMODB")
	if endpoint == "" {
		return ""
	}
	if u, err := url.Parse(endpoint); err == nil {
		if addr, err := netip.ParseAddr(u.Hostname()); err == nil && addr.IsLoopback() {
			return endpoint
		}
	}
	tb.Fatalf("TOLLGATE_TEST_DYNAMODB is %q; want a loopback URL such as http://127.0.0.1:4567", endpoint)
	return ""
}

func createTable(tb testing.TB, env Env) {
	tb.Helper()
	db, err := awsenv.DynamoDB(env.Get)
	if err != nil {
		tb.Fatal(err)
	}
	table, pk, sk := aws.String(env["TOLLGATE_TABLE"]), aws.String("pk"), aws.String("sk")
	_, err = db.CreateTable(tb.Context(), &dynamodb.CreateTableInput{
		TableName: table, BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: pk, AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: sk, AttributeType: types.ScalarAttributeTypeS},
		},
		KeySchema: []types.KeySchemaElement{
			{AttributeName: pk, KeyType: types.KeyTypeHash},
			{AttributeName: sk, KeyType: types.KeyTypeRange},
		},
	})
	if err == nil {
		waiter := dynamodb.NewTableExistsWaiter(db, func(o *dynamodb.TableExistsWaiterOptions) {
			o.MinDelay, o.MaxDelay = 10*time.Millisecond, 100*time.Millisecond
		})
		err = waiter.Wait(tb.Context(), &dynamodb.DescribeTableInput{TableName: table}, time.Minute)
	}
	if err != nil {
		tb.Fatal(err)
	}
}
