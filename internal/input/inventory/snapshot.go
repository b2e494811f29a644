package inventory

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"holdfast/internal/core/fact"
)

// Format counts the changes to the file of `holdfast snapshot` that an earlier release could not read.
const Format = 1

// Snapshot is one account's present. As JSON it is the output of `aws iam get-account-authorization-details` with some
// more keys, so one reader takes both.
type Snapshot struct {
	// Format and Taken are zero in the AWS CLI's output. Taken is when IAM was read.
	Format  int `json:"HoldfastSnapshot"`
	Account string
	Taken   time.Time
	Details
	Resources []Resource
	Unread    []Unread
	// Gone has the resources that were asked for by name, and do not exist.
	Gone []Query `json:"-"`
}

// ErrNotASnapshot is the error for a file of some other sort.
var ErrNotASnapshot = errors.New("not the JSON of `holdfast snapshot` or `aws iam get-account-authorization-details`")

// Read parses the output of `holdfast snapshot` or of `aws iam get-account-authorization-details`, in UTF-8 or UTF-16.
func Read(r io.Reader) (*Snapshot, error) {
	var s Snapshot
	text := transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	err := json.NewDecoder(text).Decode(&s)
	if s.Format == 0 {
		s.Account = s.Details.Account()
	}
	switch {
	case s.Format > Format:
		return nil, fmt.Errorf("it is in format %d, from a later release of Holdfast: upgrade this one", s.Format)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrNotASnapshot, err)
	case s.Account == "":
		return nil, fmt.Errorf("%w: it lists no role, user or group", ErrNotASnapshot)
	case s.IsTruncated || s.NextToken != "":
		return nil, errors.New("it is one page of several: run the command again without --max-items or --no-paginate")
	default:
		return &s, nil
	}
}

// Write writes the snapshot as Read takes it.
func (s *Snapshot) Write(w io.Writer) error {
	s.Format = Format
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(s)
}

// IAMFacts gives the observations of IAM's holders and policies, as of a time.
func (s *Snapshot) IAMFacts(at time.Time) []*fact.Fact { return s.Facts(s.Account, at) }

// ResourceFacts gives the other observations, each as of the time that it was read.
func (s *Snapshot) ResourceFacts() []*fact.Fact {
	var facts []*fact.Fact
	for _, r := range s.Resources {
		if f := r.Fact(s.Account); f != nil {
			facts = append(facts, f)
		}
	}
	return facts
}
