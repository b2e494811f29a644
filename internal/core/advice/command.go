package advice

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/policy"
)

// Command quotes words for a POSIX shell. A value that starts with a dash is joined to its flag, so that a name from
// a log cannot become an option.
func Command(words ...string) string {
	var out []string
	for i := 0; i < len(words); i++ {
		word := words[i]
		if strings.HasPrefix(word, "--") && !strings.Contains(word, "=") && i+1 < len(words) {
			if i++; !strings.HasPrefix(words[i], "-") {
				out = append(out, word, words[i])
				continue
			}
			word += "=" + words[i]
		}
		out = append(out, word)
	}
	return shellescape.QuoteCommand(out)
}

func iam(verb string, h fact.Holder, noun string, rest ...string) string {
	return Command(append([]string{"aws", "iam", verb + "-" + h.Kind() + "-" + noun, "--" + h.Kind() + "-name", h.Name()}, rest...)...)
}

// compact writes a document on one line. Text that is not a policy is refused, so it can never be taken for the
// AWS CLI's file:// or a URL.
func compact(document string) (string, bool) {
	var out bytes.Buffer
	if policy.Read(document) == nil || json.Compact(&out, []byte(document)) != nil {
		return "", false
	}
	return out.String(), true
}

// Regrant is the command that gives a holder an edge back, with its earlier text or boundary where it has one.
// Where the log lacks that text, the command takes it from a snapshot.
func Regrant(account string, h fact.Holder, g fact.Grant, document, boundary string, lost time.Time) string {
	text, known := compact(document)
	switch {
	case g.IsManaged():
		return iam("attach", h, "policy", "--policy-arn", string(g))
	case g.IsGroup():
		return Command("aws", "iam", "add-user-to-group", "--user-name", h.Name(), "--group-name", g.Name())
	case g == fact.Boundary && boundary == "":
		return iam("delete", h, "permissions-boundary")
	case g == fact.Boundary:
		return iam("put", h, "permissions-boundary", "--permissions-boundary", boundary)
	case g == fact.Trust && known:
		return Command("aws", "iam", "update-assume-role-policy", "--role-name", h.Name(), "--policy-document", text)
	case g.IsInline() && known:
		return iam("put", h, "policy", "--policy-name", g.Name(), "--policy-document", text)
	case g.IsInline():
		return Command("holdfast", "restore", string(h), "--account", account, "--as-of", lost.Add(-time.Second).Format(time.RFC3339))
	default:
		return ""
	}
}

// Revert is the command that makes a managed policy's earlier text its default again.
func Revert(arn, document string) string {
	text, known := compact(document)
	if !known {
		return ""
	}
	return Command("aws", "iam", "create-policy-version", "--policy-arn", arn, "--policy-document", text, "--set-as-default")
}

// Supplement is the command that adds statements to a holder under a name of their own, overwriting nothing.
func Supplement(h fact.Holder, statements []policy.Statement) string {
	var parts []string
	for _, s := range statements {
		parts = append(parts, s.String())
	}
	document := `{"Version":"2012-10-17","Statement":[` + strings.Join(parts, ",") + `]}`
	return iam("put", h, "policy", "--policy-name", "mend-"+shortHash(document), "--policy-document", document)
}

func shortHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:4])
}

func inRegion(words []string, c fact.Cluster) []string {
	if c.Region == "" {
		return words
	}
	return append(words, "--region", c.Region)
}
