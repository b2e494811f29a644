package present

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	awsmiddleware "github.com/aws/aws-sdk-go-v2/aws/middleware"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"
	"github.com/google/go-cmp/cmp"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
	"holdfast/test/emulator/estate"
	"holdfast/test/emulator/moto"
)

// fault stands between a reader and one call. Input is the SDK's, and call makes the call.
type fault func(operation string, input any, call func() (any, error)) (any, error)

func with(f fault) aws.Config {
	cfg := world.config.Copy()
	step := func(
		ctx context.Context, in middleware.InitializeInput, next middleware.InitializeHandler,
	) (out middleware.InitializeOutput, metadata middleware.Metadata, err error) {
		out.Result, err = f(awsmiddleware.GetOperationName(ctx), in.Parameters, func() (any, error) {
			answer, its, err := next.HandleInitialize(ctx, in)
			metadata = its
			return answer.Result, err
		})
		return out, metadata, err
	}
	cfg.APIOptions = append(cfg.APIOptions, func(stack *middleware.Stack) error {
		return stack.Initialize.Add(middleware.InitializeMiddlewareFunc("Fault", step), middleware.After)
	})
	return cfg
}

// eachCall runs a test for every call that the reading of each kind makes. It gives what that reading finds with no
// fault, and what it finds when that one call has the fault.
func eachCall(t *testing.T, f fault, test func(t *testing.T, operation string, clean, got *inventory.Snapshot)) {
	for _, q := range append(inventory.Listings([]string{moto.Region}), inventory.Query{Kind: inventory.Organization}) {
		var mu sync.Mutex
		operations := map[string]bool{}
		clean := read(t, with(func(operation string, _ any, call func() (any, error)) (any, error) {
			mu.Lock()
			defer mu.Unlock()
			operations[operation] = true
			return call()
		}), q)
		for _, broken := range slices.Sorted(maps.Keys(operations)) {
			t.Run(q.Kind+"/"+broken, func(t *testing.T) {
				test(t, broken, clean, read(t, with(only(broken, f)), q))
			})
		}
	}
}

func only(broken string, f fault) fault {
	return func(operation string, input any, call func() (any, error)) (any, error) {
		if operation != broken {
			return call()
		}
		return f(operation, input, call)
	}
}

func failing(code string) fault {
	return func(string, any, func() (any, error)) (any, error) {
		return nil, &smithy.GenericAPIError{Code: code, Message: estate.Secret}
	}
}

// emptied gives an answer that succeeds and has nothing in it.
func emptied(_ string, _ any, call func() (any, error)) (any, error) {
	out, err := call()
	if err == nil {
		reflect.ValueOf(out).Elem().SetZero()
	}
	return out, err
}

// nothingIsAbsent fails if a faulty reading would have a history conclude that something is gone.
func nothingIsAbsent(t *testing.T, clean, got *inventory.Snapshot) {
	t.Helper()
	for _, f := range got.ResourceFacts() {
		all := clean.ResourceFacts()
		whole := all[slices.IndexFunc(all, func(other *fact.Fact) bool { return other.ID == f.ID })]
		if f.Organization != nil && outline(f.Organization) != outline(whole.Organization) {
			t.Errorf("the organization is read as %+v", f.Organization)
		}
		for i := 0; whole.Observed != nil && i < len(whole.Observed.Edges); i++ {
			grant := whole.Observed.Edges[i].Grant
			if _, isListed := f.Observed.Edge(grant); !isListed && f.Lists(grant) {
				t.Errorf("%s is taken to have no %s", f.Holder, grant)
			}
		}
	}
	if len(got.Gone) > 0 {
		t.Errorf("taken to be gone: %v", got.Gone)
	}
}

// outline lists an organization's levels and their policies, without the texts.
func outline(o *fact.Organization) string {
	parts := []string{o.ID}
	for _, level := range o.Levels {
		for _, p := range slices.Concat(level.SCPs, level.RCPs) {
			parts = append(parts, level.ID+":"+p.ID)
		}
	}
	return strings.Join(parts, " ")
}

func TestARefusedOrThrottledReadIsNamedAndLeavesItsLinkUnknown(t *testing.T) {
	for code, isThrottled := range map[string]bool{"AccessDeniedException": false, "ThrottlingException": true} {
		eachCall(t, failing(code), func(t *testing.T, operation string, clean, got *inventory.Snapshot) {
			nothingIsAbsent(t, clean, got)
			action := strings.Replace(operation, "ListBuckets", "ListAllMyBuckets", 1)
			said := strings.Join(inventory.Explain(got.Unread), "\n")
			if !strings.Contains(said, ":"+action+": "+code) || strings.Contains(said, estate.Secret) {
				t.Fatalf("it says: %s", said)
			}
			if got.Unread[0].Throttled != isThrottled {
				t.Errorf("got %+v", got.Unread[0])
			}
		})
	}
}

func TestAnEmptyAnswerMakesNothingAbsent(t *testing.T) {
	eachCall(t, emptied, func(t *testing.T, operation string, clean, got *inventory.Snapshot) {
		nothingIsAbsent(t, clean, got)
		// An empty listing is what an account with no such resource gives. Any other empty answer is no real one.
		isListing := strings.HasPrefix(operation, "List") || operation == "DescribeRepositories" ||
			operation == "DescribeResourcePolicies"
		if !isListing && len(got.Unread) == 0 {
			t.Error("it is not named")
		}
	})
}

// emptyFirstPage gives a page with nothing but a token before the real ones.
func emptyFirstPage(_ string, input any, call func() (any, error)) (any, error) {
	const marker = "the real first page"
	token := func(of any) reflect.Value {
		return reflect.ValueOf(of).Elem().FieldByNameFunc(func(name string) bool {
			return slices.Contains([]string{"NextToken", "Marker", "NextMarker", "ContinuationToken"}, name)
		})
	}
	asked := token(input)
	switch {
	case !asked.IsValid() || !asked.IsNil() && asked.Elem().String() != marker:
		return call()
	case !asked.IsNil():
		asked.SetZero()
		return call()
	}
	out, err := call()
	if err != nil {
		return out, err
	}
	for _, field := range reflect.ValueOf(out).Elem().Fields() {
		if field.Kind() == reflect.Slice {
			field.SetZero()
		}
	}
	token(out).Set(reflect.ValueOf(new(marker)))
	return out, nil
}

func TestEveryPageIsRead(t *testing.T) {
	clean, got := read(t, world.config, everything...), read(t, with(emptyFirstPage), everything...)
	if diff := cmp.Diff(clean, got); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutTheListOfRegionsTheKnownOnesAreRead(t *testing.T) {
	clean := read(t, world.config, everything...)
	for _, f := range []fault{failing("AccessDeniedException"), emptied} {
		got := read(t, with(only("ListRegions", f)), everything...)
		isNamed := len(got.Unread) == 1 && got.Unread[0].Action == "account:ListRegions"
		if len(got.Resources) != len(clean.Resources) || !isNamed {
			t.Errorf("%d resources of %d, and unread: %+v", len(got.Resources), len(clean.Resources), got.Unread)
		}
	}
}

func TestAQueueThatIsHiddenFromTheReaderIsNotGone(t *testing.T) {
	got := read(t, with(only("GetQueueUrl", failing("QueueDoesNotExist"))), inventory.Query{Kind: "queue"})
	if len(got.Gone) > 0 || len(got.Unread) != 1 {
		t.Errorf("got %+v", got)
	}
}
